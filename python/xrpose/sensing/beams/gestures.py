"""The paper's eight gestures as motion: what simulated people do, and what the avatar repeats."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from xrpose.body.generated import BLEND_SECONDS, Figure, ease
from xrpose.body.skeleton import SIDES
from xrpose.clock import FRAME_RATE
from xrpose.sensing.beams.people import Person

# In the order of a classifier's outputs, with the paper's abbreviations.
GESTURES = {
    "empty": "E",
    "left-lean": "LL",
    "right-lean": "RL",
    "push-pull": "PP",
    "left-hand-open": "LHO",
    "right-hand-open": "RHO",
    "arms-up": "AU",
    "arms-open": "AO",
}
HOLD_SECONDS = 4
_MOVED = {
    "push-pull": SIDES,
    "left-hand-open": SIDES[:1],
    "right-hand-open": SIDES[1:],
    "arms-up": SIDES,
    "arms-open": SIDES,
}
_WANDER_HERTZ = np.array([0.11, 0.19, 0.31, 0.53, 0.89])

Wander = Callable[[float], np.ndarray]
"""Gives a new slow, smooth curve over time of that standard deviation."""


def perform(
    gesture: str, time: np.ndarray, person: Person | None = None, seed: int | None = None
) -> np.ndarray:
    """The poses [n, 75] at `time` [n], in seconds. Any stretch of time can be asked for alone.

    Args:
        person: by default the nominal one.
        seed: of the sway and the unevenness that a real person has; None for none.
    """
    person, random = person or Person(), np.random.default_rng(seed)

    def wander(deviation: float) -> np.ndarray:
        weights = (0.0 if seed is None else deviation) * _WANDER_HERTZ**-1
        weights *= (2 / (_WANDER_HERTZ**-2).sum()) ** 0.5
        turns = time[:, None] * _WANDER_HERTZ + random.random(len(_WANDER_HERTZ))
        return np.cos(2 * np.pi * turns) @ weights

    figure, root = (
        Figure(time),
        np.stack([wander(0.004), np.zeros_like(time), wander(0.006)], axis=1),
    )
    side = {"left-lean": 1, "right-lean": -1}.get(gesture, 0) * person.reach
    slouch = person.slouch + 0.4 * figure.wave(0.25, wander(0.2))
    figure.trunk(lean=slouch, twist=wander(1.0), tilt=-side * (22 + wander(1.5)) + wander(0.4))
    figure.turn("pelvis", z=-5.0 * side)
    root[:, 0] += 0.05 * side
    for limb in SIDES:
        figure.leg(limb, person.stance + 1.8 * side * limb[1], flex=2, knee=4)
        hanging = 9 + 20 * max(side * limb[1], 0) + wander(0.6)
        figure.arm(limb, abduct=hanging, elbow=14 + wander(1.5), flex=wander(1.0))
    stroke = (1 - figure.wave(person.tempo, wander(0.12))) / 2 * (person.reach + wander(0.04))
    for limb in _MOVED.get(gesture, ()):
        _move_arm(figure, limb, gesture, stroke, wander)
    return np.hstack([figure.rotations.reshape(-1, 72), root]).astype(np.float32)


def _move_arm(
    figure: Figure, side: tuple[str, int], gesture: str, stroke: np.ndarray, wander: Wander
) -> None:
    """`stroke` runs from 0 to about 1 and back. Between strokes the arm stays ready."""
    name, sign = side
    if gesture == "push-pull":
        elbow = np.maximum(115 - 100 * stroke, 0)
        figure.arm(side, 12 + wander(2), elbow + wander(3), flex=5 + 72 * stroke + wander(3))
    elif gesture == "arms-up":
        elbow = np.maximum(85 - 70 * stroke, 0)
        figure.arm(side, 95 + 65 * stroke + wander(3), elbow + wander(3), out=85 + wander(4))
    else:  # The level arm swings from the front out to the side.
        swing, drop = 70 - 68 * stroke + wander(3), 12 + wander(3)
        figure.turn(f"{name}_shoulder", sign, y=-swing, z=-drop)
        figure.turn(f"{name}_elbow", sign, y=-(28 - 20 * stroke + wander(3)))


class Routine:
    """A person who does `gestures` in turn, each for HOLD_SECONDS, and then starts again."""

    def __init__(self, gestures: Sequence[str], person: Person, seed: int = 0) -> None:
        self._gestures, self._person, self._seed = gestures, person, seed
        self.frames = len(gestures) * HOLD_SECONDS * FRAME_RATE

    def labels(self, frames: np.ndarray) -> np.ndarray:
        """The index in GESTURES at each of these frame numbers. It changes in mid-blend."""
        indices = np.array([list(GESTURES).index(name) for name in self._gestures])
        frames = np.maximum(frames - round(BLEND_SECONDS * FRAME_RATE / 2), 0)
        return np.asarray(indices[frames // (HOLD_SECONDS * FRAME_RATE) % len(indices)])

    def holds(self) -> Iterator[np.ndarray]:
        """Each hold's poses, without end. A hold starts by blending in from the one before."""
        since = np.arange(HOLD_SECONDS * FRAME_RATE) / FRAME_RATE
        share, before = ease(since / BLEND_SECONDS)[:, None], self._gestures[0]
        for hold, name in enumerate(itertools.cycle(self._gestures)):
            time = hold * HOLD_SECONDS + since
            old, new = (perform(each, time, self._person, self._seed) for each in (before, name))
            yield (old + share * (new - old)).astype(np.float32)
            before = name
