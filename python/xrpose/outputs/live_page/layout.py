"""Where people stand on the live page, and from where a camera sees them all.

Suits do not know where they are in a room, so each person has a place of their own. The rows are
tiered, so that nobody hides anybody.
"""

import itertools
import math

import numpy as np

FIELD_OF_VIEW = math.radians(12)
_PITCH = math.radians(17)
BODY_WIDTH = 1.5
NAME_HEIGHT = 2.15
# One place, in metres: the gap to its neighbours, and its reach from the floor's centre.
_GAP, _BELOW, _ABOVE, _DEPTH = 0.4, 0.3, 2.4, 0.7
_UPWARDS = np.array([0, math.cos(_PITCH), -math.sin(_PITCH)])
_ROW_HEIGHT = 2.9


def arrange(count: int, bodies: int, aspect: float) -> np.ndarray:
    """The positions [count, 3] that best fill a window of `aspect`, with `bodies` per person."""
    width, height = bodies * BODY_WIDTH + _GAP, _ROW_HEIGHT
    rows = min(
        range(1, count + 1), key=lambda n: max(n * height, math.ceil(count / n) * width / aspect)
    )
    columns = math.ceil(count / rows)
    row, column = np.divmod(np.arange(count), columns)
    across = (column - (columns - 1) / 2) * width
    return np.outer(across, (1, 0, 0)) + np.outer(((rows - 1) / 2 - row) * height, _UPWARDS)


def corners(positions: np.ndarray, bodies: int) -> np.ndarray:
    """The corners [n, 3] of the room that each of `positions` needs."""
    half = (bodies * BODY_WIDTH + _GAP) / 2
    box = list(itertools.product((-half, half), (-_BELOW, _ABOVE), (-_DEPTH, _DEPTH)))
    return np.reshape(positions[:, None] + np.array(box), (-1, 3))


def towards_camera(pitch: float) -> np.ndarray:
    return np.array([0, math.sin(pitch), math.cos(pitch)])


TOWARDS_CAMERA = towards_camera(_PITCH)


def frame(
    points: np.ndarray, aspect: float, field_of_view: float = FIELD_OF_VIEW, pitch: float = _PITCH
) -> tuple[np.ndarray, float]:
    """What to look at, and from how far, to see all `points` from the front."""
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    axes = (1, 0, 0), towards_camera(pitch + math.pi / 2), towards_camera(pitch)
    right, up, nearer = np.array(axes) @ (points - centre).T
    reach = np.maximum(abs(right) / aspect, abs(up)) / math.tan(field_of_view / 2)
    return centre, float((reach + nearer).max())
