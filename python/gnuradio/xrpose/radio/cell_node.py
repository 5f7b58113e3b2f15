"""What a cell's station and headset share as blocks: the radio's clock, and timed bursts."""

import itertools
import threading

import numpy as np

from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import WORK_DONE, Block, Piece
from gnuradio.xrpose.runtime.relay import Relay
from xrpose.clock import FRAME_RATE
from xrpose.errors import InputError, require_within
from xrpose.formats.rates import same_rate
from xrpose.mac.schedule import Transmission
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY

SAMPLE_RATE = round(DEFAULT_NUMEROLOGY.sample_rate)
LEAD = 0.01
_EDGE = 24  # Zeros on each side of a burst, while the amplifier switches.
# In samples. A longer jump of the radio's time, or one back, shows that its clock was set.
_LONGEST_GAP, _ROUNDING = 10 * SAMPLE_RATE, 2


class RadioClock:
    """Between sample numbers, which count those that were dropped too, and the radio's seconds.

    Attributes:
        now: the number of the next sample.
        rate: samples in one of the radio's seconds. An error of 1 ppm would soon move the bursts.
    """

    def __init__(self) -> None:
        self.now, self.overflows, self.rate, self._stamp = 0, 0, float(SAMPLE_RATE), (0, 0.0)

    def seconds_at(self, sample: int) -> float:
        return self._stamp[1] + (sample - self._stamp[0]) / self.rate

    def stamp(self, seconds: float) -> None:
        """The next sample has this time."""
        gap = round((seconds - self.seconds_at(self.now)) * self.rate)
        if self.now and not -_ROUNDING <= gap <= 0:
            # After a second nobody relies on the old timing any more.
            self.now += gap if 0 < gap <= _LONGEST_GAP else SAMPLE_RATE
            self.overflows += 1
        self._stamp = self.now, seconds


class CellNode(Block):
    """Feeds a state machine its samples. Its bursts leave by `output`, `lead` seconds ahead.

    Attributes:
        ended: set once it takes no more samples.
        late: how many bursts it knows to have been past before they were made.
    """

    def __init__(self, antennas: int, lead: float) -> None:
        require_within("the lead in seconds", lead, 0.003, round(1 / FRAME_RATE - 0.001, 3))
        super().__init__([ports.SAMPLES] * antennas, [])
        self.clock, self.output, self.ended = (
            RadioClock(),
            Relay([ports.SAMPLES]),
            threading.Event(),
        )
        self._lead, self._progress = round(lead * SAMPLE_RATE), threading.Condition()
        self._taken = self._given = self.late = 0

    def receive(self, streams: list[np.ndarray], start: int) -> None:
        raise NotImplementedError

    def transmit(self, until: int) -> list[Transmission]:
        raise NotImplementedError

    def is_done(self) -> bool:
        raise NotImplementedError

    def given_for(self, taken: int) -> int:
        """Wait until it has taken so many samples, or has ended. Returns how many it has given."""
        with self._progress:
            self._progress.wait_for(lambda: self._taken >= taken or self.ended.is_set())
            return self._given

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int | None:
        count, clock = len(inputs[0]), self.clock
        for _, rate in tags.find(self, count, "rx_rate"):
            if not same_rate(rate, SAMPLE_RATE):
                raise InputError(f"a cell needs {SAMPLE_RATE / 1e6:g} MS/s, not {rate / 1e6:g}")
            clock.rate = rate
        stamps = dict(tags.radio_times(self, count))
        for start, end in itertools.pairwise(sorted({0, *stamps, count})):
            if (seconds := stamps.get(start)) is not None:
                clock.stamp(seconds)
            elif start in stamps:
                raise InputError("the radio dropped samples, and has no clock to say how many")
            self.receive([stream[start:end] for stream in inputs], clock.now)
            clock.now += end - start
        # Only now, so that a host that has fallen behind leaves out the bursts that are past.
        for at, samples in self.transmit(clock.now + self._lead):
            self._send(at, samples)
        with self._progress:
            self._taken += count
            if done := self.is_done():
                self.ended.set()
            self._progress.notify_all()
        return WORK_DONE if done else None

    def finish(self) -> None:
        self.output.finish()
        with self._progress:
            self.ended.set()
            self._progress.notify_all()

    def _send(self, at: int, samples: np.ndarray) -> None:
        if at - _EDGE > self.clock.now:
            burst = np.pad(samples, _EDGE)[None]
            time = tags.to_uhd_time(self.clock.seconds_at(at - _EDGE))
            self.output.put(Piece(burst[:, :-1], {"tx_sob": [True], "tx_time": [time]}))
            self.output.put(Piece(burst[:, -1:], {"tx_eob": [True]}))
            self._given += burst.size
        else:
            self.late += 1
