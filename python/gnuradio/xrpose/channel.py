"""The blocks that stand for the air."""

import math
from collections.abc import Iterator

import numpy as np

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import Block, Converter, Piece
from xrpose.air.channel import Impairments, SampleChannel
from xrpose.air.waveform import BURST, SAMPLE_RATE
from xrpose.body.skeleton import FRAME_RATE
from xrpose.formats.files import StrPath
from xrpose.link.bank import ChannelBank
from xrpose.link.channel import Channel, check_ebno
from xrpose.link.grid import SLOT_SHAPE, ResourceGrid


class _Noisy:
    grid: ResourceGrid

    def set_ebno(self, ebno: float) -> None:
        """Takes effect on the next items, also while the flowgraph runs."""
        self._noise_var = self.grid.noise_var(check_ebno(ebno))


class ray_traced_channel(_Noisy, Block):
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

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        slots, noise_var = inputs[0].reshape(-1, *SLOT_SHAPE), self._noise_var
        count = len(slots)
        self._channel.fill(slots, noise_var, *(o.reshape(count, -1, *SLOT_SHAPE) for o in outputs))
        tags.write(self, noise_var=[noise_var] * count, snr=[-10 * math.log10(noise_var)] * count)


class multipath_channel(_Noisy, Converter):
    """Samples to each antenna's samples, through ray-traced taps and a real radio's impairments.

    A sample tagged `user` and `frame` begins a burst, which gets that user's channel at that time.
    Without tags the stream has one channel, which evolves continuously.

    Args:
        ebno, antennas, channels: as for `ray_traced_channel`.
        hold: seconds for which a user keeps a channel; 0 draws a new one for every burst.
        carrier_offset ... int16: see `xrpose.air.channel.Impairments`.
    """

    def __init__(
        self,
        grid: ResourceGrid,
        ebno: float = 5.0,
        antennas: int | None = 16,
        channels: StrPath | None = None,
        seed: int = 0,
        hold: float = 1.0,
        carrier_offset: float = 0.0,
        offset_spread: float = 0.0,
        clock_ppm: float = 0.0,
        phase_noise: float = 0.0,
        dc: float = 0.0,
        int16: bool = False,
    ) -> None:
        bank = ChannelBank.load(channels, antennas)
        impairments = Impairments(carrier_offset, offset_spread, clock_ppm, phase_noise, dc, int16)
        self._channel = SampleChannel(bank, impairments, hold, seed)
        super().__init__([ports.SAMPLES], [ports.SAMPLES] * bank.antennas, most=8 * BURST)
        self.grid, self.antennas = grid, bank.antennas
        self.set_ebno(ebno)

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        [x] = inputs
        bursts = tags.burst_starts(self, len(x))
        ends = [at for at, _, _ in bursts] + [len(x)]
        if ends[0]:
            yield Piece(self._channel(x[: ends[0]], self._noise_var))
        for (at, user, frame), end in zip(bursts, ends[1:], strict=True):
            self._channel.start_burst(user, frame / FRAME_RATE + user * BURST / SAMPLE_RATE)
            yield Piece(
                self._channel(x[at:end], self._noise_var), {"user": [user], "frame": [frame]}
            )
