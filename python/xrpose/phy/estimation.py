"""The channel and the SINR of a slot whose symbols have been decided."""

import functools

import numpy as np

from xrpose.arrays import phasor
from xrpose.phy.grid import ResourceGrid
from xrpose.phy.numerology import Numerology

_TIME_TERMS = 3  # A constant, a slope and a curvature.
_EARLIEST_PATH = -3  # Samples, since timing is not exact.


def soft_symbols(grid: ResourceGrid, llr: np.ndarray) -> np.ndarray:
    """The expected slot [symbols, subcarriers] given its bits' LLRs, pilots included."""
    return grid.map((1 + np.tanh(llr[None] / 2)) / 2)[0]


def estimate_channel(numerology: Numerology, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The least-squares channel, shaped as `y` [antennas, symbols, subcarriers], if `x` was sent.

    It minimises |y - h x|^2 over channels that are quadratic in time, and whose paths lie within
    the cyclic prefix.
    """
    basis = _channel_basis(numerology)
    regressors = basis * x.reshape(-1, 1)
    adjoint = regressors.conj().T
    gram = adjoint @ regressors + 1e-4 * np.eye(basis.shape[1], dtype=np.float32)
    coefficients = np.linalg.solve(gram, adjoint @ y.reshape(len(y), -1).T)
    return np.reshape((basis @ coefficients).T, y.shape)


def estimate_sinr(numerology: Numerology, y: np.ndarray, x: np.ndarray, h: np.ndarray) -> float:
    """The mean SINR of an element after maximum-ratio combining, as a ratio.

    Whatever `h x` leaves unexplained counts as noise and interference.
    """
    y, x, h = (values[..., numerology.used_subcarriers] for values in (y, x, h))
    fitted = _channel_basis(numerology).shape[1] / x.size  # The share of noise that the fit takes.
    noise = np.mean(abs(y - h * x) ** 2, axis=(1, 2)) / (1 - fitted) + 1e-30
    return float(np.maximum(np.mean(abs(h) ** 2, axis=(1, 2)) / noise - fitted, 1e-6).sum())


@functools.cache
def _channel_basis(numerology: Numerology) -> np.ndarray:
    """Orthonormal columns [elements, terms]: polynomials in time by Slepian sequences in delay."""
    delays = np.linspace(_EARLIEST_PATH, numerology.prefix, 8 * numerology.prefix)
    used = numerology.used_subcarriers
    paths = np.zeros((numerology.subcarriers, len(delays)), complex)
    paths[used] = phasor(-np.outer(used - numerology.dc, delays) / numerology.subcarriers)
    slepian, strengths, _ = np.linalg.svd(paths, full_matrices=False)
    times = np.linspace(-1, 1, numerology.symbols)
    polynomials = np.linalg.qr(np.vander(times, _TIME_TERMS))[0]
    return np.kron(polynomials, slepian[:, strengths > 0.01 * strengths[0]]).astype(np.complex64)
