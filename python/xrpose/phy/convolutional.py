"""Air format 1's channel code: convolutional coding, interleaving, repetition and scrambling."""

from collections.abc import Sequence

import numpy as np

from xrpose import _kernels
from xrpose.errors import InputError
from xrpose.phy.framing import PACKET_BITS
from xrpose.phy.scrambler import scrambling_bits

CONSTRAINT_LENGTH = 7
POLYNOMIALS = (109, 79)
CODED_BITS = 2 * (PACKET_BITS + CONSTRAINT_LENGTH - 1)
# Neighbouring code bits land about 44 subcarriers apart, so that no fade takes several in a row.
_INTERLEAVER = np.arange(CODED_BITS) * 89 % CODED_BITS


class ConvolutionalCoding:
    """Fills a slot of `slot_bits` with a packet's code word, repeated as far as it goes."""

    def __init__(self, slot_bits: int) -> None:
        if slot_bits < CODED_BITS:
            raise InputError(
                f"a slot of {slot_bits} bits has too few for the {CODED_BITS} of a packet"
            )
        self._code = _kernels.ConvolutionalCode(POLYNOMIALS)
        self._sources = np.resize(np.argsort(_INTERLEAVER), slot_bits)
        self._scrambler = scrambling_bits(slot_bits)
        self._signs = 1 - 2 * self._scrambler.astype(np.float32)

    def encode(self, packets: np.ndarray) -> tuple[np.ndarray, list[int]]:
        """Bits [n, 896] to uint8 [n, slot_bits], and their signals, which in format 1 are 0."""
        bits = self._code.encode(packets).take(self._sources, axis=1) ^ self._scrambler
        return bits, [0] * len(bits)

    def decode(self, llr: np.ndarray, signals: Sequence[int]) -> np.ndarray:
        """LLRs [n, slot_bits] to the likeliest packets, uint8 [n, 896]."""
        llr = llr * self._signs
        combined = llr[:, :CODED_BITS]
        for start in range(CODED_BITS, llr.shape[1], CODED_BITS):
            repeat = llr[:, start : start + CODED_BITS]
            combined[:, : repeat.shape[1]] += repeat
        return self._code.decode(combined.take(_INTERLEAVER, axis=1))
