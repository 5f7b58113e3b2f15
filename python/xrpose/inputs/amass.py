"""AMASS's .npz files: SMPL poses with Z up, at any frame rate."""

import numpy as np

from xrpose.body import skeleton
from xrpose.errors import InputError
from xrpose.formats.files import read_arrays
from xrpose.inputs.reader import Motion, Reader, Source, require_plausible_poses, resampled_track


def _read(source: Source) -> Motion:
    path = source.path
    arrays = read_arrays(path, ["poses"], ["trans", "mocap_framerate", "mocap_frame_rate"])
    try:
        poses = np.zeros((len(arrays["poses"]), 75), np.float32)
        # SMPL-H and SMPL-X share only the first 22 joints with SMPL.
        width = 72 if arrays["poses"].shape[1] == 72 else 66
        poses[:, :width], poses[:, 72:] = arrays["poses"][:, :width], arrays.get("trans", 0)
        rate = float(np.ravel(arrays.get("mocap_framerate", arrays.get("mocap_frame_rate", 0)))[0])
    except (ValueError, TypeError, IndexError):
        raise InputError(
            f"{path}: needs poses [frames, 66 or more] and trans [frames, 3]"
        ) from None
    if not 1 <= rate <= 10_000:
        raise InputError(f"{path}: needs a mocap_framerate from 1 to 10,000")
    require_plausible_poses(poses, path)
    return Motion(resampled_track(skeleton.turned(poses, skeleton.Z_UP_TO_Y_UP), rate))


READER = Reader(_read, lambda source: source.head.startswith(b"PK"), ".npz")
