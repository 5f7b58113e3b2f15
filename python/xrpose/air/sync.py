"""From a stream of samples on each antenna to the slots that it holds. lib/ has the search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from xrpose import _kernels
from xrpose.air.waveform import ONE_PERIOD, PERIOD, PREAMBLE_SPECTRUM, SAMPLE_RATE

_TAPERED_PERIOD = fft.ifft(fft.ifftshift(PREAMBLE_SPECTRUM * np.kaiser(PERIOD + 1, 4)[:-1]))


class Bursts(NamedTuple):
    """Received bursts, in order."""

    y: np.ndarray  # complex64 [n, antennas, 14, 128], scaled so that the signal has unit power.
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

    def __init__(self, antennas: int) -> None:
        self.samples = self.bursts = 0
        self._kernel = _kernels.Synchronizer(antennas, ONE_PERIOD, _TAPERED_PERIOD)

    @property
    def preambles(self) -> int:
        """How many repetitions it has seen, this waveform's or not."""
        return self._kernel.repetitions

    def __call__(self, streams: Sequence[np.ndarray] | np.ndarray) -> Bursts | None:
        """`streams`: equally many new samples for each antenna."""
        self.samples += len(streams[0])
        found = self._kernel.push(list(streams))
        if not (finite := np.isfinite(found[1])).all():  # As after samples that are NaN.
            found = [values[finite] for values in found]
        windows, noise_var, offsets, starts = found
        if not len(windows):
            return None
        self.bursts += len(windows)
        return Bursts(fft.fft(windows, overwrite_x=True), noise_var, offsets * SAMPLE_RATE, starts)
