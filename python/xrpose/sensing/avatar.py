"""One avatar from whatever is known: the suit's pose, the recognised gesture, and the grasps."""

import math
from typing import NamedTuple

import numpy as np

from xrpose.body import hands, mannequin, skeleton
from xrpose.body.hands import GRASPS
from xrpose.body.resample import blend
from xrpose.body.skeleton import FRAME_RATE, POSE_SIZE
from xrpose.sensing.beams.gestures import GESTURES, perform

STREAMS = ("pose", "gesture", "left", "right")
# For how many seconds each stream's last item counts.
_FRESH = {"pose": 0.25, "gesture": 1.0, "left": 0.5, "right": 0.5}
# The suit takes over within three frames, and lets go over a third of a second.
_TAKE_OVER, _LET_GO = 0.34, 0.05
_LOOP_SECONDS = 20  # A whole number of strokes and of breaths.


class State(NamedTuple):
    """What drives the avatar. `suit` is its share of the body; the others are indices."""

    suit: float
    gesture: int
    confidence: float
    left: int
    right: int

    def in_words(self) -> dict[str, str]:
        return {
            "body": "suit" if self.suit > 0.5 else "gesture",
            "gesture": list(GESTURES)[int(self.gesture)],
            "confidence": f"{self.confidence:.2f}",
            "left": GRASPS[int(self.left)],
            "right": GRASPS[int(self.right)],
        }


class _Choice:
    """A steady decision from noisy probabilities, with weights that glide to it."""

    def __init__(self, count: int, evidence_seconds: float, glide_seconds: float) -> None:
        self.index, self._idle = 0, np.eye(count)[0]
        self.belief, self.weights = np.full(count, 1 / count), self._idle.copy()
        self._rates = [
            -math.expm1(-1 / (FRAME_RATE * x)) for x in (evidence_seconds, glide_seconds)
        ]

    def step(self, probabilities: np.ndarray | None) -> None:
        seen = self._idle if probabilities is None else probabilities
        self.belief += self._rates[0] * (seen - self.belief)
        if self.belief[leader := int(self.belief.argmax())] > self.belief[self.index] + 0.15:
            self.index = leader
        self.weights *= 1 - self._rates[1]
        self.weights[self.index] += self._rates[1]


class Avatar:
    """Told each stream's items by `update`, it gives one frame for each call of `step`."""

    def __init__(self) -> None:
        time = np.arange(_LOOP_SECONDS * FRAME_RATE) / FRAME_RATE
        self._loops = np.stack([mannequin.grounded(perform(name, time)) for name in GESTURES], 1)
        self._gesture = _Choice(len(GESTURES), 0.3, 0.12)
        self._grasps = {side: _Choice(len(GRASPS), 0.06, 0.06) for side in STREAMS[2:]}
        self._latest: dict[str, tuple[int, np.ndarray]] = {}
        self._frame, self._suit = 0, 0.0

    def update(self, stream: str, item: np.ndarray) -> None:
        """A pose [75], gesture probabilities [8] or a hand's grasp probabilities [3]."""
        if np.isfinite(item).all():
            self._latest[stream] = self._frame, item

    def step(self) -> tuple[np.ndarray, np.ndarray, State]:
        """The next pose [75] and hands [10]."""
        self._gesture.step(self._fresh("gesture"))
        for side, grasp in self._grasps.items():
            grasp.step(self._fresh(side))
        change = -_LET_GO if self._fresh("pose") is None else _TAKE_OVER if self._frame else 1
        self._suit = min(max(self._suit + change, 0), 1)
        curls = np.concatenate([grasp.weights @ hands.CURLS for grasp in self._grasps.values()])
        pose = self._body()
        if self._latest.keys() & self._grasps.keys():
            pose = hands.with_hands(pose, curls)
        self._frame += 1
        choice, (left, right) = self._gesture, (grasp.index for grasp in self._grasps.values())
        confidence = choice.belief[choice.index] * (self._fresh("gesture") is not None)
        return pose, curls, State(self._suit, choice.index, confidence, left, right)

    def _fresh(self, stream: str) -> np.ndarray | None:
        frame, item = self._latest.get(stream, (-math.inf, None))
        return item if self._frame - frame <= _FRESH[stream] * FRAME_RATE else None

    def _body(self) -> np.ndarray:
        worn = self._latest.get("pose", (0, np.zeros(POSE_SIZE)))[1]
        if self._suit == 1:
            return worn
        posed = (self._gesture.weights @ self._loops[self._frame % len(self._loops)])[None]
        if "pose" not in self._latest:
            return np.asarray(posed[0])
        # It stays where the suit left it, and faces the same way.
        x, _, z = skeleton.to_matrices(worn[:3])[:, 2]
        posed = skeleton.turned(posed, skeleton.to_matrices(np.array([0, math.atan2(x, z), 0])))
        posed[:, 72:] += worn[72:] * (1, 0, 1)
        return np.asarray(blend(posed, worn[None], np.array([self._suit]))[0])
