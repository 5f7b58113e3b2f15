"""The IMU frame, float32[204]: 17 row-major orientation matrices, then 17 accelerations.

Orientations are the identity in the T-pose. Accelerations are in m/s², in the world's frame with
Y up and gravity removed. NaN marks an absent sensor.
"""

import numpy as np

SENSORS = (
    "head",
    "sternum",
    "pelvis",
    *(
        f"{side}_{part}"
        for part in ("shoulder", "upper_arm", "forearm", "thigh", "shin", "hand", "foot")
        for side in ("left", "right")
    ),
)
PELVIS = SENSORS.index("pelvis")
STERNUM = SENSORS.index("sternum")
ORIENTATION_VALUES = 9 * len(SENSORS)
FRAME_SIZE = 12 * len(SENSORS)
SENSOR_OF_VALUE = np.r_[np.arange(len(SENSORS)).repeat(9), np.arange(len(SENSORS)).repeat(3)]


def join(orientations: np.ndarray, accelerations: np.ndarray) -> np.ndarray:
    """[n, 17, 3, 3] and [n, 17, 3] to frames [n, 204]."""
    parts = orientations.reshape(-1, ORIENTATION_VALUES), accelerations.reshape(-1, 51)
    return np.hstack(parts).astype(np.float32)


def split(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Frames [n, 204] to orientations [n, 17, 3, 3] and accelerations [n, 17, 3]."""
    orientations, accelerations = np.hsplit(frames, [ORIENTATION_VALUES])
    return orientations.reshape(-1, 17, 3, 3), accelerations.reshape(-1, 17, 3)


def present(frames: np.ndarray) -> np.ndarray:
    """Which sensors, bool [n, 17], have all their values."""
    orientations, accelerations = split(np.isfinite(frames))
    return np.logical_and(orientations.all(axis=(2, 3)), accelerations.all(axis=2))


def mark_absent(frames: np.ndarray) -> np.ndarray:
    """`frames` with NaN throughout each sensor that lacks a value, or holds no rotation."""
    with np.errstate(all="ignore"):
        whole = present(frames) & (abs(np.linalg.det(split(frames)[0]) - 1) < 0.5)
    return np.where(whole[:, SENSOR_OF_VALUE], frames, np.float32(np.nan))


AT_REST = join(np.tile(np.eye(3), (17, 1, 1)), np.zeros((17, 3)))[0]
