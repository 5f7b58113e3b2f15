"""Moves a BVH skeleton's motion onto SMPL's joints, keeping the direction of every limb."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from xrpose.body import skeleton
from xrpose.body.skeleton import JOINT, OFFSETS, PARENTS
from xrpose.errors import InputError
from xrpose.inputs.bvh_parser import BvhParser
from xrpose.inputs.joint_maps import source_joints

_SIDES = ("left", "right")
# Each limb's joint, and the joint at its far end.
LIMBS = {
    JOINT[f"{side}_{near}"]: JOINT[f"{side}_{far}"]
    for side in _SIDES
    for near, far in (("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"), ("elbow", "wrist"))
}
_LEG = [JOINT["left_knee"], JOINT["left_ankle"]]


def retarget(
    parser: BvhParser, name: object, joint_map: Mapping[str, object] | None = None
) -> Iterator[np.ndarray]:
    """Chunks of poses [n, 75] at the file's own rate. An added first T-pose is left out."""
    hierarchy, chunks = parser.hierarchy, parser.chunks()
    kind, sources = source_joints(hierarchy.names, joint_map, name)
    first = next(chunks)
    added = _starts_with_added_pose(first)
    # MVN's zero pose is the T-pose that its other formats count from.
    reference = first[:1] if added and kind != "Xsens" else np.zeros_like(first[:1])

    def rotations(rows: np.ndarray) -> np.ndarray:
        return skeleton.chain(hierarchy.local_rotations(rows), hierarchy.parents)

    at_rest = rotations(reference)
    positions = skeleton.joint_positions(at_rest, hierarchy.offsets, hierarchy.parents)[0, sources]
    axes = _axes(positions, name)
    bones = (positions - positions[list(PARENTS)]) @ axes.T
    if not np.linalg.norm(bones[list(LIMBS.values())], axis=1).all():
        raise InputError(f"{name}: an arm or leg of its skeleton has no length")
    corrections = (axes @ at_rest[0, sources]).swapaxes(1, 2) @ _limb_alignments(bones)
    scale = np.linalg.norm(OFFSETS[_LEG], axis=1).sum() / np.linalg.norm(bones[_LEG], axis=1).sum()
    for rows in itertools.chain([first[int(added) :]], chunks):
        yield skeleton.to_poses(
            axes @ rotations(rows)[:, sources] @ corrections,
            hierarchy.root_positions(rows) @ axes.T * scale,
        )


def _starts_with_added_pose(rows: np.ndarray) -> bool:
    """Whether the first row is typed in, not captured: mostly zeros, and far from the next."""
    if len(rows) < 2:
        return False
    zeros = (abs(rows[:2]) < 1e-3).mean(axis=1)
    return bool(zeros[0] > max(0.6, zeros[1] + 0.1) and np.ptp(rows[:2], axis=0).max() > 20)


def _axes(positions: np.ndarray, name: object) -> np.ndarray:
    """The turn from the file's axes to left, up and forward, as its skeleton stands at rest."""
    pairs = ("left_hip", "right_hip"), ("head", "left_ankle")
    spans = [positions[JOINT[to]] - positions[JOINT[start]] for to, start in pairs]
    left, up = (np.eye(3)[abs(span).argmax()] * np.sign(span) for span in spans)
    if not np.cross(left, up).any():
        raise InputError(f"{name}: its skeleton does not stand at rest; start it with a T-pose")
    return np.array([left, up, np.cross(left, up)])


def _limb_alignments(bones: np.ndarray) -> np.ndarray:
    """The pose, as global rotations [24, 3, 3], in which SMPL's limbs point along `bones`."""
    alignments = np.tile(np.eye(3), (24, 1, 1))
    for joint, parent in enumerate(PARENTS[1:], 1):
        alignments[joint] = alignments[parent]
        if joint in LIMBS:
            ours, theirs = alignments[parent] @ OFFSETS[LIMBS[joint]], bones[LIMBS[joint]]
            axis = np.cross(ours, theirs)
            sine = np.linalg.norm(axis)
            turn = axis * np.arctan2(sine, ours @ theirs) / (sine or 1)
            alignments[joint] = skeleton.to_matrices(turn) @ alignments[parent]
    return alignments
