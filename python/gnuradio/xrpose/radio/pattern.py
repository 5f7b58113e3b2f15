"""Blocks for measuring uncoded BER over a real link."""

import numpy as np

from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import Block
from xrpose.phy.grid import ResourceGrid
from xrpose.phy.pattern import PatternCounter
from xrpose.phy.scrambler import scrambling_bits


class pattern_source(Block):
    """The same known bits for every slot, for ever."""

    def __init__(self, grid: ResourceGrid) -> None:
        super().__init__([], [ports.bits(grid)])
        self._pattern = scrambling_bits(grid.num_bits)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        outputs[0][:] = self._pattern


class pattern_meter(Block):
    """Counts the errors in those slots' LLRs that are the pattern, by their `snr` tag.

    Args:
        verbose: print BER against SNR when the flowgraph ends.
    """

    def __init__(self, grid: ResourceGrid, verbose: bool = False) -> None:
        super().__init__([ports.llr(grid)], [])
        self.counter, self._verbose = PatternCounter(grid.num_bits), verbose
        self._snr = tags.Follower("snr", 0.0)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        self.counter.count(inputs[0], self._snr.read(self, len(inputs[0])))

    def finish(self) -> None:
        for row in self.counter.rows() if self._verbose else ():
            print("SNR {snr_db:3} dB: BER {ber:.2g} in {bursts} bursts".format(**row))
