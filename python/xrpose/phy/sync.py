"""From a stream of samples on each antenna to the slots that it holds. lib/ has the search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xrpose import _kernels
from xrpose.arrays import keep_freed_memory
from xrpose.errors import require_one_of
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, MAX_ANTENNAS, Numerology
from xrpose.phy.waveform import burst_format


class Bursts(NamedTuple):
    """Received bursts, in order."""

    y: np.ndarray  # complex64 [n, antennas, symbols, subcarriers], with the signal at unit power.
    noise_var: np.ndarray
    carrier_offset: np.ndarray  # Hz.
    start: np.ndarray  # The index of each one's first sample.


class Synchronizer:
    """Takes samples in pieces of any size, and gives each burst as soon as its last one is in.

    Every burst is timed and tuned from its own preamble, so nothing has to be regained after a
    fade or lost samples, and each user may have another offset.

    Attributes:
        samples: how many it has taken from each antenna.
        bursts: how many it has given.
    """

    def __init__(self, antennas: int, numerology: Numerology = DEFAULT_NUMEROLOGY) -> None:
        require_one_of("antennas", antennas, range(1, MAX_ANTENNAS + 1))
        keep_freed_memory()
        self.samples = self.bursts = 0
        self._kernel = _kernels.Synchronizer(burst_format(numerology), antennas)
        self._sample_rate = numerology.sample_rate

    @property
    def preambles(self) -> int:
        """How many repetitions it has seen, this waveform's or not."""
        return self._kernel.repetitions

    def __call__(self, streams: Sequence[np.ndarray] | np.ndarray) -> Bursts | None:
        """`streams`: equally many new samples for each antenna."""
        found = self._kernel.push(list(streams))
        self.samples += len(streams[0])
        if len(found[0]) and not (finite := np.isfinite(found[1])).all():  # As after NaN samples.
            found = [values[finite] for values in found]
        slots, noise_var, offsets, starts = found
        self.bursts += len(slots)
        return Bursts(slots, noise_var, offsets * self._sample_rate, starts) if len(slots) else None
