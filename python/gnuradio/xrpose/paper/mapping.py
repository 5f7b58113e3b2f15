"""Blocks between IMU frames, bits and slots."""

import numpy as np

from gnuradio.xrpose.runtime import ports
from gnuradio.xrpose.runtime.base import Block
from xrpose.payload.quantizer import Quantizer
from xrpose.phy.grid import ResourceGrid


class imu_quantizer(Block):
    """An IMU frame to one slot's bits, with `bits` (4 to 10) for each value."""

    def __init__(self, grid: ResourceGrid, bits: int = 8) -> None:
        self.quantizer = Quantizer(bits, grid.num_bits)
        super().__init__([ports.IMU], [ports.bits(grid)])

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        outputs[0][:] = self.quantizer.encode(inputs[0])


class imu_dequantizer(Block):
    """One slot's LLRs to an IMU frame."""

    def __init__(self, grid: ResourceGrid, bits: int = 8) -> None:
        self.quantizer = Quantizer(bits, grid.num_bits)
        super().__init__([ports.llr(grid)], [ports.IMU])

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        outputs[0][:] = self.quantizer.decode(inputs[0])


class ofdm_mapper(Block):
    """One slot's bits to its QAM symbols, pilots in."""

    def __init__(self, grid: ResourceGrid) -> None:
        super().__init__([ports.bits(grid)], [ports.slot(grid.numerology)])
        self.grid = grid

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        outputs[0][:] = self.grid.map(inputs[0]).reshape(outputs[0].shape)
