"""The places in which a cell's people walk."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from xrpose.channel import hall, traced_routes
from xrpose.channel.routes import Route
from xrpose.errors import InputError, require_one_of
from xrpose.formats.files import StrPath
from xrpose.phy.numerology import MAX_ANTENNAS

MUNICH = Path(__file__).parents[1] / "models" / "munich-routes.npz"
_MARGIN = 1.0  # Metres around the routes, since people walk beside them.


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
        """Load "hall", "munich", or a file from `xrpose-train trace --route`."""
        require_one_of("antennas", antennas, range(1, MAX_ANTENNAS + 1))
        if name == "hall":
            return cls(
                tuple(hall.STATION.tolist()),
                _rectangle(np.array([np.zeros(3), hall.SIZE])),
                hall.CARRIER,
                antennas,
                hall.HEADSET_DBM,
                hall.STATION_DBM,
                hall.Hall(antennas).route,
            )
        path = MUNICH if name == "munich" else Path(name)
        if not path.exists():
            raise InputError(f"a place must be hall, munich or a file, and there is no {name}")
        traced = traced_routes.TracedRoutes.load(path, antennas)
        return cls(
            tuple(traced.station.astype(float).tolist()),
            _rectangle(
                np.vstack([traced.points - _MARGIN, traced.points + _MARGIN, traced.station])
            ),
            float(traced.carrier),
            antennas,
            traced_routes.HEADSET_DBM,
            traced_routes.STATION_DBM,
            traced.route,
        )


def _rectangle(points: np.ndarray) -> np.ndarray:
    (left, near), (right, far) = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
    return np.array([[left, near], [right, near], [right, far], [left, far]], float)
