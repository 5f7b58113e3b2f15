"""What the antennas receive apart from the bursts: noise of their own, and what they share.

`bins` are short-time spectra [antennas, blocks, frequencies]. Covariances are [bands, antennas,
antennas], since echoes give a jammer another direction in each part of the spectrum.
"""

import numpy as np

from xrpose.arrays import phasor
from xrpose.phy import spectra

TINY = 1e-25
_MOST_BANDS = 16
_VALUES_PER_ANTENNA = 24  # In a band. With fewer, noise seems to be shared.
_NOISY = 10.0
_WEAK = 1 / 30
CELL = 8  # Bins.


def preamble_residues(
    samples: np.ndarray, ends: list[int], offsets: list[float], free: np.ndarray
) -> np.ndarray:
    """Bins of the difference between the periods of preambles, less the turn by their carriers.

    That holds no signal, so it shows the background even where bursts leave no silence.

    Args:
        ends, offsets: where each preamble ends, and its carrier offset in cycles a sample.
    """
    period, length, margin = spectra.BLOCK // 4, spectra.BLOCK // 2, 8
    places = np.add.outer(np.array(ends, int) - margin, np.arange(-length, 0))
    late, early = (samples.take(places - lag, axis=1) for lag in (0, period))
    turns = phasor(np.array(offsets)[:, None] * period).astype(np.complex64)
    difference = (late - early * turns) / np.float32(2**0.5)
    return np.ascontiguousarray(spectra.transform(difference).compress(free[::2], axis=2))


def quietest(powers: np.ndarray, spread: float) -> np.ndarray:
    """The blocks of `powers` [antennas, blocks] within a factor `spread` of the lowest tenth."""
    sizes = np.log(powers + TINY).mean(axis=0)  # So that no one antenna decides.
    return np.flatnonzero(sizes <= np.sort(sizes)[len(sizes) // 10] + np.log(spread))


def calm_cells(powers: np.ndarray, spread: float) -> np.ndarray:
    """Which of `powers` [rows, bins] lie in a cell below `spread` times their row's median."""
    cells = powers.reshape(len(powers), -1, CELL) @ np.ones(CELL, np.float32)
    median = np.sort(cells)[:, [cells.shape[1] // 2]]
    return np.asarray((cells <= spread * median).repeat(CELL, axis=1))


def without_narrow_signals(bins: np.ndarray) -> np.ndarray:
    """With zeros where a sweep, a hopper or a modulated carrier is, and the rest scaled up."""
    bins = bins[..., : bins.shape[2] // CELL * CELL]
    kept = calm_cells((abs(bins) ** 2).sum(axis=0), 4)
    weights = kept / kept.mean(axis=1, keepdims=True) ** 0.5
    return np.multiply(bins, weights.astype(np.float32), order="C")


def covariances(bins: np.ndarray, bands: int | None = None) -> np.ndarray:
    """In so many `bands`, or as many as there are values for."""
    antennas, blocks, width = bins.shape
    bands = bands or min(max(blocks * width // (_VALUES_PER_ANTENNA * antennas), 1), _MOST_BANDS)
    values = _in_bands(bins, bands)
    return np.asarray(values @ values.conj().swapaxes(1, 2), complex) / values.shape[2]


def floors(covariance: np.ndarray) -> np.ndarray:
    """Each antenna's power."""
    return np.asarray(covariance.diagonal(0, 1, 2).real.mean(axis=0))


def unshared(covariance: np.ndarray) -> np.ndarray:
    """The power of each antenna that the others cannot predict: 1 / (R^-1)_aa."""
    return np.asarray(np.mean(1 / _inverse(covariance).diagonal(0, 1, 2).real, 0))


def bad_antennas(
    covariance: np.ndarray, seen: np.ndarray, at_most: np.ndarray, negligible: float
) -> dict[int, str]:
    """Which are "weak" or "noisy", from the least and the most power that a burst has on each.

    They are compared with those of the best SNR, since a low floor may be a dead antenna's.
    Noise below the share `negligible` of the burst is no fault, nor is a jammer's, which is shared.
    """
    noise = floors(covariance)
    snr = seen / (noise + 1e-6 * seen.max())
    best, poor = snr.argmax(), snr < snr.max() / _NOISY
    noisy = poor & (noise > max(_NOISY * noise[best], negligible * seen[best]))
    if noisy.any():
        noisy &= unshared(covariance) > noise / 2
    good = np.sort(seen[~poor])
    weak = at_most < _WEAK * good[len(good) // 2]
    return {int(x): "noisy" if noisy[x] else "weak" for x in np.flatnonzero(weak | noisy)}


def beside_jammer(covariance: np.ndarray) -> float:
    """The power in the weaker half of the directions: noise, and what a jammer's echoes leak."""
    strengths = np.linalg.eigvalsh(covariance)
    return float(strengths[:, : strengths.shape[1] // 2].mean())


def _in_bands(bins: np.ndarray, bands: int) -> np.ndarray:
    """[bands, antennas, values]"""
    split = bins[..., : bins.shape[2] // bands * bands].reshape(*bins.shape[:2], bands, -1)
    return split.transpose(2, 0, 1, 3).reshape(bands, len(bins), -1)


def _inverse(covariance: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.inv(covariance + np.diag(floors(covariance) * 1e-5 + TINY)))
