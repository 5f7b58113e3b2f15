"""Users who take turns in one stream of samples, each with a transmitter of their own."""

import math
from dataclasses import dataclass

import numpy as np

from xrpose.channel.medium import Medium, Transmitter
from xrpose.errors import require_within


@dataclass
class _User:
    transmitter: Transmitter
    channel: int
    drawn: float  # Seconds.


class TimeDivision:
    """Puts one stream on a medium, and gives what arrives. It is user 0's until a burst starts.

    Args:
        hold: for how many seconds a user keeps a channel, which evolves all the while, before the
            next burst draws another. With 0 every burst has a new one, as in the paper.
        carrier_offset, clock_ppm, phase_noise: of every user, as for `Medium.add`.
        offset_spread: each user's carrier is off by up to so many Hz more, either way.
        clock_spread: the same for its clock, in ppm.
    """

    def __init__(
        self,
        medium: Medium,
        hold: float = math.inf,
        seed: int = 0,
        carrier_offset: float = 0.0,
        offset_spread: float = 0.0,
        clock_ppm: float = 0.0,
        phase_noise: float = 0.0,
        clock_spread: float = 0.0,
    ) -> None:
        require_within("carrier_offset", carrier_offset, -1e6, 1e6)
        require_within("offset_spread", offset_spread, 0, 1e6)
        self._medium, self._hold, self._rng = medium, hold, np.random.default_rng(seed)
        self._offsets = carrier_offset - offset_spread, carrier_offset + offset_spread
        self._clock_ppm, self._clock_spread = clock_ppm, clock_spread
        self._phase_noise = phase_noise
        self._users: dict[int, _User] = {}
        self._position = 0
        self._choose_sender(0, 0.0)

    def start_burst(self, user: int, time: float) -> None:
        """The next samples are `user`'s, sent at `time` seconds."""
        self._choose_sender(user, time)

    def __call__(self, x: np.ndarray, snr_db: float | None = None) -> np.ndarray:
        """Samples to [antennas, as many], or about as many if the clocks differ."""
        self._sender.send(x, at=self._position)
        self._position += len(x)
        return self._medium.receive(max(self._sender.settled - self._medium.now, 0), snr_db)

    def _choose_sender(self, user: int, time: float) -> None:
        if (own := self._users.get(user)) is None:
            channel, offset = self._draw(), self._rng.uniform(*self._offsets)
            spread = self._clock_spread
            ppm = self._clock_ppm + (spread and self._rng.uniform(-spread, spread))
            transmitter = self._medium.add(
                channel, carrier_offset=offset, clock_ppm=ppm, phase_noise=self._phase_noise
            )
            own = self._users[user] = _User(transmitter, channel, time)
        elif time - own.drawn >= self._hold:
            own.channel, own.drawn = self._draw(), time
        own.transmitter.set_channel(own.channel, age=time - own.drawn)
        self._sender = own.transmitter

    def _draw(self) -> int:
        return int(self._rng.integers(len(self._medium.bank)))
