"""The textbook receivers. With one stream, LMMSE equalization is maximum-ratio combining."""

import numpy as np

from xrpose.arrays import Array, library
from xrpose.phy.grid import ResourceGrid


def known_channel_llr(grid: ResourceGrid, y: Array, h: Array, noise_var: Array) -> Array:
    """LLRs [n, symbols, subcarriers, bits] given the channel: the best that any receiver can do.

    Args:
        y, h: complex64 [n, antennas, symbols, subcarriers].
        noise_var: float32 [n].
    """
    xp, precision = library(y), 1 / noise_var[:, None, None]
    matched = (h.conj() * y).sum(1) * precision
    # 4-QAM's symbols all have one power, so its LLRs do not need the channel's.
    energy = None if grid.qam == 4 else (h.real**2 + h.imag**2).sum(1) * precision
    return grid.constellation.llr(matched[..., None].view(xp.float32), energy)


def ls_estimate(grid: ResourceGrid, y: np.ndarray) -> np.ndarray:
    """The channel, shaped as `y`, by least squares at the nearest pilot symbol."""
    pilots = np.array(grid.pilot_symbols)
    nearest = np.abs(np.arange(grid.numerology.symbols)[:, None] - pilots).argmin(axis=1)
    return (y[:, :, pilots] * grid.pilot_values[pilots].conj()).take(nearest, axis=2)


def ls_llr(grid: ResourceGrid, y: np.ndarray, noise_var: np.ndarray) -> np.ndarray:
    """LS-LMMSE as in Sionna: the estimate's error, as strong as the noise, counts as noise."""
    return known_channel_llr(grid, y, ls_estimate(grid, y), 2 * noise_var)


def equalize(y: np.ndarray, h: np.ndarray) -> np.ndarray:
    """Unbiased symbol estimates, complex64 [n, symbols, subcarriers]; zero where `h` is."""
    energy = (h.real**2 + h.imag**2).sum(1)
    symbols = np.zeros(energy.shape, np.complex64)
    return np.divide((h.conj() * y).sum(1), energy, out=symbols, where=energy > 0)
