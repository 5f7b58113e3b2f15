"""Users whose bursts overlap: when each begins, how strong it is, and a stream made to do so."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from xrpose.channel import interpolation
from xrpose.channel.medium import Medium
from xrpose.channel.time_division import TimeDivision
from xrpose.errors import InputError, require_one_of, require_within
from xrpose.phy.numerology import MAX_ANTENNAS, Numerology

CLOCK_SPREAD = 20.0  # Each colliding user's clock is off by up to so many ppm.
# Samples before a group's first burst, into which the resampling for its clock reaches.
_LEAD = interpolation.REACH + 1


@dataclass(frozen=True)
class Collision:
    """A group of separate transmitters that send at about the same time. One alone meets nobody.

    Attributes:
        overlap: the share of a burst that the first and the last to begin have in common. None
            draws it from 0 to 1 for each frame. The others begin at random between those two.
        power_spread: dB by which the last user is stronger than the first, in equal steps.
    """

    users: int = 1
    overlap: float | None = None
    power_spread: float = 0.0

    def __post_init__(self) -> None:
        require_one_of("colliding users", self.users, range(1, MAX_ANTENNAS + 1))
        require_within("the overlap", self.overlap or 0, 0, 1)
        require_within("the power spread", self.power_spread, 0, 100)
        if self.users == 1 and (self.overlap is not None or self.power_spread):
            raise InputError("an overlap or a power spread needs two or more users that collide")

    @property
    def levels_db(self) -> np.ndarray:
        return np.linspace(0, self.power_spread, self.users)

    def delays(self, rng: np.random.Generator, numerology: Numerology) -> np.ndarray:
        """Of each user's burst in one frame, in samples. All end within two time slots."""
        apart = rng.random() if self.overlap is None else 1 - self.overlap
        shares = rng.permutation(np.r_[0, 1, rng.random(self.users)][: self.users])
        return np.asarray(_LEAD + shares * apart * numerology.occupied_length)


class CollidingUsers(TimeDivision):
    """Makes every `collision.users` bursts of a stream overlap, from where the first began.

    The output waits until the last of them has been sent. `settings` are those of `TimeDivision`.
    """

    def __init__(self, medium: Medium, collision: Collision, **settings: Any) -> None:
        super().__init__(medium, clock_spread=CLOCK_SPREAD, **settings)
        self._collision, self._group = collision, list[int]()
        self._starts = np.empty(0)
        self._at = self._left = 0  # The sender's next sample, and how many its burst has yet.

    def start_burst(self, user: int, time: float) -> None:
        collision, numerology = self._collision, self._medium.numerology
        if user in self._group:
            raise InputError(f"{collision.users} users cannot collide unless they take turns")
        if not self._group:
            self._starts = self._position + collision.delays(self._rng, numerology)
        super().start_burst(user, time)
        self._sender.level_db = collision.levels_db[user % collision.users]
        self._at = int(np.ceil(self._starts[len(self._group)] * self._sender.rate))
        self._left = numerology.burst_length
        self._group.append(user)

    def __call__(self, x: np.ndarray, snr_db: float | None = None) -> np.ndarray:
        if x[self._left :].any():
            raise InputError("colliding users need bursts of the grid's length, with user tags")
        if len(burst := x[: self._left]):
            self._sender.send(burst, self._at)
            self._at, self._left = self._at + len(burst), self._left - len(burst)
        self._position += len(x)
        if len(self._group) == self._collision.users and not self._left:
            self._group.clear()
        return self._medium.receive(0 if self._group else self._position - self._medium.now, snr_db)
