"""Where the root goes: its height from standing on the floor, its travel from the planted foot."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from xrpose.body import mannequin, skeleton
from xrpose.body.skeleton import FRAME_RATE, JOINT

FEET = [JOINT[f"{side}_{part}"] for part in ("ankle", "foot") for side in ("left", "right")]
# A model's cues: velocity in m/s, the chance that each of FEET is planted, and metres off the floor.
VELOCITY, PLANTED, CLEARANCE = slice(0, 3), slice(3, 7), 7
_LEAST_FLIGHT = 0.025  # Metres. Motion capture's floors are that uneven.
_FEET = skeleton.Points(np.array(FEET), np.zeros((len(FEET), 3)))


class RootTracker:
    """One person's place so far."""

    def __init__(self) -> None:
        self.place, self.feet = np.zeros(3), np.full((len(FEET), 3), np.nan)

    @staticmethod
    def follow(
        trackers: Sequence[RootTracker], rotations: np.ndarray, cues: np.ndarray
    ) -> np.ndarray:
        """Translations [people, n, 3] for rotations [people, n, 24, 3, 3] and cues [people, n, 8]."""
        feet = _FEET.at(rotations)
        before = np.concatenate([[[tracker.feet] for tracker in trackers], feet[:, :-1]], axis=1)
        moved = np.where(np.isnan(before), 0, feet - before)
        weights = cues[..., None, PLANTED] ** 4 + 1e-9
        by_feet = -(weights @ moved)[..., 0, :] / weights.sum(axis=3)
        # With no foot down, as in a run or a jump, the model's own velocity takes over.
        trust = (2.5 * cues[..., PLANTED].max(axis=2, keepdims=True) - 1).clip(0, 1)
        places = (trust * by_feet + (1 - trust) / FRAME_RATE * cues[..., VELOCITY]).cumsum(axis=1)
        places += [[tracker.place] for tracker in trackers]
        flight = (1 - trust[..., 0]) * np.maximum(cues[..., CLEARANCE] - _LEAST_FLIGHT, 0)
        places[..., 1] = flight - mannequin.lowest(rotations)
        for tracker, place, points in zip(trackers, places[:, -1], feet[:, -1], strict=True):
            tracker.place, tracker.feet = place, points
        return places
