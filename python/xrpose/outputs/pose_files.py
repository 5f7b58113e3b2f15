"""Writes a track of poses for other software: AMASS's .npz, and BVH."""

import itertools
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from xrpose.body import skeleton
from xrpose.body.skeleton import JOINTS, OFFSETS, PARENTS
from xrpose.body.track import Track
from xrpose.clock import FRAME_RATE
from xrpose.formats.files import StrPath, replacing
from xrpose.formats.rows import write_csv

_BVH_UNITS_PER_METRE = 100


def write_amass(
    track: Track, path: StrPath, lost: np.ndarray | None = None, times: np.ndarray | None = None
) -> None:
    """`poses` [frames, 72], `trans` [frames, 3] and `mocap_framerate`, Z up; `lost` and `time`."""

    # Written by hand only because np.savez wants each array whole in memory.
    def stream(name: str, columns: range) -> None:
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            header = {"descr": "<f4", "fortran_order": False, "shape": (len(track), len(columns))}
            np.lib.format.write_array_header_1_0(member, header)
            for poses in track.chunks():
                member.write(
                    skeleton.turned(poses, skeleton.Z_UP_TO_Y_UP.T)[:, columns]
                    .astype("<f4")
                    .tobytes()
                )

    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        stream("poses", range(72))
        stream("trans", range(72, 75))
        for name, values in (
            ("mocap_framerate", np.array(float(FRAME_RATE))),
            ("lost", np.zeros(len(track), bool) if lost is None else lost),
            ("time", np.arange(len(track)) / FRAME_RATE if times is None else times),
        ):
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, values)


def write_bvh(track: Track, path: StrPath) -> None:
    """SMPL's joints by name, in centimetres, with Y up and the T-pose as the zero pose."""
    order = list(_depth_first(0))
    with replacing(path) as partial, partial.open("w", encoding="ascii") as file:
        motion = ["MOTION", f"Frames: {len(track)}", f"Frame Time: {1 / FRAME_RATE:.8f}"]
        print("HIERARCHY", *_describe(0), *motion, sep="\n", file=file)
        for poses in track.chunks():
            angles = _zxy_degrees(skeleton.local_rotations(poses)[:, order]).reshape(-1, 72)
            np.savetxt(file, np.hstack([poses[:, 72:] * _BVH_UNITS_PER_METRE, angles]), "%.4f")


def write_frame_table(times: np.ndarray, lost: np.ndarray, path: StrPath) -> None:
    """What BVH has no place for: each frame's time, and whether it only stands in."""
    rows = zip(itertools.count(), times.round(4), lost.astype(int), strict=False)
    write_csv(Path(path), itertools.chain([("frame", "time", "lost")], rows))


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


def _describe(joint: int) -> list[str]:
    def offset(metres: np.ndarray) -> str:
        return "OFFSET " + " ".join(f"{x:.2f}" for x in metres * _BVH_UNITS_PER_METRE)

    channels = "3" if joint else "6 Xposition Yposition Zposition"
    body = [offset(OFFSETS[joint]), f"CHANNELS {channels} Zrotation Xrotation Yrotation"]
    for child in _children(joint):
        body += _describe(child)
    if not _children(joint):
        body += ["End Site", "{", "\t" + offset(OFFSETS[joint] * 0.6), "}"]
    head = f"{'JOINT' if joint else 'ROOT'} {JOINTS[joint]}"
    return [head, "{", *("\t" + line for line in body), "}"]
