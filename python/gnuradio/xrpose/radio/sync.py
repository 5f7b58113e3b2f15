"""Blocks that find the bursts in samples."""

import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import Converter, Piece, recording_buffer
from xrpose.errors import require_one_of
from xrpose.payload.schedule import Arrival
from xrpose.phy.framing import FRAME_NUMBERS
from xrpose.phy.modes import MODES
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, MAX_ANTENNAS, Numerology
from xrpose.phy.sync import Synchronizer

# A longer jump in the radio's time means that its clock was set.
_LONGEST_OVERFLOW_SECONDS = 600
_SHORTEST_BURST = min(mode.numerology.burst_length for mode in MODES.values())


class BurstFinder(Converter):
    """A block that starts by finding the bursts in each antenna's samples.

    Attributes:
        overflows: how often the radio has dropped samples.
        dropped: how many those were, as far as the radio has said.
        samples: how many it has taken, and those dropped.
        epoch: the radio's time at the first sample, if it has given one.
        level, snr, carrier_offset: the latest, in dB of full scale, dB and Hz; NaN before any.
    """

    def __init__(
        self, numerology: Numerology, antennas: int, output: ports.Port, optional_outputs: int = 0
    ) -> None:
        require_one_of("antennas", antennas, range(1, MAX_ANTENNAS + 1))
        # A part of a buffer, so that more can wait while the block before it fills the rest.
        most = recording_buffer(antennas) // 4
        super().__init__([ports.SAMPLES] * antennas, [output], most, optional_outputs)
        self.numerology, self.overflows, self.dropped, self.samples = numerology, 0, 0, 0
        self.level = self.snr = self.carrier_offset = math.nan
        self.epoch: float | None = None
        self._sent = deque[tuple[int, int, int]](maxlen=3 * most // _SHORTEST_BURST)

    def take(self, streams: list[np.ndarray], sent: list[Arrival]) -> Iterator[Piece]:
        """Use samples without a break in them. In a simulation, `sent` has the bursts they hold."""
        raise NotImplementedError

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        first, count = self.nitems_read(0), len(inputs[0])
        stamps, starts = dict(tags.radio_times(self, count)), tags.burst_starts(self, count)
        self._sent.extend((first + at, user, frame) for at, user, frame in starts)
        for start, end in itertools.pairwise(sorted({0, *stamps, count})):
            if start in stamps:
                self._follow_radio(first + start, stamps[start])
            self.samples = first + end + self.dropped
            sent = [
                Arrival(user, frame % FRAME_NUMBERS, first + at + self.dropped)
                for at, user, frame in starts
                if start <= at < end
            ]
            yield from self.take([stream[start:end] for stream in inputs], sent)
        last = inputs[0][-self.numerology.burst_length :]
        self.level = 10 * math.log10(np.vdot(last, last).real / len(last) + 1e-20)

    def labels(
        self, starts: Sequence[int], noise_var: Sequence[float], offsets: Sequence[float]
    ) -> dict[str, Sequence[Any]]:
        """The tags for bursts that the synchronizer has found."""
        snr = [-10 * math.log10(each) for each in noise_var]
        samples = [max(start + self.dropped, 0) for start in starts]
        labels: dict[str, Sequence[Any]]
        labels = {"noise_var": noise_var, "snr": snr, "carrier_offset": offsets, "sample": samples}
        labels["rx_time"] = self.radio_times(samples)
        if self._sent:
            places, users, frames = np.transpose(self._sent)
            middles = np.add(starts, self.numerology.preamble_length)
            nearest = (np.searchsorted(places, middles) - 1).clip(0)
            labels |= {"user": users[nearest].tolist(), "frame": frames[nearest].tolist()}
        return labels

    def radio_times(self, samples: Sequence[int]) -> list[float | None]:
        epoch, rate = self.epoch, self.numerology.sample_rate
        return [None if epoch is None else max(epoch + at / rate, 0) for at in samples]

    def _follow_radio(self, sample: int, seconds: float | None) -> None:
        """UHD stamps the first sample, and the first after each drop."""
        self.overflows += sample > 0
        if seconds is None or not math.isfinite(seconds):
            return
        rate = self.numerology.sample_rate
        if self.epoch is not None:
            dropped = round((seconds - self.epoch) * rate) - sample - self.dropped
            if 0 < dropped < _LONGEST_OVERFLOW_SECONDS * rate:
                self.dropped += dropped
        self.epoch = seconds - (sample + self.dropped) / rate


class burst_sync(BurstFinder):
    """Each antenna's samples to the slots in them, of those modes that have this numerology.

    Slots are tagged `signal`, `noise_var`, `snr`, `carrier_offset`, `sample` and, if the radio gave
    its time, `rx_time`. In a simulation the samples still have the modulator's `user` and `frame`
    tags. These go on to the slots, for error meters; the packet decoder ignores them.

    Attributes:
        synchronizer: with its counts.
    """

    def __init__(self, antennas: int = 1, numerology: Numerology = DEFAULT_NUMEROLOGY) -> None:
        super().__init__(numerology, antennas, ports.slot(numerology, antennas))
        self.synchronizer = Synchronizer(antennas, numerology)

    def take(self, streams: list[np.ndarray], sent: list[Arrival]) -> Iterator[Piece]:
        groups = [
            x[1:6] for x in self.synchronizer(streams) if x.y.shape[2] == self.numerology.symbols
        ]
        if groups:
            y, noise_var, offsets, starts, signals = map(np.concatenate, zip(*groups, strict=True))
            order = starts.argsort()
            labels = self.labels(*(x[order].tolist() for x in (starts, noise_var, offsets)))
            yield Piece(
                [y[order].reshape(len(y), -1)], {**labels, "signal": signals[order].tolist()}
            )
