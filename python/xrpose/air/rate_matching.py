"""Between the convolutional code and the slot: interleaving, repetition and scrambling."""

import numpy as np

from xrpose.air.packet import PACKET_BITS
from xrpose.link.whitening import whitening

CONSTRAINT_LENGTH = 7
POLYNOMIALS = (109, 79)
CODED_BITS = 2 * (PACKET_BITS + CONSTRAINT_LENGTH - 1)
# Neighbouring code bits land about 44 subcarriers apart, so that no fade takes several in a row.
_PLACES = np.arange(CODED_BITS) * 89 % CODED_BITS
# Larger soft values saturate gr-fec's eight-bit path metrics; smaller ones round badly.
_MEAN_SOFT_VALUE = 40


class RateMatcher:
    """Fills a slot of `slot_bits` with a code word, repeated as far as it goes."""

    def __init__(self, slot_bits: int) -> None:
        self._sources = np.resize(np.argsort(_PLACES), slot_bits)
        self._whitening = whitening(slot_bits)
        self._signs = 1 - 2 * self._whitening.astype(np.float32)

    def spread(self, code_words: np.ndarray) -> np.ndarray:
        """Bits [n, 1804] to [n, slot_bits]."""
        return code_words.take(self._sources, axis=1) ^ self._whitening

    def combine(self, llr: np.ndarray) -> np.ndarray:
        """LLRs [n, slot_bits] to gr-fec's soft values, uint8 [n, 1804], where 128 means unknown."""
        llr = llr * self._signs
        total = llr[:, :CODED_BITS]
        for start in range(CODED_BITS, llr.shape[1], CODED_BITS):
            repeat = llr[:, start : start + CODED_BITS]
            total[:, : repeat.shape[1]] += repeat
        scale = _MEAN_SOFT_VALUE * CODED_BITS / (np.abs(total).sum(axis=1, keepdims=True) + 1e-20)
        # Unlike clip, these also turn NaN into a number, which then fails the CRC.
        return np.fmin(np.fmax(total.take(_PLACES, axis=1) * scale + 128, 0), 255).astype(np.uint8)
