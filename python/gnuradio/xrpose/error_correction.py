"""gr-fec's convolutional code, fitted to packets and slots."""

import ctypes
from typing import Any

import numpy as np
from gnuradio import fec

from gnuradio.xrpose import ports
from gnuradio.xrpose.base import Block
from xrpose.air.packet import PACKET_BITS
from xrpose.air.rate_matching import CODED_BITS, CONSTRAINT_LENGTH, POLYNOMIALS, RateMatcher
from xrpose.link.grid import ResourceGrid

_CODE = (PACKET_BITS, CONSTRAINT_LENGTH, 2, list(POLYNOMIALS))
_as_pointer = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class _Coder:
    """Runs one of gr-fec's coder objects on each row.

    Its stream blocks would put three more threads in each frame's way, at 0.1 ms apiece.
    """

    def __init__(self, coder: Any, taken: int, given: int) -> None:
        self._coder = coder
        self._in, self._out = np.zeros(taken, np.uint8), np.zeros(given, np.uint8)
        self._pointers = [_as_pointer(x.ctypes.data, None, None) for x in (self._in, self._out)]

    def __call__(self, rows: np.ndarray, results: np.ndarray) -> np.ndarray:
        for row, result in zip(rows, results, strict=True):
            self._in[:] = row
            self._coder.generic_work(*self._pointers)
            result[:] = self._out
        return results


class SlotEncoder:
    """Packets [n, 896] to slots' bits: coded at rate 1/2, interleaved, repeated and scrambled."""

    def __init__(self, grid: ResourceGrid) -> None:
        coder = fec.cc_encoder_make(*_CODE, 0, fec.CC_TERMINATED, False)
        self._encode = _Coder(coder, PACKET_BITS, CODED_BITS)
        self._matcher = RateMatcher(grid.num_bits)

    def __call__(self, packets: np.ndarray, bits: np.ndarray) -> None:
        bits[:] = self._matcher.spread(self._encode(packets, bits[:, :CODED_BITS]))


class fec_encoder(Block):
    """A packet to one slot's bits, by `SlotEncoder`."""

    def __init__(self, grid: ResourceGrid) -> None:
        super().__init__([ports.PACKET], [ports.bits(grid)])
        self._encode = SlotEncoder(grid)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        self._encode(inputs[0], outputs[0])


class fec_decoder(Block):
    """One slot's LLRs to a packet, by soft-decision Viterbi decoding."""

    def __init__(self, grid: ResourceGrid) -> None:
        super().__init__([ports.llr(grid)], [ports.PACKET])
        # The end state must be given as 0: the default corrupts the last bits.
        coder = fec.cc_decoder.make(*_CODE, 0, 0, fec.CC_TERMINATED, False)
        self._decode = _Coder(coder, CODED_BITS, PACKET_BITS)
        self._matcher = RateMatcher(grid.num_bits)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        self._decode(self._matcher.combine(inputs[0]), outputs[0])
