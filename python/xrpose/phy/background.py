"""What the antennas receive apart from the bursts: noise of their own, and what they share.

`bins` are short-time spectra [antennas, blocks, frequencies]. Covariances are [bands, antennas,
antennas], since echoes give a jammer another direction in each part of the spectrum.
"""

import numpy as np

from xrpose.phy import spectra

TINY = 1e-25
_MOST_BANDS = 16
_VALUES_PER_ANTENNA = 24  # In a band. With fewer, noise seems to be shared.
_NOISY = 10.0


def preamble_residues(samples: np.ndarray, ends: list[int], free: np.ndarray) -> np.ndarray:
    """Bins of the difference between the periods of the preambles that have these `ends`.

    That holds no signal, so it shows the background even where bursts leave no silence.
    """
    period, length, margin = spectra.BLOCK // 4, spectra.BLOCK // 2, 8
    places = np.add.outer(np.array(ends, int) - margin, np.arange(-length, 0))
    late, early = (
        spectra.transform(samples.take(places - lag, axis=1)).compress(free[::2], axis=2)
        for lag in (0, period)
    )
    weighted = early / (spectra.power_of(early)[..., None] + np.float32(TINY))
    residues = _difference(late, early, weighted)
    if len(samples) > 1:  # A jammer spoils the first estimate of the turn, so whiten by its result.
        for _ in range(2):
            residues = _difference(late, early, _whitened(early, covariances(residues)))
    return residues


def quietest(powers: np.ndarray, spread: float) -> np.ndarray:
    """The blocks of `powers` [antennas, blocks] within a factor `spread` of the lowest tenth."""
    sizes = np.log(powers + TINY).mean(axis=0)  # So that no one antenna decides.
    return np.flatnonzero(sizes <= np.sort(sizes)[len(sizes) // 10] + np.log(spread))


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


def noisy_antennas(covariance: np.ndarray, harmless: float) -> np.ndarray:
    """Which have far more noise than the others, and noise of their own, unlike a jammer's."""
    powers = floors(covariance)
    usual = np.sort(powers)[(len(powers) - 1) // 2]
    loud = powers > max(_NOISY * usual, harmless)
    return np.asarray(loud & (unshared(covariance) > powers / 2) if loud.any() else loud)


def beside_jammer(covariance: np.ndarray, bins: np.ndarray) -> tuple[float, float]:
    """The power of the background and of `bins`, in the weaker half of the jammer's directions."""
    strengths, directions = np.linalg.eigh(covariance)
    half = strengths.shape[1] // 2
    floor, weak = max(float(strengths[:, :half].mean()), TINY), directions[..., :half]
    if not bins.size:
        return floor, floor
    projected = (weak.conj() * (covariances(bins, len(covariance)) @ weak)).sum(axis=1)
    return floor, float(projected.real.mean())


def _difference(late: np.ndarray, early: np.ndarray, weighted: np.ndarray) -> np.ndarray:
    """Of two periods, less the turn by the carrier offset, which `weighted` early ones show."""
    turns = np.einsum("abk,abk->b", late[..., : weighted.shape[2]], weighted.conj())
    turned = early * np.exp(1j * np.angle(turns)).astype(np.complex64)[:, None]
    return np.asarray((late - turned) / np.float32(2**0.5))


def _whitened(bins: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """R^-1 times the bins that fill whole bands."""
    values = _inverse(covariance) @ _in_bands(bins, len(covariance))
    split = values.reshape(len(covariance), *bins.shape[:2], -1)
    return np.asarray(split.transpose(1, 2, 0, 3).reshape(*bins.shape[:2], -1))


def _in_bands(bins: np.ndarray, bands: int) -> np.ndarray:
    """[bands, antennas, values]"""
    split = bins[..., : bins.shape[2] // bands * bands].reshape(*bins.shape[:2], bands, -1)
    return split.transpose(2, 0, 1, 3).reshape(bands, len(bins), -1)


def _inverse(covariance: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.inv(covariance + np.diag(floors(covariance) * 1e-5 + TINY)))
