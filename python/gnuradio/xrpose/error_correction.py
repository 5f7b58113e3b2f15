"""gr-fec's convolutional code, fitted to packets and slots."""

import numpy as np
from gnuradio import blocks, fec

from gnuradio.xrpose import ports
from gnuradio.xrpose.base import Block, Hierarchy, enlarge_buffers
from xrpose.air.packet import PACKET_BITS
from xrpose.air.rate_matching import CODED_BITS, CONSTRAINT_LENGTH, POLYNOMIALS, RateMatcher
from xrpose.link.grid import ResourceGrid

_CODE = (PACKET_BITS, CONSTRAINT_LENGTH, 2, list(POLYNOMIALS))
_CODE_WORD: ports.Port = (np.uint8, CODED_BITS)


class _Spread(Block):
    def __init__(self, grid: ResourceGrid) -> None:
        super().__init__([_CODE_WORD], [ports.bits(grid)])
        self._matcher = RateMatcher(grid.num_bits)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        outputs[0][:] = self._matcher.spread(inputs[0])


class _Combine(Block):
    def __init__(self, grid: ResourceGrid) -> None:
        super().__init__([ports.llr(grid)], [_CODE_WORD])
        self._matcher = RateMatcher(grid.num_bits)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        outputs[0][:] = self._matcher.combine(inputs[0])


def _on_vectors(coder: object, taken: ports.Port, given: ports.Port) -> list[object]:
    """gr-fec works on plain streams of bytes."""
    gather = blocks.stream_to_vector(1, given[1])
    enlarge_buffers(gather, [given])
    return [blocks.vector_to_stream(1, taken[1]), coder, gather]


class fec_encoder(Hierarchy):
    """A packet to one slot's bits: coded at rate 1/2, interleaved, repeated and scrambled."""

    def __init__(self, grid: ResourceGrid) -> None:
        super().__init__([ports.PACKET], [ports.bits(grid)])
        coder = fec.encoder(fec.cc_encoder_make(*_CODE, 0, fec.CC_TERMINATED, False), 1, 1)
        self._blocks = [*_on_vectors(coder, ports.PACKET, _CODE_WORD), _Spread(grid)]
        self.connect(self, *self._blocks, self)


class fec_decoder(Hierarchy):
    """One slot's LLRs to a packet, by soft-decision Viterbi decoding."""

    def __init__(self, grid: ResourceGrid) -> None:
        super().__init__([ports.llr(grid)], [ports.PACKET])
        # The end state must be given as 0: the default corrupts the last bits.
        coder = fec.decoder(fec.cc_decoder.make(*_CODE, 0, 0, fec.CC_TERMINATED, False), 1, 1)
        self._blocks = [_Combine(grid), *_on_vectors(coder, _CODE_WORD, ports.PACKET)]
        self.connect(self, *self._blocks, self)
