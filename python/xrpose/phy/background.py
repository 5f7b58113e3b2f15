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
    turns = (late * early.conj()).mean(axis=2) / (spectra.power_of(late) + TINY)
    turn = np.exp(1j * np.angle(turns.sum(axis=0))).astype(np.complex64)  # By the carrier offset.
    return np.asarray((late - early * turn[:, None]) / np.float32(2**0.5))


def quietest(powers: np.ndarray, spread: float) -> np.ndarray:
    """The blocks of `powers` [antennas, blocks] within a factor `spread` of the lowest tenth."""
    sizes = np.log(powers + TINY).mean(axis=0)  # So that no one antenna decides.
    return np.flatnonzero(sizes <= np.sort(sizes)[len(sizes) // 10] + np.log(spread))


def covariances(bins: np.ndarray, bands: int | None = None) -> np.ndarray:
    """In so many `bands`, or as many as there are values for."""
    antennas, blocks, width = bins.shape
    bands = bands or min(max(blocks * width // (_VALUES_PER_ANTENNA * antennas), 1), _MOST_BANDS)
    split = bins[..., : width // bands * bands].reshape(antennas, blocks, bands, -1)
    values = split.transpose(2, 0, 1, 3).reshape(bands, antennas, -1)
    return np.asarray(values @ values.conj().swapaxes(1, 2), complex) / values.shape[2]


def floors(covariance: np.ndarray) -> np.ndarray:
    """Each antenna's power."""
    return np.asarray(covariance.diagonal(0, 1, 2).real.mean(axis=0))


def unshared(covariance: np.ndarray) -> np.ndarray:
    """The power of each antenna that the others cannot predict: 1 / (R^-1)_aa."""
    loading = np.diag(floors(covariance) * 1e-5 + TINY)
    return np.asarray(np.mean(1 / np.linalg.inv(covariance + loading).diagonal(0, 1, 2).real, 0))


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
