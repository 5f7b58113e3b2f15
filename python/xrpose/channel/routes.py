"""A closed route through a place, and the paths that reach its points."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

SPEED_OF_LIGHT = 299_792_458.0


@dataclass(frozen=True)
class Rays:
    """The paths between the station and an isotropic antenna at `point`, in metres with Z up.

    Attributes:
        gain: complex [antennas, paths], received over sent amplitude, with the carrier's phase.
        length: [paths], which gives the delay.
        source: [paths, 3], the centre of each arriving wave: the station, its mirror image or a
            scatterer. Near `point`, a path's length changes as the distance from there does.
    """

    point: np.ndarray
    gain: np.ndarray
    length: np.ndarray
    source: np.ndarray


@dataclass(frozen=True)
class Route:
    """A loop of `points` [n, 3], and for each point's index the rays at it or close beside it."""

    points: np.ndarray
    rays: Callable[[int], Rays]


def along(waypoints: np.ndarray, spacing: float) -> np.ndarray:
    """Points at equal steps of at most `spacing` along a line, with both of its ends."""
    walked = np.r_[0, np.linalg.norm(np.diff(waypoints, axis=0), axis=1).cumsum()]
    steps = np.linspace(0, walked[-1], int(np.ceil(walked[-1] / spacing)) + 1)
    return np.stack([np.interp(steps, walked, axis) for axis in waypoints.T], axis=1)
