"""One avatar from whatever is known: the suit's pose, the recognised gesture, and the grasps."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from xrpose.body import hands, mannequin, skeleton
from xrpose.body.hands import GRASPS
from xrpose.body.resample import blend
from xrpose.body.skeleton import POSE_SIZE
from xrpose.clock import FRAME_RATE
from xrpose.sensing.beams.gestures import GESTURES, perform

STREAMS = ("pose", "gesture", "left", "right")
UNMEASURED = "none"
# For how many seconds a stream's last item counts, if the stream falls silent.
_TIMEOUT_SECONDS = {"pose": 2 / FRAME_RATE, "gesture": 1.0, "left": 0.5, "right": 0.5}
# The suit's last pose is held for so many frames, so that a short gap does not move the body.
_HOLD_FRAMES = 15
# The suit takes over from a gesture within three frames, and lets go over a third of a second.
_FADE_IN, _FADE_OUT = 0.34, 0.05
_HYSTERESIS = 0.15  # The lead in probability that another class needs to take over.
_CURLS = np.vstack([hands.CURLS, hands.CURLS[GRASPS.index("rest")]])
_LOOP_SECONDS = 20  # A whole number of strokes and of breaths.


class State(NamedTuple):
    """What drives the avatar. Whatever nothing measured is NaN.

    Attributes:
        suit: its share of the body; the gesture has the rest.
        gesture, left, right: indices in GESTURES and GRASPS.
    """

    suit: float = math.nan
    gesture: float = math.nan
    confidence: float = math.nan
    left: float = math.nan
    right: float = math.nan

    def in_words(self) -> dict[str, str]:
        def word(names: Iterable[str], index: float) -> str:
            return UNMEASURED if math.isnan(index) else list(names)[round(index)]

        return {
            "body": word(("gesture", "suit"), self.suit),
            "gesture": word(GESTURES, self.gesture),
            "confidence": "" if math.isnan(self.confidence) else f"{self.confidence:.2f}",
            "left": word(GRASPS, self.left),
            "right": word(GRASPS, self.right),
        }


class _SmoothedDecision:
    """A class chosen from exponentially averaged probabilities, with hysteresis.

    Attributes:
        weights: for blending, one for each class and a last one for no decision. They move
            exponentially towards the chosen one.
    """

    def __init__(self, count: int, evidence_seconds: float, glide_seconds: float) -> None:
        self._index: int | None = None
        self._belief, self.weights = np.zeros(count), np.eye(count + 1)[-1]
        self._rates = [
            -math.expm1(-1 / (FRAME_RATE * x)) for x in (evidence_seconds, glide_seconds)
        ]

    @property
    def index(self) -> float:
        return math.nan if self._index is None else self._index

    @property
    def confidence(self) -> float:
        return math.nan if self._index is None else self._belief[self._index]

    def step(self, probabilities: np.ndarray | None) -> None:
        if probabilities is None:
            self._index = None
        elif self._index is None:
            self._belief[:], self._index = probabilities, int(probabilities.argmax())
        else:
            self._belief += self._rates[0] * (probabilities - self._belief)
            if self._belief.max() > self._belief[self._index] + _HYSTERESIS:
                self._index = int(self._belief.argmax())
        self.weights *= 1 - self._rates[1]
        self.weights[-1 if self._index is None else self._index] += self._rates[1]


class Avatar:
    """Takes each stream's items through `update`, and gives one frame for each `step`.

    A body that nothing measures stands still, and such a hand is open.
    """

    def __init__(self) -> None:
        time = np.arange(_LOOP_SECONDS * FRAME_RATE) / FRAME_RATE
        loops = [mannequin.grounded(perform(name, time)) for name in GESTURES]
        self._loops = np.stack([*loops, np.broadcast_to(loops[0][0], loops[0].shape)], 1)
        self._gesture = _SmoothedDecision(len(GESTURES), 0.3, 0.12)
        self._grasps = {side: _SmoothedDecision(len(GRASPS), 0.06, 0.06) for side in STREAMS[2:]}
        self._latest: dict[str, tuple[int, np.ndarray]] = {}
        self._failing: set[str] = set()
        self._frame, self._suit_share = 0, 0.0

    def update(self, stream: str, item: np.ndarray) -> None:
        """A pose [75], gesture probabilities [8] or a hand's grasp probabilities [3].

        An item with NaN says that the stream measures nothing, until its next one.
        """
        if np.isfinite(item).all():
            self._latest[stream] = self._frame, item
            self._failing.discard(stream)
        else:
            self._failing.add(stream)

    def step(self) -> tuple[np.ndarray, np.ndarray, State]:
        """The next pose [75] and hands [10]."""
        self._gesture.step(self._fresh("gesture"))
        for side, grasp in self._grasps.items():
            grasp.step(self._fresh(side))
        share = self._step_suit()
        curls = np.concatenate([grasp.weights @ _CURLS for grasp in self._grasps.values()])
        pose = self._body()
        if self._latest.keys() & self._grasps.keys():
            pose = hands.with_hands(pose, curls)
        self._frame += 1
        left, right = (grasp.index for grasp in self._grasps.values())
        return pose, curls, State(share, self._gesture.index, self._gesture.confidence, left, right)

    def _step_suit(self) -> float:
        """Returns its share of the body, or NaN if what has the greater share is not measured."""
        has_pose, has_gesture = (self._fresh(stream) is not None for stream in ("pose", "gesture"))
        if has_pose:
            self._suit_share = (
                min(self._suit_share + _FADE_IN, 1) if has_gesture and self._frame else 1
            )
        elif self._age("pose") > _HOLD_FRAMES:
            self._suit_share = max(self._suit_share - _FADE_OUT, 0)
        return (
            self._suit_share if (has_pose if self._suit_share > 0.5 else has_gesture) else math.nan
        )

    def _age(self, stream: str) -> float:
        """Frames since the stream's last measurement."""
        return self._frame - self._latest[stream][0] if stream in self._latest else math.inf

    def _fresh(self, stream: str) -> np.ndarray | None:
        if stream in self._failing or self._age(stream) > _TIMEOUT_SECONDS[stream] * FRAME_RATE:
            return None
        return self._latest[stream][1]

    def _body(self) -> np.ndarray:
        suit_pose = self._latest.get("pose", (0, np.zeros(POSE_SIZE)))[1]
        if self._suit_share == 1:
            return suit_pose
        posed = (self._gesture.weights @ self._loops[self._frame % len(self._loops)])[None]
        if "pose" not in self._latest:
            return np.asarray(posed[0])
        # It stays where the suit left it, and faces the same way.
        x, _, z = skeleton.to_matrices(suit_pose[:3])[:, 2]
        posed = skeleton.turned(posed, skeleton.to_matrices(np.array([0, math.atan2(x, z), 0])))
        posed[:, 72:] += suit_pose[72:] * (1, 0, 1)
        return np.asarray(blend(posed, suit_pose[None], np.array([self._suit_share]))[0])
