"""Moves a BVH skeleton's motion onto SMPL's joints, keeping the direction of every limb."""

import itertools
from collections.abc import Iterator

import numpy as np

from xrpose.body import skeleton
from xrpose.body.skeleton import JOINT, JOINTS, OFFSETS, PARENTS
from xrpose.errors import InputError
from xrpose.formats.bvh import BvhReader, Hierarchy

# The BVH joint that drives each of SMPL's; * is "left" or "right".
_CMU = {
    "pelvis": "hips",
    "spine1": "lowerback",
    "spine2": "spine",
    "spine3": "spine1",
    "neck": "neck",
    "head": "head",
    "*_hip": "*upleg",
    "*_knee": "*leg",
    "*_ankle": "*foot",
    "*_foot": "*toebase",
    "*_collar": "*shoulder",
    "*_shoulder": "*arm",
    "*_elbow": "*forearm",
    "*_wrist": "*hand",
    "*_hand": "*hand",
}
_SIDES = ("left", "right")
JOINT_MAPS = {
    "CMU": {k.replace("*", s): v.replace("*", s) for k, v in _CMU.items() for s in _SIDES},
    "SMPL": {name: name for name in JOINTS},
}
# Each limb's joint, and the joint at its far end.
LIMBS = {
    JOINT[f"{side}_{near}"]: JOINT[f"{side}_{far}"]
    for side in _SIDES
    for near, far in (("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"), ("elbow", "wrist"))
}
_LEG = [JOINT["left_knee"], JOINT["left_ankle"]]


def retarget(reader: BvhReader, name: object) -> Iterator[np.ndarray]:
    """Chunks of poses [n, 75] at the file's own rate. An added first T-pose is left out."""
    hierarchy, chunks = reader.hierarchy, reader.chunks()
    sources = _source_joints(hierarchy, name)
    first = next(chunks)
    added = _starts_with_added_pose(first)
    reference = first[:1] if added else np.zeros_like(first[:1])

    def rotations(rows: np.ndarray) -> np.ndarray:
        return skeleton.chain(hierarchy.local_rotations(rows), hierarchy.parents)

    at_rest = rotations(reference)
    positions = skeleton.joint_positions(at_rest, hierarchy.offsets, hierarchy.parents)[0, sources]
    bones = positions - positions[list(PARENTS)]
    if not np.linalg.norm(bones[list(LIMBS.values())], axis=1).all():
        raise InputError(f"{name}: an arm or leg of its skeleton has no length")
    corrections = at_rest[0, sources].swapaxes(1, 2) @ _limb_alignments(bones)
    scale = np.linalg.norm(OFFSETS[_LEG], axis=1).sum() / np.linalg.norm(bones[_LEG], axis=1).sum()
    for rows in itertools.chain([first[int(added) :]], chunks):
        yield skeleton.to_poses(
            rotations(rows)[:, sources] @ corrections, hierarchy.root_positions(rows) * scale
        )


def _source_joints(hierarchy: Hierarchy, name: object) -> list[int]:
    def missing(joint_map: dict[str, str]) -> list[str]:
        return sorted(set(joint_map.values()) - set(hierarchy.names))

    nearest = min(JOINT_MAPS.values(), key=lambda joint_map: len(missing(joint_map)))
    if absent := missing(nearest):
        raise InputError(
            f"{name}: its skeleton is neither {' nor '.join(JOINT_MAPS)}: "
            f"it has no joint {', '.join(absent[:3])}"
        )
    return [hierarchy.names.index(nearest[joint]) for joint in JOINTS]


def _starts_with_added_pose(rows: np.ndarray) -> bool:
    """Whether the first row is typed in, not captured: mostly zeros, and far from the next."""
    return len(rows) > 1 and (rows[0] == 0).mean() > 0.75 and np.ptp(rows[:2], axis=0).max() > 20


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
