"""The research data sets: AMASS and DIP-IMU."""

from pathlib import Path

import numpy as np

from xrpose.body import skeleton
from xrpose.errors import InputError
from xrpose.formats.files import read_arrays
from xrpose.formats.pickles import read_pickle
from xrpose.imu import frame

_IMPLAUSIBLE = 100  # m/s², if a tenth of all readings exceed it.


def read_amass(path: Path) -> tuple[np.ndarray, float]:
    """Poses [n, 75] with Y up, and their rate."""
    arrays = read_arrays(path, ["poses"], ["trans", "mocap_framerate", "mocap_frame_rate"])
    try:
        poses = np.zeros((len(arrays["poses"]), 75), np.float32)
        # Past SMPL's 72 values, those after the wrists are fingers and face.
        width = 72 if arrays["poses"].shape[1] == 72 else 66
        poses[:, :width], poses[:, 72:] = arrays["poses"][:, :width], arrays.get("trans", 0)
        rate = float(np.ravel(arrays.get("mocap_framerate", arrays.get("mocap_frame_rate", 0)))[0])
    except (ValueError, TypeError, IndexError):
        raise InputError(
            f"{path}: needs poses [frames, 66 or more] and trans [frames, 3]"
        ) from None
    if not 1 <= rate <= 10_000:
        raise InputError(f"{path}: needs a mocap_framerate from 1 to 10,000")
    return skeleton.turned(_checked(poses, path), skeleton.Z_UP_TO_Y_UP), rate


def read_dip(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """IMU frames [n, 204] at 60 Hz, and the true poses [n, 75] where the file has them."""
    data = read_pickle(path)
    try:
        orientations, accelerations = (
            np.asarray(data[key], float) for key in ("imu_ori", "imu_acc")
        )
        count = len(orientations)
        frames = frame.join(
            orientations.reshape(count, 17, 3, 3), accelerations.reshape(count, 17, 3)
        )
        truth = np.asarray(data["gt"], np.float32) if np.size(data.get("gt", ())) > 1 else None
        poses = None if truth is None else np.pad(truth.reshape(count, 72), ((0, 0), (0, 3)))
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InputError(
            f"{path}: needs imu_ori [frames, 17, 3, 3], imu_acc [frames, 17, 3] and perhaps gt"
        ) from None
    frames = frame.mark_absent(frames)
    if not (sizes := abs(frame.split(frames)[1][frame.present(frames)])).size:
        raise InputError(f"{path}: no sensor ever has a reading")
    if np.percentile(sizes, 90) > _IMPLAUSIBLE:
        raise InputError(f"{path}: its accelerations are too large to be in m/s²")
    return frames, None if poses is None else _checked(poses, path)


def _checked(poses: np.ndarray, path: Path) -> np.ndarray:
    if not (len(poses) and np.isfinite(poses).all()):
        raise InputError(f"{path}: its poses are empty, or hold NaN")
    if np.abs(poses[:, 3:72]).max() > 20:
        raise InputError(f"{path}: its poses are too large to be in radians")
    return poses
