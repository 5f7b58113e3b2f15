"""The block that stands for the air."""

import math

import numpy as np
from threadpoolctl import threadpool_limits

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import Block
from xrpose.formats.files import StrPath
from xrpose.link.bank import ChannelBank
from xrpose.link.channel import Channel, check_ebno
from xrpose.link.grid import SLOT_SHAPE, ResourceGrid

# Slots a step: more would leave the CPU's cache.
_BATCH = 4


class ray_traced_channel(Block):
    """A slot to what each antenna receives, and on an optional second output the true channel.

    Args:
        ebno: Eb/N0 per antenna, dB.
        antennas: the first so many of the bank's; None for all.
        channels: a channel bank's file; by default the shipped one.
    """

    def __init__(
        self,
        grid: ResourceGrid,
        ebno: float = 5.0,
        antennas: int | None = 16,
        channels: StrPath | None = None,
        seed: int = 0,
    ) -> None:
        bank = ChannelBank.load(channels, antennas)
        super().__init__([ports.slot()], [ports.slot(bank.antennas)] * 2, optional_outputs=1)
        self.grid, self.antennas, self._channel = grid, bank.antennas, Channel(bank, seed)
        self.set_ebno(ebno)

    def set_ebno(self, ebno: float) -> None:
        """Takes effect on the next slots, also while the flowgraph runs."""
        self._noise_var = self.grid.noise_var(check_ebno(ebno))

    def start(self) -> bool:
        # BLAS's own threads would spin on the cores that the other blocks need.
        self._one_thread = threadpool_limits(1, "blas")
        return True

    def finish(self) -> None:
        self._one_thread.restore_original_limits()

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        slots, noise_var = inputs[0].reshape(-1, *SLOT_SHAPE), self._noise_var
        for start in range(0, len(slots), _BATCH):
            results = self._channel(slots[start : start + _BATCH], noise_var)
            for output, result in zip(outputs, results, strict=False):
                output[start : start + _BATCH] = result.reshape(len(result), -1)
        count = len(slots)
        tags.write(self, noise_var=[noise_var] * count, snr=[-10 * math.log10(noise_var)] * count)
