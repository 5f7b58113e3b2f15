"""Xsens MVN's body model, which its files and its network stream share."""

import numpy as np

from xrpose.body import skeleton
from xrpose.imu.virtual import SENSOR_JOINTS

# MVN has X forward, Y left and Z up, and every segment is the identity in the T-pose.
AXES = np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]])
# For each of SMPL's joints, the index of its segment.
JOINT_SEGMENTS = np.array(
    [0, 19, 15, 2, 20, 16, 3, 21, 17, 4, 22, 18, 5, 11, 7, 6, 12, 8, 13, 9, 14, 10, 14, 10]
)
SENSOR_SEGMENTS = JOINT_SEGMENTS[SENSOR_JOINTS]


def segment_rotations(quaternions: np.ndarray) -> np.ndarray:
    """MVN's segment quaternions [..., 4] as rotations [..., 3, 3] in this project's axes."""
    return AXES @ skeleton.from_quaternions(quaternions) @ AXES.T
