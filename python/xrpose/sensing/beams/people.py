"""Simulated people. The same number always gives the same person."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

import numpy as np

from xrpose.body import mannequin, skeleton
from xrpose.errors import require_one_of

# Joint, then both ends in its frame and the radius, on the 1.75 m skeleton. * is mirrored.
_LIMBS = (
    ("spine2", (0, -0.33, 0), (0, 0.26, 0), 0.155),
    ("head", (0, -0.08, 0), (0, 0.18, 0.01), 0.08),
    ("*_shoulder", (-0.03, 0, 0), (0.30, 0, 0), 0.047),
    ("*_elbow", (-0.02, 0, 0), (0.26, 0, 0), 0.036),
    ("*_wrist", (0, 0, 0), (0.17, 0, 0), 0.03),
    ("*_hip", (0, 0, 0), (0, -0.43, 0), 0.075),
    ("*_knee", (0, 0.02, 0), (0, -0.46, 0), 0.05),
)
_JOINTS, _END_POSITIONS, _RADII = zip(
    *(
        (joint, np.array(ends) * (sign, 1, 1), radius)
        for name, *ends, radius in _LIMBS
        for joint, sign in skeleton.on_each_side(name)
    ),
    strict=True,
)
_ENDS = skeleton.Points(np.repeat(_JOINTS, 2), np.reshape(_END_POSITIONS, (-1, 3)))
_SKELETON_HEIGHT = 1.75
_STREAM = 0x60  # Keeps these draws apart from other uses of the same number as a seed.


@dataclass(frozen=True)
class Person:
    """A body, and a way of moving. Factors are relative to the skeleton and the nominal gesture.

    Attributes:
        height: metres.
        build: factor on the limbs' thickness.
        stance: degrees by which each leg is spread.
        slouch: degrees of forward lean.
        position: metres from the mark, to the left and forwards.
        heading: degrees to the left of facing the transmitter.
        reach: factor on a gesture's extent.
        tempo: gestures a second.
    """

    height: float = _SKELETON_HEIGHT
    build: float = 1.0
    stance: float = 3.0
    slouch: float = 1.0
    position: tuple[float, float] = (0.0, 0.0)
    heading: float = 0.0
    reach: float = 1.0
    tempo: float = 0.6

    @classmethod
    def numbered(cls, number: int) -> Person:
        require_one_of("person", number, range(1 << 32))
        random = np.random.default_rng([_STREAM, number])
        return cls(
            height=random.uniform(1.55, 1.92),
            build=random.uniform(0.85, 1.25),
            stance=random.uniform(1, 8),
            slouch=random.uniform(-2, 7),
            position=(random.normal(0, 0.03), random.normal(0, 0.1)),
            heading=random.normal(0, 5),
            reach=random.uniform(0.8, 1.1),
            tempo=random.uniform(0.4, 0.9),
        )

    def in_another_session(self, random: np.random.Generator) -> Person:
        """The same person, with small random changes in how they stand and move."""
        return dataclasses.replace(
            self,
            stance=self.stance + random.normal(0, 0.7),
            slouch=self.slouch + random.normal(0, 1),
            position=(
                self.position[0] + random.normal(0, 0.015),
                self.position[1] + random.normal(0, 0.03),
            ),
            heading=self.heading + random.normal(0, 2),
            reach=self.reach * random.uniform(0.95, 1.05),
            tempo=self.tempo * random.uniform(0.9, 1.1),
        )

    @property
    def radii(self) -> np.ndarray:
        return np.array(_RADII) * self.build * (self.height / _SKELETON_HEIGHT) ** 0.5

    def limbs(self, poses: np.ndarray) -> np.ndarray:
        """Poses [n, 75] to the limbs' ends in the room, [n, limbs, 2, 3]."""
        rotations, root = skeleton.global_rotations(poses), poses[:, 72:].astype(float)
        root[:, 1] = np.maximum(root[:, 1], -mannequin.lowest(rotations))
        ends = (_ENDS.at(rotations) + root[:, None]) * (self.height / _SKELETON_HEIGHT)
        ends = ends @ skeleton.to_matrices(np.radians([0, self.heading, 0])).T
        return ends.reshape(len(poses), -1, 2, 3) + np.array(
            [self.position[0], 0, self.position[1]]
        )
