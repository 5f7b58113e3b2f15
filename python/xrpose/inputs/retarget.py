"""Moves a BVH skeleton's motion onto SMPL's joints, keeping the direction of every limb."""

import itertools
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from xrpose.body import skeleton
from xrpose.body.skeleton import JOINT, OFFSETS, PARENTS
from xrpose.errors import InputError
from xrpose.inputs import rest_pose
from xrpose.inputs.bvh_parser import BvhParser, Hierarchy
from xrpose.inputs.humanoid import find_joints, unit
from xrpose.inputs.joint_maps import source_joints
from xrpose.inputs.notices import say
from xrpose.inputs.rest_pose import LIMBS

_LEG = [JOINT["left_knee"], JOINT["left_ankle"]]
_HIPS = [JOINT["left_hip"], JOINT["right_hip"]]
# A skeleton is judged by this many frames, spread over this many chunks at the file's start.
_SAMPLE_FRAMES, _SAMPLE_CHUNKS = 200, 10

_Converter = Callable[[np.ndarray], np.ndarray]
"""Rows of channel values to poses [n, 75]."""


def retarget(
    parser: BvhParser, name: object, joint_map: Mapping[str, object] | None = None
) -> Iterator[np.ndarray]:
    """Chunks of poses [n, 75] at the file's own rate. An added first T-pose is left out."""
    hierarchy, chunks = parser.hierarchy, parser.chunks()
    kind, sources = source_joints(hierarchy.names, joint_map, name) or (None, None)
    first = next(chunks)
    added = _starts_with_added_pose(first)
    # MVN's zero pose is the T-pose that its other formats count from.
    reference = first[:1] if added and kind != "Xsens" else np.zeros_like(first[:1])
    start = [first[int(added) :]]
    convert = _by_names(hierarchy, sources, reference, name) if sources else None
    if convert is None:
        start += itertools.islice(chunks, _SAMPLE_CHUNKS - 1)
        rows = np.vstack(start)
        sample = rows[:: len(rows) // _SAMPLE_FRAMES + 1]
        convert = _by_geometry(hierarchy.with_end_sites(), sources, reference, sample, name)
    yield from map(convert, itertools.chain(start, chunks))


def _by_names(
    hierarchy: Hierarchy, sources: list[int], reference: np.ndarray, name: object
) -> _Converter | None:
    """For named joints, whose root travels and whose reference pose stands. None for others."""

    def rotations(rows: np.ndarray) -> np.ndarray:
        return skeleton.chain(hierarchy.local_rotations(rows), hierarchy.parents)

    at_rest = rotations(reference)
    positions = skeleton.joint_positions(at_rest, hierarchy.offsets, hierarchy.parents)[0, sources]
    axes = rest_pose.axes(positions)
    hips_travel = any(x.endswith("position") for x in hierarchy.channels[sources[0]])
    if axes is None or not rest_pose.stands(positions) or (sources[0] and hips_travel):
        return None
    bones = (positions - positions[list(PARENTS)]) @ axes.T
    scale = _scale(np.linalg.norm(bones, axis=1), name)
    corrections = rest_pose.corrections_at_rest(at_rest[0, sources], positions, axes)
    return lambda rows: skeleton.to_poses(
        axes @ rotations(rows)[:, sources] @ corrections,
        hierarchy.root_positions(rows) @ axes.T * scale,
    )


def _by_geometry(
    hierarchy: Hierarchy,
    sources: list[int] | None,
    reference: np.ndarray,
    sample: np.ndarray,
    name: object,
) -> _Converter:
    """For any skeleton, from where its joints are in the rows of `sample`."""
    if abs(hierarchy.offsets).max() > 1e12:
        raise InputError(f"{name}: an OFFSET of its skeleton is too large")
    turns, places = hierarchy.in_world(sample)
    sources = sources or find_joints(hierarchy, places, name)
    turns, places = turns[:, sources], places[:, sources]
    lengths = np.median(np.linalg.norm(places - places[:, list(PARENTS)], axis=2), axis=0)
    scale = _scale(lengths, name)
    rest_turns, rest_places = (x[0, sources] for x in hierarchy.in_world(reference))
    axes = rest_pose.axes(rest_places) if rest_pose.stands(rest_places) else None
    if axes is None:
        say(f"{name}: its rest pose is not a standing body, so twists are estimated")
        corrections = rest_pose.corrections_in_motion(turns, places)
    else:
        corrections = rest_pose.corrections_at_rest(rest_turns, rest_places, axes)
    world = _world(places * scale, None if axes is None else axes[1], name)

    def convert(rows: np.ndarray) -> np.ndarray:
        turns, places = (x[:, sources] for x in hierarchy.in_world(rows))
        rotations, places = world @ turns @ corrections, places @ world.T * scale
        # Position channels and joints within a limb can move it off its own joint's axis.
        for near, far in LIMBS.items():
            ours, theirs = rotations[:, near] @ OFFSETS[far], places[:, far] - places[:, near]
            rotations[:, near] = rest_pose.swing(ours, theirs) @ rotations[:, near]
        pelvis = places[:, _HIPS].mean(axis=1) - rotations[:, 0] @ OFFSETS[_HIPS].mean(axis=0)
        return skeleton.to_poses(rotations, pelvis)

    return convert


def _scale(lengths: np.ndarray, name: object) -> float:
    """Metres to the file's unit, such that its leg is as long as ours."""
    if not lengths[list(LIMBS.values())].all():
        raise InputError(f"{name}: an arm or leg of its skeleton has no length")
    return float(np.linalg.norm(OFFSETS[_LEG], axis=1).sum() / lengths[_LEG].sum())


def _world(places: np.ndarray, up_at_rest: np.ndarray | None, name: object) -> np.ndarray:
    """The shortest turn that brings the file's up axis to Y, from positions [n, 24, 3] in metres.

    A body that lies along Z looks like one that stands with Z up. Unless the rest pose and the
    motion agree, the axis along which the lowest joint stays near zero, the floor, decides.
    """
    y, z = np.eye(3)[1:]
    upright = rest_pose.nearest_axis(unit(rest_pose.foot_to_shoulder(places)).mean(axis=0))
    up = upright
    if up_at_rest is None or up_at_rest @ upright < 1:
        usual = [y, z] if up_at_rest is None else [up_at_rest, y]
        floors = [x for x in (upright, *usual) if abs(np.median((places @ x).min(axis=1))) < 0.15]
        stands_as_usual = upright[1] > 0 or (upright[2] > 0 and up_at_rest is None)
        up = floors[0] if floors else upright if stands_as_usual else usual[0]
        if not floors or up @ upright < 1:
            axis = "-+"[int(up.sum() > 0)] + "XYZ"[abs(up).argmax()]
            say(f"{name}: it is not clear which way is up, and {axis} is taken")
    return rest_pose.swing(up, y)


def _starts_with_added_pose(rows: np.ndarray) -> bool:
    """Whether the first row is typed in, not captured: mostly zeros, and far from the next."""
    if len(rows) < 2:
        return False
    zeros = (abs(rows[:2]) < 1e-3).mean(axis=1)
    return bool(zeros[0] > max(0.6, zeros[1] + 0.1) and np.ptp(rows[:2], axis=0).max() > 20)
