"""The block that stands for the air between two radios."""

from collections.abc import Iterator

import numpy as np

from gnuradio.xrpose.paper.channel import NoiseSetting
from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import Converter, Piece
from xrpose.channel.bank import ChannelBank
from xrpose.channel.medium import Medium
from xrpose.channel.noise import reference_grid
from xrpose.channel.time_division import TimeDivision
from xrpose.clock import FRAME_RATE
from xrpose.formats.files import StrPath
from xrpose.phy.grid import ResourceGrid


class multipath_channel(NoiseSetting, Converter):
    """Samples to each antenna's samples, through ray-traced taps and a real radio's impairments.

    A sample tagged `user` and `frame` begins a burst, which gets that user's channel at that time.
    Without tags the stream has one channel, which evolves continuously.

    Args:
        ebno: gives the noise that the paper's 2P 4-QAM slot has at this Eb/N0, whatever `grid` is.
        antennas, channels, snr, normalize: as for `ray_traced_channel`.
        hold: seconds for which a user keeps a channel; 0 draws a new one for every burst.
        offset_spread: each user's carrier is off by up to so many Hz more, either way.
        carrier_offset, clock_ppm, phase_noise, dc, int16: see `xrpose.Medium` and its `add`.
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
        snr: float | None = None,
        normalize: str = "paths",
    ) -> None:
        bank, numerology = ChannelBank.load(channels, antennas), grid.numerology
        medium = Medium(bank, normalize, seed, numerology, dc, int16)
        self._air = TimeDivision(
            medium, hold, seed, carrier_offset, offset_spread, clock_ppm, phase_noise
        )
        super().__init__(
            [ports.SAMPLES], [ports.SAMPLES] * bank.antennas, most=8 * numerology.burst_length
        )
        self.grid, self.antennas = grid, bank.antennas
        self._time_slot = numerology.burst_length / numerology.sample_rate
        self.start_noise(reference_grid(numerology), ebno, snr)

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        [x] = inputs
        bursts = tags.burst_starts(self, len(x))
        ends = [at for at, _, _ in bursts] + [len(x)]
        if ends[0]:
            yield Piece(self._air(x[: ends[0]], self._snr_db))
        for (at, user, frame), end in zip(bursts, ends[1:], strict=True):
            self._air.start_burst(user, frame / FRAME_RATE + user * self._time_slot)
            yield Piece(self._air(x[at:end], self._snr_db), {"user": [user], "frame": [frame]})
