"""A stream with silence in it, as bursts that a radio sends by its own clock."""

import itertools
import math
import time
from collections.abc import Callable

import numpy as np

from gnuradio.xrpose.radio.frontend import Upconverter
from gnuradio.xrpose.runtime import tags
from gnuradio.xrpose.runtime.base import Piece
from xrpose.clock import FRAME_RATE

# Samples: the zeros that end a burst, and those that are sent on each side of it while the
# amplifier switches and the filters settle.
_GAP, _EDGE = 256, 24
# Seconds before it is due: at which the first burst is handed over, and any at the soonest and the
# latest. The first is a live suit's delay, and the second the stall that a file rides out.
LEAD, _SOONEST, _LATEST = 0.05, 0.2, 0.002
_LONGEST_SLEEP = 1.0
# So many late bursts that gain no time show that the source itself has fallen behind.
_PATIENCE = 6


class BurstTimer(Upconverter):
    """Leaves out the zeros, and tags what remains with `tx_sob`, `tx_time` and `tx_eob`.

    Sample n is due n / `sample_rate` after the first, or after the last that had a `tx_time`. What
    comes too late is dropped, so a stall leaves no delay. Only if the source does not catch up is
    the schedule put back, by whole frames.

    Args:
        clock: reads the device's time in seconds.

    Attributes:
        late: in how many frames it dropped something.
    """

    def __init__(
        self, sample_rate: float, rate: float, lo_offset: float, clock: Callable[[], float]
    ) -> None:
        super().__init__(sample_rate, rate, lo_offset)
        self._sample_rate, self._clock, self.late = sample_rate, clock, 0

    def begin(self) -> None:
        self._origin: float | None = None  # When sample 0 is due.
        self._told = self._open = False  # Whether a tag has set that, and a burst is under way.
        self._end = -_EDGE  # The sample after the last that was dealt with.
        self._late_frame = -1
        self._last, self._no_gain = (0.0, 0.0), 0  # The clock and the due time at the last look.

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        samples, first = inputs[0], self.nitems_read(0)
        if not first:
            # UHD gives its first packet the flags of gr-uhd's empty start, in place of its own.
            self.output.put(Piece(np.zeros((1, 2), np.complex64), {"tx_eob": [True, True]}))
        times = dict(tags.radio_times(self, len(samples), "tx_time"))
        for start, end in itertools.pairwise(sorted({0, *times, len(samples)})):
            if (seconds := times.get(start)) is not None:
                self._follow(first + start, seconds)
            self._take(samples[start:end], first + start)

    def finish(self) -> None:
        try:
            self._close()
            if self._origin is not None:  # Closing the device would discard what still waits in it.
                time.sleep(np.clip(self._due(self._end) - self._clock(), 0, _SOONEST + LEAD))
        finally:
            self.output.finish()

    def _due(self, sample: int) -> float:
        return (self._origin or 0.0) + sample / self._sample_rate

    def _frame_of(self, sample: int) -> int:
        """Bursts that bring their own times need have no silence between them to count by."""
        origin = round(self._due(0) * self._sample_rate) if self._told else 0
        return int((origin + sample) * FRAME_RATE // self._sample_rate)

    def _follow(self, sample: int, seconds: float) -> None:
        if not (self._told and abs(seconds - self._due(sample)) * self._sample_rate < 2):
            self._close()
            self._origin, self._end, self._told = seconds - sample / self._sample_rate, sample, True

    def _take(self, samples: np.ndarray, first: int) -> None:
        if len(active := np.flatnonzero(samples != 0)):
            for run in np.split(active, np.flatnonzero(np.diff(active) > _GAP) + 1):
                self._send(samples[run[0] : run[-1] + 1], first + int(run[0]))
        # Bursts that bring their own times may have nothing but a guard between them.
        if first + len(samples) - self._end >= (_EDGE if self._told else _GAP):
            self._close()

    def _send(self, samples: np.ndarray, start: int) -> None:
        if start - self._end >= _GAP:
            self._close()
        begin = self._end if self._open else max(start - _EDGE, self._end)
        if not self._wait_for(begin):
            self._close()
            self._end = start + len(samples)
            first, last = map(self._frame_of, (start, self._end - 1))
            self.late += last - max(first - 1, self._late_frame)
            self._late_frame = last
            return
        if not self._open:
            self._open = True
            self._labels = {"tx_sob": [True], "tx_time": [tags.to_uhd_time(self._due(begin))]}
        self._end = start + len(samples)
        self._put(self._resampler(np.pad(samples, (start - begin, 0))[None]))

    def _close(self) -> None:
        if self._open:
            edge = self._resampler(np.zeros((1, _EDGE), np.complex64))
            rest = np.hstack([edge, self._resampler.flush()])
            self._put(rest[:, :-1])
            self._labels = {"tx_eob": [True]}
            self._put(rest[:, -1:])
            self._open, self._end = False, self._end + _EDGE

    def _wait_for(self, sample: int) -> bool:
        """Sleep until it is time to hand `sample` over. False if it is too late for that."""
        now = self._clock()
        if self._origin is None:
            self._origin = now + LEAD - sample / self._sample_rate
        due = self._due(sample)
        elapsed, advance = now - self._last[0], due - self._last[1]
        self._last = now, due
        if due - now >= _LATEST:
            self._no_gain = 0
            # No longer than the stream has advanced, since a simulated device's clock stands still.
            time.sleep(max(min(due - now - _SOONEST, advance, _LONGEST_SLEEP), 0))
            return True
        self._no_gain += elapsed > max(advance, 1 / FRAME_RATE) / 2
        if self._no_gain >= _PATIENCE and not self._told:
            self._origin += math.ceil((now + LEAD - due) * FRAME_RATE) / FRAME_RATE
        return False
