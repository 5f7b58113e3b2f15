"""Keeps each user's frames on their timeline, by standing in for those that never arrived."""

import numpy as np

from xrpose.air.packet import FRAME_NUMBERS
from xrpose.body.skeleton import FRAME_RATE, nearest_rotations
from xrpose.imu import frame

# A longer jump, or one backwards, is a transmitter that started again, and is not filled.
LONGEST_GAP = 10 * 60 * FRAME_RATE
LONGEST_BLEND = FRAME_RATE // 4


class Timeline:
    """Attributes: `lost`, how many frames it has made up."""

    def __init__(self) -> None:
        self.lost = 0
        self._latest: dict[int, tuple[int, np.ndarray]] = {}

    def before(self, user: int, number: int, received: np.ndarray) -> np.ndarray | None:
        """Note a frame [204], and give those [gap, 204] missing before it; None for a repeat.

        A gap shows only when it ends, so blending across it adds no delay.
        """
        earlier, last = self._latest.get(user, (number - 1, received))
        if number == earlier:
            return None
        self._latest[user] = number, received
        gap = (number - earlier - 1) % FRAME_NUMBERS
        gap = gap if gap <= LONGEST_GAP else 0
        self.lost += gap
        if 0 < gap <= LONGEST_BLEND:
            return _blend(last, received, np.arange(1, gap + 1)[:, None] / (gap + 1))
        return np.broadcast_to(last, (gap, frame.FRAME_SIZE)) if gap else _NO_FRAMES


_NO_FRAMES = np.empty((0, frame.FRAME_SIZE), np.float32)


def _blend(first: np.ndarray, last: np.ndarray, shares: np.ndarray) -> np.ndarray:
    mixed = first + shares * (last - first)
    orientations, accelerations = frame.split(mixed)
    blended = frame.join(nearest_rotations(orientations), accelerations)
    return np.where(np.isnan(mixed), first, blended)
