"""Motion that needs no recording: jumping jacks, walking and waving, from joint angle curves."""

from collections.abc import Callable, Sequence

import numpy as np

from xrpose.body import mannequin, skeleton
from xrpose.body.skeleton import JOINT, SIDES
from xrpose.clock import FRAME_RATE

Angle = float | np.ndarray
BLEND_SECONDS = 0.6


class Figure:
    """A standing body whose joints are set over time, in degrees and anatomical directions."""

    def __init__(self, time: np.ndarray) -> None:
        self.time = time
        self.rotations = np.zeros((len(time), 24, 3))
        self.hop = np.zeros(len(time))
        self.trunk(lean=1 + 0.7 * self.wave(0.25))
        for side in SIDES:
            self.arm(side, abduct=9, elbow=14)
            self.leg(side, abduct=3, flex=2, knee=4)

    def wave(self, hertz: float, delay: Angle = 0.0) -> np.ndarray:
        """A cosine that peaks `delay` cycles in."""
        return np.cos(2 * np.pi * (hertz * self.time - delay))

    def bump(self, hertz: float, delay: Angle, sharpness: float) -> np.ndarray:
        """From 0 to 1 once a cycle."""
        return np.exp(sharpness * (self.wave(hertz, delay) - 1))

    def turn(self, joint: str, sign: int = 1, **angles: Angle) -> None:
        """Rotate about the joint's own axes, in the order named. `sign` -1 mirrors it."""
        rotation = np.tile(np.eye(3), (len(self.time), 1, 1))
        for axis, angle in angles.items():
            direction = np.eye(3)["xyz".index(axis)] * (1, sign, sign)
            rotation = rotation @ skeleton.to_matrices(np.radians(angle)[..., None] * direction)
        self.rotations[:, JOINT[joint]] = skeleton.to_axis_angles(rotation)

    def trunk(self, lean: Angle = 0.0, twist: Angle = 0.0, tilt: Angle = 0.0) -> None:
        for joint in ("spine1", "spine2", "spine3"):
            self.turn(joint, x=lean / 3, y=twist / 3, z=tilt / 3)
        self.turn("neck", x=-lean / 2, y=-twist / 2, z=-tilt / 2)

    def arm(
        self,
        side: tuple[str, int],
        abduct: Angle,
        elbow: Angle,
        flex: Angle = 0.0,
        out: Angle = 0.0,
    ) -> None:
        """`abduct` from hanging, `flex` forwards, `out` the outward turn about the upper arm."""
        name, sign = side
        self.turn(f"{name}_shoulder", sign, y=-8.0, z=abduct - 90, x=-out)
        swing = skeleton.to_matrices(np.radians(flex)[..., None] * (-1.0, 0, 0))
        shoulder = self.rotations[:, JOINT[f"{name}_shoulder"]]
        shoulder[:] = skeleton.to_axis_angles(swing @ skeleton.to_matrices(shoulder))
        self.turn(f"{name}_elbow", sign, y=-elbow)

    def leg(
        self, side: tuple[str, int], abduct: Angle, flex: Angle, knee: Angle, toes_down: Angle = 0.0
    ) -> None:
        """The sole stays level but for `toes_down`."""
        name, sign = side
        self.turn(f"{name}_hip", sign, x=-flex, z=abduct, y=6.0)
        self.turn(f"{name}_knee", sign, x=knee)
        self.turn(f"{name}_ankle", sign, x=flex - knee + toes_down, z=-0.7 * abduct)


def jumping_jacks(figure: Figure) -> None:
    hertz = 0.9
    apart = (1 - np.tanh(1.5 * figure.wave(hertz)) / np.tanh(1.5)) / 2
    raised = (1 - figure.wave(hertz, 0.03)) / 2
    landed = (1 + figure.wave(2 * hertz)) / 2
    figure.hop = 0.07 * np.clip(1 - 2 * landed, 0, None) ** 1.5
    figure.trunk(lean=5 * landed)
    for side in SIDES:
        figure.arm(side, abduct=12 + 143 * raised, elbow=14 + 22 * raised, out=75 * raised)
        figure.leg(side, 2 + 16 * apart, 3 + 17 * landed, 8 + 32 * landed, 22 * (1 - landed))


