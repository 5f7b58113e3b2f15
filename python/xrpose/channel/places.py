"""The places in which a cell's people walk."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from xrpose.channel import hall
from xrpose.channel.routes import Route
from xrpose.errors import require_one_of
from xrpose.formats.files import StrPath
from xrpose.phy.numerology import MAX_ANTENNAS


@dataclass(frozen=True)
class Place:
    """A station and the routes around it, in metres with Z up.

    Attributes:
        station: x, y, z.
        outline: [4, 2], the corners of the floor, or of a rectangle around station and routes.
        carrier: Hz.
        headset_dbm, station_dbm: the full transmit powers that suit the place.
        route: gives a person's route from their number and a random generator.
    """

    station: tuple[float, ...]
    outline: np.ndarray
    carrier: float
    antennas: int
    headset_dbm: float
    station_dbm: float
    route: Callable[[int, np.random.Generator], Route]

    @classmethod
    def load(cls, name: StrPath = "hall", antennas: int = 4) -> Place:
        """ "hall", "munich", or a file from `xrpose-train trace --route`."""
        require_one_of("antennas", antennas, range(1, MAX_ANTENNAS + 1))
        require_one_of("place", name, ["hall"])
        return cls(
            tuple(hall.STATION.tolist()),
            _rectangle(np.array([np.zeros(3), hall.SIZE])),
            hall.CARRIER,
            antennas,
            hall.HEADSET_DBM,
            hall.STATION_DBM,
            hall.Hall(antennas).route,
        )


def _rectangle(points: np.ndarray) -> np.ndarray:
    (left, near), (right, far) = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
    return np.array([[left, near], [right, near], [right, far], [left, far]], float)
