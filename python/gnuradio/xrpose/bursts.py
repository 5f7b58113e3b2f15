"""Blocks between slots and samples."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import Converter, Piece
from xrpose.air.packet import FRAME_NUMBERS
from xrpose.air.sync import Bursts, Synchronizer
from xrpose.air.waveform import BURST, FRAME, MAX_USERS, PREAMBLE, SAMPLE_RATE, modulate
from xrpose.errors import require_one_of
from xrpose.link.bank import MAX_ANTENNAS
from xrpose.link.grid import SLOT_SHAPE
from xrpose.payload.schedule import Arrival

# Samples of all antennas in one step: enough to spread the calls' cost, few enough for the cache.
_STEP_SAMPLES = 192 * BURST
_LONGEST_OVERFLOW = 600 * SAMPLE_RATE


class BurstMaker(Converter):
    """A block that ends by making bursts of the slots that `to_slots` gives for its items."""

    def __init__(
        self,
        port: ports.Port,
        to_slots: Callable[[np.ndarray], np.ndarray],
        users: int,
        silence: bool,
    ) -> None:
        require_one_of("users", users, range(1, MAX_USERS + 1))
        super().__init__([port], [ports.SAMPLES], most=32)
        self._to_slots, self._users, self._identity = to_slots, users, tags.Identity()
        self._silence = np.zeros(FRAME - users * BURST if silence else 0, np.complex64)
        self._lead = 0

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        bursts = modulate(self._to_slots(inputs[0]))
        users, frames = self._identity.read(self, len(bursts))
        first = -self.nitems_read(0) % self._users
        rounds = range(first, len(bursts) + 1, self._users) if len(self._silence) else ()
        for start, end in itertools.pairwise(sorted({0, *rounds, len(bursts)})):
            if start in rounds:  # User N has the Nth time slot, also where it is alone.
                self._lead = min(users[start], MAX_USERS - self._users) * BURST
                yield Piece([self._silence[: self._lead]])
            labels = {"user": users[start:end], "frame": frames[start:end]}
            yield Piece([bursts[start:end].ravel()], labels, spacing=BURST)
            if end in rounds:
                yield Piece([self._silence[self._lead :]])


class burst_modulator(BurstMaker):
    """Slots to bursts of samples at 3.84 MS/s. A burst's first sample has `user` and `frame`.

    Args:
        users: how many bursts make one frame of 1/60 s.
        silence: fill the rest of each frame with zeros. Without, bursts are back to back.
    """

    def __init__(self, users: int = 1, silence: bool = True) -> None:
        super().__init__(ports.slot(), lambda x: x.reshape(-1, *SLOT_SHAPE), users, silence)


class BurstFinder(Converter):
    """A block that starts by finding the bursts in each antenna's samples.

    Attributes:
        overflows: how often the radio has dropped samples.
        samples: how many it has taken, and the radio has said that it dropped.
        level, snr, carrier_offset: the latest, in dB of full scale, dB and Hz; NaN before any.
    """

    def __init__(self, antennas: int, output: ports.Port, optional_outputs: int = 0) -> None:
        require_one_of("antennas", antennas, range(1, MAX_ANTENNAS + 1))
        most = min(_STEP_SAMPLES // antennas, 32 * BURST)
        super().__init__([ports.SAMPLES] * antennas, [output], most, optional_outputs)
        self.overflows = self.samples = self._dropped = 0
        self.level = self.snr = self.carrier_offset = math.nan
        self._epoch: float | None = None
        self._sent = deque[tuple[int, int, int]](maxlen=64)

    def take(self, streams: list[np.ndarray], sent: list[Arrival]) -> Iterator[Piece]:
        """Use samples without a break in them. In a simulation, `sent` has the bursts they hold."""
        raise NotImplementedError

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        first, count = self.nitems_read(0), len(inputs[0])
        last = inputs[0][-BURST:]
        self.level = 10 * math.log10(np.vdot(last, last).real / len(last) + 1e-20)
        stamps, starts = dict(tags.radio_times(self, count)), tags.burst_starts(self, count)
        self._sent.extend((first + at, user, frame) for at, user, frame in starts)
        for start, end in itertools.pairwise(sorted({0, *stamps, count})):
            if start in stamps:
                self._follow_radio(first + start, stamps[start])
            self.samples = first + end + self._dropped
            sent = [
                Arrival(user, frame % FRAME_NUMBERS, first + at + self._dropped)
                for at, user, frame in starts
                if start <= at < end
            ]
            yield from self.take([stream[start:end] for stream in inputs], sent)

    def labels(self, bursts: Bursts) -> dict[str, list[Any]]:
        """The tags for each of `bursts`."""
        snr = -10 * np.log10(bursts.noise_var)
        self.snr, self.carrier_offset = snr[-1], bursts.carrier_offset[-1]
        labels = {
            "noise_var": bursts.noise_var.tolist(),
            "snr": snr.tolist(),
            "carrier_offset": bursts.carrier_offset.tolist(),
            "sample": (bursts.start + self._dropped).clip(0).tolist(),
        }
        if self._sent:
            places, users, frames = np.transpose(self._sent)
            nearest = (np.searchsorted(places, bursts.start + PREAMBLE) - 1).clip(0)
            labels |= {"user": users[nearest].tolist(), "frame": frames[nearest].tolist()}
        return labels

    def _follow_radio(self, sample: int, seconds: float | None) -> None:
        """UHD stamps the first sample, and the first after each drop."""
        self.overflows += sample > 0
        if seconds is None:
            return
        if self._epoch is not None:
            dropped = round((seconds - self._epoch) * SAMPLE_RATE) - sample - self._dropped
            # Anything else means that the radio's clock was set.
            if 0 < dropped < _LONGEST_OVERFLOW:
                self._dropped += dropped
        self._epoch = seconds - (sample + self._dropped) / SAMPLE_RATE


class burst_sync(BurstFinder):
    """Each antenna's samples to the slots in them.

    Slots are tagged `noise_var`, `snr`, `carrier_offset` and `sample`. In a simulation the samples
    still have the modulator's `user` and `frame` tags. These go on to the slots, for error meters;
    the packet decoder ignores them.

    Attributes:
        synchronizer: with its counts.
    """

    def __init__(self, antennas: int = 1) -> None:
        super().__init__(antennas, ports.slot(antennas))
        self.synchronizer = Synchronizer(antennas)

    def take(self, streams: list[np.ndarray], sent: list[Arrival]) -> Iterator[Piece]:
        if bursts := self.synchronizer(streams):
            yield Piece([bursts.y.reshape(len(bursts.y), -1)], self.labels(bursts))
