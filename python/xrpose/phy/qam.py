"""Square QAM with the Gray mapping of 5G NR and Sionna: even bits on I, odd bits on Q."""

import numpy as np

from xrpose.arrays import Array, library
from xrpose.errors import require_one_of

ORDERS = (4, 16, 64)


class Qam:
    """A constellation of unit mean power.

    Attributes:
        levels: float32 [sqrt(order)], the amplitudes along one axis.
        labels: uint8 [sqrt(order), bits_per_symbol / 2], the bits of each level.
    """

    def __init__(self, order: int) -> None:
        require_one_of("qam", order, ORDERS)
        self.bits_per_symbol = int(order).bit_length() - 1
        depth = self.bits_per_symbol // 2
        self.labels = np.unpackbits(np.arange(1 << depth, dtype=np.uint8)[:, None], 1)[:, -depth:]
        self._scale = float(np.sqrt(1.5 / (order - 1)))
        self.levels = self._amplitudes(self.labels)

    def map(self, bits: Array) -> Array:
        """Bits [..., bits_per_symbol] to complex64 symbols [...]."""
        by_axis = bits.reshape(*bits.shape[:-1], self.bits_per_symbol // 2, 2).swapaxes(-1, -2)
        parts = self._amplitudes(by_axis).reshape(-1)
        return parts.view(library(bits).complex64).reshape(bits.shape[:-1])

    def llr(self, matched: Array, energy: Array) -> Array:
        """Exact log P(1)/P(0) of each bit, for y = h x + noise.

        Args:
            matched: h^H y / noise variance, as real [..., 2] with I then Q.
            energy: |h|^2 / noise variance, [...].

        Returns:
            float32 [..., bits_per_symbol].
        """
        if self.bits_per_symbol == 2:
            return matched * (-4 * self._scale)
        xp = library(matched)
        scores = [
            2 * level * matched - level**2 * energy[..., None] for level in self.levels.tolist()
        ]

        def evidence(chosen: np.ndarray) -> Array:
            terms = xp.stack([scores[index] for index in np.flatnonzero(chosen)])
            peak = xp.amax(terms, 0)
            return peak + xp.log(xp.exp(terms - peak).sum(0))

        pairs = [evidence(bit == 1) - evidence(bit == 0) for bit in self.labels.T]
        return xp.concatenate(pairs, -1)

    def approximate_llr(self, matched: np.ndarray, energy: np.ndarray) -> np.ndarray:
        """As `llr`, from the nearest decision boundary alone (Tosato and Bisaglia, 2002)."""
        scale, energy = np.float32(self._scale), energy[..., None].repeat(2, -1)
        distances = [matched]
        for bit in range(self.bits_per_symbol // 2 - 1, 0, -1):
            distances.append(2**bit * scale * energy - abs(distances[-1]))
        # As complex numbers, both axes' values are copied at once.
        pairs = np.concatenate([each.view(np.complex64) for each in distances], -1)
        return np.asarray(pairs.view(np.float32) * (-4 * scale))

    def _amplitudes(self, bits: Array) -> Array:
        xp = library(bits)
        signs = 1 - 2 * xp.asarray(bits, dtype=xp.float32)
        depth = signs.shape[-1]
        amplitude = signs[..., -1]
        for bit in range(depth - 2, -1, -1):
            amplitude = signs[..., bit] * (2 ** (depth - 1 - bit) - amplitude)
        return amplitude * self._scale