def walking(figure: Figure) -> None:
    hertz = 0.9
    heading = 35 * figure.wave(0.12, 0.25)
    figure.turn("pelvis", y=heading - 4 * figure.wave(hertz), z=3 * figure.wave(hertz, 0.15))
    figure.trunk(lean=4.0, twist=9 * figure.wave(hertz), tilt=-4 * figure.wave(hertz, 0.15))
    for side, strike in zip(SIDES, (0.0, 0.5), strict=True):
        hip = 9 + 19 * figure.wave(hertz, strike - 0.02) + 6 * figure.bump(hertz, strike + 0.78, 5)
        knee = 3 + 14 * figure.bump(hertz, strike + 0.14, 6)
        knee += 58 * figure.bump(hertz, strike + 0.72, 3.2)
        toes = 55 * figure.bump(hertz, strike + 0.65, 4) - 20 * figure.bump(hertz, strike - 0.02, 9)
        figure.leg(side, 1.0, hip, knee, toes)
        swing = figure.wave(hertz, strike + 0.5)
        figure.arm(side, abduct=9, elbow=26 + 11 * swing, flex=17 * swing - 4)


def waving(figure: Figure) -> None:
    figure.trunk(tilt=-4 + figure.wave(1.6), twist=-6.0)
    figure.turn("head", z=5.0, y=8 * figure.wave(0.3))
    figure.arm(SIDES[1], 92 + 5 * figure.wave(1.6, -0.1), 70 + 26 * figure.wave(1.6), out=75.0)
    figure.turn("right_wrist", -1, y=-14 * figure.wave(1.6, 0.12))


def standing(figure: Figure) -> None:
    """A new Figure already stands, so there is nothing to set."""


Activity = Callable[[Figure], None]
ROUTINES: dict[str, Sequence[tuple[Activity, float]]] = {
    "demo": ((jumping_jacks, 6), (walking, 7), (waving, 4), (standing, 1)),
    "jumping-jacks": ((jumping_jacks, 10),),
    "walking": ((walking, 25),),
    "waving": ((waving, 10),),
}


def generate(routine: str = "demo") -> np.ndarray:
    """The poses [n, 75] of one of ROUTINES. Its end leads back into its start."""
    activities, durations = zip(*ROUTINES[routine], strict=True)
    length = sum(durations)
    time = np.arange(round(length * FRAME_RATE)) / FRAME_RATE
    poses, hop = np.zeros((len(time), 75), np.float32), np.zeros(len(time))
    starts = np.cumsum((0, *durations))
    for activity, start, duration in zip(activities, starts, durations, strict=False):
        for since in (time - start, time - start + length):
            weight = ease(since / BLEND_SECONDS) - ease((since - duration) / BLEND_SECONDS)
            if (active := weight > 0).any():
                activity(figure := Figure(since[active]))
                poses[active, :72] += weight[active, None] * figure.rotations.reshape(-1, 72)
                hop[active] += weight[active] * figure.hop
    poses[:, 72:] = _root_path(poses, hop)
    return poses


def ease(x: np.ndarray) -> np.ndarray:
    """The minimum-jerk profile 10 x^3 - 15 x^4 + 6 x^5, with `x` clipped to 0 to 1."""
    x = np.clip(x, 0, 1)
    return x**3 * (10 - 15 * x + 6 * x**2)


def _root_path(poses: np.ndarray, hop: np.ndarray) -> np.ndarray:
    """The root's translation such that whatever touches the floor stays still."""
    points = mannequin.capsule_ends(poses).reshape(len(poses), -1, 3)
    height = points[..., 1] - mannequin.RADII.ravel()
    lowest = height.min(axis=1)
    support = np.exp((lowest[:, None] - height) / 0.01)
    step = -(np.gradient(points, axis=0) * support[..., None]).sum(1) / support.sum(1)[:, None]
    path = np.cumsum(step, axis=0)
    path[:, 1] = hop - lowest
    # Smoothed, so that a change of supporting foot does not jerk the body.
    kernel = np.hanning(11) / np.hanning(11).sum()
    return np.stack([np.convolve(np.pad(x, 5, "edge"), kernel, "valid") for x in path.T], axis=1)
