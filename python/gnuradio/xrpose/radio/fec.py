"""The channel code's two blocks."""

import numpy as np

from gnuradio.xrpose.runtime import ports
from gnuradio.xrpose.runtime.base import Block
from xrpose.phy.convolutional import SlotCode
from xrpose.phy.grid import ResourceGrid


class fec_encoder(Block):
    """A packet to one slot's bits: coded at rate 1/2, interleaved, repeated and scrambled."""

    def __init__(self, grid: ResourceGrid) -> None:
        super().__init__([ports.PACKET], [ports.bits(grid)])
        self._code = SlotCode(grid.num_bits)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        outputs[0][:] = self._code.encode(inputs[0])


class fec_decoder(Block):
    """One slot's LLRs to a packet, by soft-decision Viterbi decoding."""

    def __init__(self, grid: ResourceGrid) -> None:
        super().__init__([ports.llr(grid)], [ports.PACKET])
        self._code = SlotCode(grid.num_bits)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        outputs[0][:] = self._code.decode(inputs[0])
