"""A triangle mesh that follows a pose: the mannequin, or the user's own SMPL model."""

import functools
from dataclasses import dataclass

import numpy as np

from xrpose.body import mannequin, skeleton
from xrpose.body.skeleton import OFFSETS, PARENTS

_RINGS, _SECTORS = 10, 12


@dataclass(frozen=True)
class Skin:
    """Linear blend skinning, as in SMPL: v' = sum over joints j of w_j (R_j (v - J_j) + p_j).

    Attributes:
        vertices: [v, 3] in the T-pose.
        faces: [f, 3], anticlockwise from outside.
        weights: [v, 24], how much each joint moves each vertex.
        joints: [24, 3] in the T-pose.
        correctives: [v, 3, 207], SMPL's pose blend shapes, if any.
    """

    vertices: np.ndarray
    faces: np.ndarray
    weights: np.ndarray
    joints: np.ndarray
    correctives: np.ndarray | None = None

    def transforms(self, poses: np.ndarray) -> np.ndarray:
        """What each joint does to a T-pose vertex, [n, 24, 3, 4], with the root joint at zero."""
        rotations = skeleton.global_rotations(poses)
        positions = skeleton.joint_positions(rotations, self.joints - self.joints[list(PARENTS)])
        return np.concatenate(
            [rotations, positions[..., None] - rotations @ self.joints[..., None]], 3
        )

    def posed(self, pose: np.ndarray) -> np.ndarray:
        """The vertices [v, 3] in one pose [75], with the root joint at its translation."""
        vertices = self.vertices
        if self.correctives is not None:
            bends = skeleton.local_rotations(pose[None])[0, 1:] - np.eye(3)
            change = self.correctives.reshape(-1, bends.size) @ bends.ravel().astype(np.float32)
            vertices = vertices + change.reshape(-1, 3)
        blended = (self.weights @ self.transforms(pose[None]).reshape(24, 12)).reshape(-1, 3, 4)
        return np.einsum("vij,vj->vi", blended[..., :3], vertices) + blended[..., 3] + pose[72:]


@functools.cache
def mannequin_skin() -> Skin:
    joints = skeleton.joint_positions(np.tile(np.eye(3), (1, 24, 1, 1)), OFFSETS)[0]
    vertices = capsule_vertices(mannequin.capsule_ends(np.zeros((1, 75)))[0], mannequin.RADII)
    weights = np.eye(24)[mannequin.JOINTS.repeat(_RINGS * _SECTORS)]
    return Skin(vertices, capsule_faces(len(mannequin.RADII)), weights, joints)


def capsule_vertices(ends: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Capsules [k, 2, 3] with radii [k, 2], each as two half spheres: [v, 3]."""
    half = np.linspace(0, np.pi / 2, _RINGS // 2)
    latitude, end = np.r_[half - np.pi / 2, half][:, None], np.arange(_RINGS) // (_RINGS // 2)
    around = np.arange(_SECTORS) * 2 * np.pi / _SECTORS
    sphere = np.cos(latitude) * np.cos(around), np.cos(latitude) * np.sin(around), np.sin(latitude)
    axis = ends[:, 1] - ends[:, 0]
    axis /= np.linalg.norm(axis, axis=1, keepdims=True)
    across = np.linalg.svd(axis[:, None])[2][:, 1]
    frames = np.stack([across, np.cross(axis, across), axis], axis=1)[:, None]
    unit = np.stack(np.broadcast_arrays(*sphere), -1) @ frames
    return np.reshape(ends[:, end, None] + radii[:, end, None, None] * unit, (-1, 3))


def capsule_faces(capsules: int) -> np.ndarray:
    """The triangles [f, 3] between `capsule_vertices`."""
    index = np.arange(capsules * _RINGS * _SECTORS).reshape(-1, _RINGS, _SECTORS)
    low, high = index[:, :-1], index[:, 1:]
    next_low, next_high = np.roll(low, -1, 2), np.roll(high, -1, 2)
    return np.stack([low, next_low, next_high, low, next_high, high], -1).reshape(-1, 3)
