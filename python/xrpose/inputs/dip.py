"""DIP-IMU's pickles: 17 calibrated sensors at 60 Hz, and in most files the true poses."""

import numpy as np

from xrpose.body.track import Track
from xrpose.errors import InputError
from xrpose.formats.pickles import read_pickle
from xrpose.imu import frame
from xrpose.inputs.reader import Motion, Reader, Source, recorded_motion, require_plausible_poses

_MAX_ACCELERATION = 100  # m/s². A file is refused if a tenth of its readings exceed this.


def _read(source: Source) -> Motion:
    path = source.path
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
    if np.percentile(sizes, 90) > _MAX_ACCELERATION:
        raise InputError(f"{path}: its accelerations are too large to be in m/s²")
    if poses is not None:
        require_plausible_poses(poses, path)
    found = frame.present(frames).sum(axis=0) > 0
    return recorded_motion([frames], found, None if poses is None else Track([poses]))


READER = Reader(_read, lambda source: source.head.startswith((b"\x80", b"(dp")), ".pkl")
