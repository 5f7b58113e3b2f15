"""Writes poses as a BVH file."""

from collections.abc import Iterator

import numpy as np

from xrpose.body import skeleton
from xrpose.body.skeleton import JOINTS, OFFSETS, PARENTS
from xrpose.body.track import Track
from xrpose.clock import FRAME_RATE
from xrpose.formats.files import StrPath, replacing

_UNITS_PER_METRE = 100


def write_bvh(track: Track, path: StrPath) -> None:
    """SMPL's joints by name, in centimetres, with Y up and the T-pose as the zero pose."""
    order = list(_depth_first(0))
    with replacing(path) as partial, partial.open("w", encoding="ascii") as file:
        motion = ["MOTION", f"Frames: {len(track)}", f"Frame Time: {1 / FRAME_RATE:.8f}"]
        print("HIERARCHY", *_hierarchy_lines(0), *motion, sep="\n", file=file)
        for poses in track.chunks():
            angles = _zxy_degrees(skeleton.local_rotations(poses)[:, order]).reshape(-1, 72)
            np.savetxt(file, np.hstack([poses[:, 72:] * _UNITS_PER_METRE, angles]), "%.4f")


def _zxy_degrees(m: np.ndarray) -> np.ndarray:
    """Rotations [..., 3, 3] as Euler angles, exact in gimbal lock and faster than SciPy's."""
    z = np.arctan2(-m[..., 0, 1], m[..., 1, 1])
    cos, sin = np.cos(z)[..., None], np.sin(z)[..., None]
    first, second = cos * m[..., 0, :] + sin * m[..., 1, :], cos * m[..., 1, :] - sin * m[..., 0, :]
    x, y = np.arctan2(m[..., 2, 1], second[..., 1]), np.arctan2(first[..., 2], first[..., 0])
    return np.degrees(np.stack([z, x, y], axis=-1))


def _children(joint: int) -> list[int]:
    return [child for child, parent in enumerate(PARENTS) if parent == joint]


def _depth_first(joint: int) -> Iterator[int]:
    yield joint
    for child in _children(joint):
        yield from _depth_first(child)


def _hierarchy_lines(joint: int) -> list[str]:
    def offset(metres: np.ndarray) -> str:
        return "OFFSET " + " ".join(f"{x:.2f}" for x in metres * _UNITS_PER_METRE)

    channels = "3" if joint else "6 Xposition Yposition Zposition"
    body = [offset(OFFSETS[joint]), f"CHANNELS {channels} Zrotation Xrotation Yrotation"]
    for child in _children(joint):
        body += _hierarchy_lines(child)
    if not _children(joint):
        body += ["End Site", "{", "\t" + offset(OFFSETS[joint] * 0.6), "}"]
    head = f"{'JOINT' if joint else 'ROOT'} {JOINTS[joint]}"
    return [head, "{", *("\t" + line for line in body), "}"]
