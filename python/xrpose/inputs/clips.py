"""A few clips, dealt out to many people who must go on moving for any length of time."""

from collections.abc import Sequence

import numpy as np

from xrpose.body.track import CHUNK_FRAMES, Track
from xrpose.imu.frame import FRAME_SIZE, ORIENTATION_VALUES
from xrpose.inputs.reader import Motion

Clip = Track | np.ndarray
"""IMU frames [n, 204]."""


def clip_of(motion: Motion) -> Track:
    starts = range(0, len(motion), CHUNK_FRAMES)
    return Track((motion.imus(x, min(x + CHUNK_FRAMES, len(motion))) for x in starts), FRAME_SIZE)


class Performance:
    """Gives a clip's IMU frame for any frame number, from `offset`, a share of its length, on.

    A clip whose end leads into its start repeats. Any other plays forwards and backwards in turn,
    which needs no new readings, since reversing time leaves accelerations as they are.
    """

    def __init__(self, clip: Clip, offset: float = 0) -> None:
        self._clip, self._first = clip, int(offset * len(clip))
        self._period = len(clip) if _closes(clip) else 2 * (len(clip) - 1)

    def __call__(self, frame: int) -> np.ndarray:
        at = (self._first + frame) % self._period
        at = at if at < len(self._clip) else self._period - at
        return np.asarray(self._clip[at : at + 1][0])


def deal(clips: Sequence[Clip], people: int) -> list[Performance]:
    """The clips in turn. People who share one start evenly apart in it."""
    performances = []
    for person in range(people):
        turn, clip = divmod(person, len(clips))
        sharing = len(range(clip, people, len(clips)))
        performances.append(Performance(clips[clip], turn / sharing))
    return performances


def _closes(clip: Clip) -> bool:
    """Whether the step from its end to its start is much like the steps on either side."""
    if len(clip) < 3:
        return True
    seam = np.vstack([clip[-2:], clip[:2]])[:, :ORIENTATION_VALUES]
    before, across, after = abs(np.diff(np.nan_to_num(seam), axis=0)).max(axis=1)
    return bool(across <= 2 * max(before, after) + 0.01)
