"""The block that stands for the air between two radios."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gnuradio.xrpose.paper.channel import NoiseSetting
from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import Converter, Piece
from xrpose.channel.bank import ChannelBank
from xrpose.channel.collisions import CollidingUsers, Collision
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
        interferers: each such as "tone:300e3:+20"; see `Interferer.parse`.
        collide, overlap, power_spread: every `collide` bursts overlap, as a `Collision`. Their tags
            are then on the first samples of the group.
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
        interferers: Sequence[str] | str = (),
        collide: int = 1,
        overlap: float | None = None,
        power_spread: float = 0.0,
    ) -> None:
        bank, numerology = ChannelBank.load(channels, antennas), grid.numerology
        medium = Medium(bank, normalize, seed, numerology, dc, int16)
        for interferer in [interferers] if isinstance(interferers, str) else interferers:
            medium.add_interferer(interferer)
        collision = Collision(collide, overlap, power_spread)
        users: dict[str, Any] = {
            "hold": hold,
            "seed": seed,
            "carrier_offset": carrier_offset,
            "offset_spread": offset_spread,
            "clock_ppm": clock_ppm,
            "phase_noise": phase_noise,
        }
        self._air = (
            CollidingUsers(medium, collision, **users)
            if collide > 1
            else TimeDivision(medium, **users)
        )
        self._begun: list[tuple[int, int]] = []  # The bursts of which nothing has come out yet.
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
            yield from self._pass(x[: ends[0]])
        for (at, user, frame), end in zip(bursts, ends[1:], strict=True):
            self._air.start_burst(user, frame / FRAME_RATE + user * self._time_slot)
            self._begun.append((user, frame))
            yield from self._pass(x[at:end])

    def _pass(self, x: np.ndarray) -> Iterator[Piece]:
        if (y := self._air(x, self._snr_db)).size:
            begun, self._begun = self._begun, []
            yield Piece(y, dict(zip(("user", "frame"), zip(*begun, strict=True), strict=False)))
