"""The block that stands for the air between two radios."""

from collections.abc import Iterator

import numpy as np

from gnuradio.xrpose.paper.channel import NoiseSetting
from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import Converter, Piece
from xrpose.channel.bank import ChannelBank
from xrpose.channel.medium import Impairments, SampleChannel
from xrpose.clock import FRAME_RATE
from xrpose.formats.files import StrPath
from xrpose.phy.grid import ResourceGrid
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY


class multipath_channel(NoiseSetting, Converter):
    """Samples to each antenna's samples, through ray-traced taps and a real radio's impairments.

    A sample tagged `user` and `frame` begins a burst, which gets that user's channel at that time.
    Without tags the stream has one channel, which evolves continuously.

    Args:
        ebno, antennas, channels: as for `ray_traced_channel`.
        hold: seconds for which a user keeps a channel; 0 draws a new one for every burst.
        carrier_offset ... int16: see `xrpose.channel.medium.Impairments`.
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
        super().__init__(
            [ports.SAMPLES],
            [ports.SAMPLES] * bank.antennas,
            most=8 * DEFAULT_NUMEROLOGY.burst_length,
        )
        self.grid, self.antennas = grid, bank.antennas
        self.set_ebno(ebno)

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        [x] = inputs
        bursts = tags.burst_starts(self, len(x))
        ends = [at for at, _, _ in bursts] + [len(x)]
        if ends[0]:
            yield Piece(self._channel(x[: ends[0]], self._noise_var))
        for (at, user, frame), end in zip(bursts, ends[1:], strict=True):
            self._channel.start_burst(
                user,
                frame / FRAME_RATE
                + user * DEFAULT_NUMEROLOGY.burst_length / DEFAULT_NUMEROLOGY.sample_rate,
            )
            yield Piece(
                self._channel(x[at:end], self._noise_var), {"user": [user], "frame": [frame]}
            )
