"""The block that stands for the air on the resource grid."""

import math

import numpy as np

from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import Block
from xrpose.channel.bank import ChannelBank
from xrpose.channel.frequency_domain import Channel, check_ebno
from xrpose.formats.files import StrPath
from xrpose.phy.grid import ResourceGrid


class NoiseSetting:
    grid: ResourceGrid

    def set_ebno(self, ebno: float) -> None:
        """Takes effect on the next items, also while the flowgraph runs."""
        self._noise_var = self.grid.noise_var(check_ebno(ebno))


class ray_traced_channel(NoiseSetting, Block):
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
        super().__init__(
            [ports.slot(grid.numerology)],
            [ports.slot(grid.numerology, bank.antennas)] * 2,
            optional_outputs=1,
        )
        self.grid, self.antennas, self._channel = grid, bank.antennas, Channel(bank, seed)
        self.set_ebno(ebno)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        slots, noise_var = inputs[0].reshape(-1, *self.grid.numerology.slot_shape), self._noise_var
        count = len(slots)
        self._channel.fill(
            slots,
            noise_var,
            *(o.reshape(count, -1, *self.grid.numerology.slot_shape) for o in outputs),
        )
        tags.write(self, noise_var=[noise_var] * count, snr=[-10 * math.log10(noise_var)] * count)
