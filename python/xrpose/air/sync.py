"""From a stream of samples on each antenna to the slots that it holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from xrpose.air import acquisition
from xrpose.air.acquisition import LOOKAHEAD, SEARCH
from xrpose.air.waveform import OCCUPIED, PERIOD, PREAMBLE, PREFIX, SAMPLE_RATE, SYMBOL
from xrpose.arrays import phasor
from xrpose.link.grid import DC, SUBCARRIERS, SYMBOLS, USED_SUBCARRIERS

# The FFT's window ends this early, so that a first path's leading edge stays out of it.
_EARLY = 2
_NEEDED = OCCUPIED - _EARLY
_UNDO_EARLY = phasor(np.arange(-DC, DC, dtype=np.float32) * _EARLY / SUBCARRIERS)
_DC_TO_MIDDLE = np.resize(np.float32([1, -1]), _NEEDED)
_SETTLED = slice(
    PREAMBLE - 7 * PERIOD - 16, PREAMBLE - 16
)  # Periods free of other signals' echoes.
_HISTORY = (SEARCH + 1) * PERIOD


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
        preambles, bursts: how many repetitions were seen, and how many were this waveform's.
    """

    def __init__(self, antennas: int) -> None:
        self.samples = self.preambles = self.bursts = 0
        self._samples = np.zeros((antennas, _HISTORY + SEARCH * PERIOD), np.complex64)
        self._origin = -self._samples.shape[1]  # The stream's index of the first sample kept.
        self._unsearched = -SEARCH * PERIOD
        self._starts, self._offsets = np.empty(0, int), np.empty(0)

    def __call__(self, streams: Sequence[np.ndarray]) -> Bursts | None:
        """`streams`: equally many new samples for each antenna."""
        kept = self._samples.shape[1]
        self.samples += len(streams[0])
        samples = np.empty((len(self._samples), kept + len(streams[0])), np.complex64)
        samples[:, :kept] = self._samples
        for row, stream in zip(samples, streams, strict=True):
            row[kept:] = stream
        with np.errstate(all="ignore"):  # Samples that are NaN or huge just never pass a test.
            self._search(samples)
            bursts = self._take_complete(samples)
        keep_from = self._starts.min(initial=self._unsearched - _HISTORY)
        self._samples, self._origin = samples[:, keep_from - self._origin :], keep_from
        return bursts

    def _search(self, samples: np.ndarray) -> None:
        base = self._unsearched - SEARCH * PERIOD
        count = (samples.shape[1] - (base - self._origin)) // PERIOD
        if count <= SEARCH + LOOKAHEAD:
            return
        periods = samples[:, base - self._origin :][:, : count * PERIOD]
        periods = periods.reshape(len(samples), count, PERIOD)
        places, offsets = acquisition.candidates(periods)
        self._unsearched = base + (count - LOOKAHEAD + 1) * PERIOD
        if len(places):
            starts, offsets = acquisition.refine(periods, places, offsets)
            self.preambles += len(places)
            self._starts = np.concatenate([self._starts, base + starts])
            self._offsets = np.concatenate([self._offsets, offsets])

    def _take_complete(self, samples: np.ndarray) -> Bursts | None:
        complete = self._starts - self._origin + _NEEDED <= samples.shape[1]
        if not complete.any():
            return None
        starts, offsets = self._starts[complete], self._offsets[complete]
        self._starts, self._offsets = self._starts[~complete], self._offsets[~complete]
        x = np.stack([samples[:, at : at + _NEEDED] for at in starts - self._origin])
        y, noise_var = demodulate(x, offsets)
        bursts = Bursts(y, noise_var, offsets * SAMPLE_RATE, starts)
        if not (finite := np.isfinite(noise_var)).all():
            bursts = Bursts(*(values[finite] for values in bursts))
        self.bursts += len(bursts.y)
        return bursts if len(bursts.y) else None


def demodulate(x: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bursts [n, antennas, samples], which this overwrites, to slots and their noise power."""
    tuning = phasor((-offsets[:, None] * np.arange(_NEEDED)).astype(np.float32))
    x -= x @ _dc_weights(tuning)[..., None]
    x *= (tuning * _DC_TO_MIDDLE)[:, None]

    # What differs between the preamble's periods is noise.
    periods = x[..., _SETTLED].reshape(*x.shape[:2], -1, PERIOD)
    repeats, common = periods.shape[2], periods.mean(axis=2, keepdims=True)
    noise = _power(periods - common) * repeats / (repeats - 1)
    signal = (_power(common) - noise / repeats) * SUBCARRIERS / len(USED_SUBCARRIERS)
    # Antennas are weighted to equal noise, within reason: one may be dead, or all free of noise.
    noise = np.maximum(
        noise, 0.1 * noise.mean(1, keepdims=True) + 1e-6 * signal.mean(1, keepdims=True)
    )
    snr = np.maximum((signal / noise).mean(axis=1), 1e-3)

    y = fft.fft(_windows(x), norm="ortho")
    y *= ((noise * snr[:, None]) ** -0.5).astype(np.float32)[..., None, None] * _UNDO_EARLY
    return y, 1 / snr


def _windows(x: np.ndarray) -> np.ndarray:
    """A view of each symbol's FFT window, [..., 14, 128]."""
    return x[..., PREAMBLE - _EARLY :].reshape(*x.shape[:-1], SYMBOLS, SYMBOL)[..., PREFIX:]


def _dc_weights(tuning: np.ndarray) -> np.ndarray:
    """Samples times these give the radio's DC offset, as seen in the empty middle subcarrier.

    The plain mean would take in signal, which a carrier offset moves onto DC.
    """
    seen = _windows(tuning).sum(axis=2, keepdims=True)
    weights = np.zeros_like(tuning)
    energy = (np.abs(seen) ** 2).sum(axis=1, keepdims=True) + 1e-3
    _windows(weights)[:] = _windows(tuning) * (seen.conj() / energy)
    return weights


def _power(x: np.ndarray) -> np.ndarray:
    """The mean power [n, antennas] of contiguous x [n, antennas, periods, 64]."""
    parts = x.reshape(*x.shape[:2], 1, -1).view(np.float32)
    return (parts @ parts.swapaxes(2, 3))[..., 0, 0].astype(float) * 2 / parts.shape[-1]
