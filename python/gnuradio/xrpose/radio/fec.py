"""The channel code's two blocks."""

import numpy as np

from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import Block
from xrpose.errors import InputError, require_one_of
from xrpose.phy.coding import coding_of
from xrpose.phy.framing import AIR_FORMATS
from xrpose.phy.grid import ResourceGrid
from xrpose.phy.modes import CONVOLUTIONAL, find_mode, is_shortened


class fec_encoder(Block):
    """A packet to one slot's bits: coded, interleaved, rate-matched and scrambled.

    Args:
        air_format: of the packets. 2 needs a mode's grid, and tags each slot with its `signal`.
    """

    def __init__(self, grid: ResourceGrid, air_format: int = 1) -> None:
        require_one_of("the air format", air_format, AIR_FORMATS)
        self._mode = find_mode(CONVOLUTIONAL if air_format == 1 else None, grid)
        if self._mode.air_format != air_format:
            raise InputError(f"air format 2 has no mode on the grid {grid}")
        super().__init__([ports.PACKET], [ports.bits(grid)])
        self._coding = coding_of(self._mode)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        outputs[0][:], signals = self._coding.encode(inputs[0])
        if self._mode.air_format == 2:
            tags.write(self, signal=signals)


class fec_decoder(Block):
    """One slot's LLRs to a packet, with the code of the air format that its `signal` tag names."""

    def __init__(self, grid: ResourceGrid) -> None:
        super().__init__([ports.llr(grid)], [ports.PACKET])
        names = [None] if is_shortened(grid.numerology) else [None, CONVOLUTIONAL]
        self._codings = {x.air_format: coding_of(x) for x in (find_mode(x, grid) for x in names)}
        self._signals = tags.Follower("signal", 0)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        signals = np.array(self._signals.read(self, len(inputs[0])))
        outputs[0][:] = 0  # Which fails the CRC, where the grid is not that of the burst's mode.
        for air_format, coding in self._codings.items():
            if (rows := np.where(signals, 2, 1) == air_format).any():
                outputs[0][rows] = coding.decode(inputs[0][rows], signals[rows].tolist())
