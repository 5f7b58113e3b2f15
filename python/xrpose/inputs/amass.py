"""SMPL poses in .npz files, at any frame rate: AMASS's, and those with SMPL's parameter names."""

from pathlib import Path

import numpy as np

from xrpose.body import skeleton
from xrpose.errors import InputError
from xrpose.formats.files import read_arrays
from xrpose.inputs.notices import say
from xrpose.inputs.reader import Motion, Reader, Source, require_plausible_poses, resampled_track

_PARTS = ("global_orient", "body_pose")
_RATES = ("mocap_framerate", "mocap_frame_rate", "fps", "frame_rate")
# For each up axis, the rotation that takes it to Y. A camera's frame has Y down.
_TO_Y_UP = {"Z": skeleton.Z_UP_TO_Y_UP, "Y": np.eye(3), "-Y": np.diag([1.0, -1, -1])}
_MAX_SPEED = 15  # m/s, in the median frame.


def holds_only_shape(path: Path) -> bool:
    """Whether it is one of the files of a body's shape that AMASS keeps beside its clips."""
    return path.name == "shape.npz" or path.name.endswith("_stagei.npz")


def _read(source: Source) -> Motion:
    path = source.path
    arrays = read_arrays(path, [], ["poses", *_PARTS, "trans", "transl", *_RATES])
    names = ["poses"] if "poses" in arrays else _PARTS
    if not arrays.keys() >= set(names):
        raise InputError(f"{path}: has no array named poses, nor global_orient and body_pose")
    try:
        angles = np.hstack([_flat(arrays[name]) for name in names])
        if names == _PARTS and _flat(arrays["global_orient"]).shape[1] != 3:
            raise ValueError
        poses = np.zeros((len(angles), 75), np.float32)
        # SMPL-H and SMPL-X share only the first 22 joints with SMPL.
        width = 72 if angles.shape[1] == 72 else 66
        poses[:, :width] = angles[:, :width]
        poses[:, 72:] = arrays.get("trans", arrays.get("transl", 0))
        rate = float(np.ravel(next((arrays[name] for name in _RATES if name in arrays), 0))[0])
    except (ValueError, TypeError, IndexError):
        raise InputError(
            f"{path}: needs poses [frames, 66 or more] or [frames, 22 or more, 3] as axis-angle, "
            "whole or as global_orient and body_pose, and trans or transl [frames, 3]"
        ) from None
    if not 1 <= rate <= 10_000:
        raise InputError(f"{path}: needs a mocap_framerate or fps from 1 to 10,000")
    require_plausible_poses(poses, path)
    up = "Z"
    # Only in AMASS's layout do its conventions surely hold.
    if names == _PARTS or arrays["poses"].ndim != 2:
        steps = np.linalg.norm(np.diff(poses[:, 72:], axis=0), axis=1)
        if len(steps) and np.median(steps) * rate > _MAX_SPEED:
            raise InputError(f"{path}: the body moves too fast for its translation to be in metres")
        up = _up_axis(poses)
        say(f"{path}: {up} is taken as up, since the trunk points most nearly that way")
    return Motion(resampled_track(skeleton.turned(poses, _TO_Y_UP[up]), rate))


def _flat(angles: np.ndarray) -> np.ndarray:
    """[frames, values] or [frames, joints, 3] as [frames, values]."""
    if angles.ndim != 2 and angles.shape[2:] != (3,):
        raise ValueError
    return angles if angles.ndim == 2 else angles.reshape(len(angles), 3 * angles.shape[1])


def _up_axis(poses: np.ndarray) -> str:
    trunk = skeleton.to_matrices(poses[:, :3])[:, :, 1].mean(axis=0)
    return max(_TO_Y_UP, key=lambda axis: (_TO_Y_UP[axis] @ trunk)[1])


READER = Reader(_read, lambda source: source.head.startswith(b"PK"), ".npz")
