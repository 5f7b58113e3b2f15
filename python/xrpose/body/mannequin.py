"""A solid figure of tapered capsules on the skeleton, for drawing poses without a licensed mesh."""

import numpy as np

from xrpose.body import skeleton

# Joint, then each end as (x, y, z, radius) in the joint's frame. * parts are mirrored to the right.
_PARTS = (
    ("pelvis", (-0.055, -0.035, -0.005, 0.102), (0.055, -0.035, -0.005, 0.102)),
    ("spine1", (0.035, -0.07, 0.005, 0.092), (0.035, 0.11, 0.005, 0.088)),
    ("spine1", (-0.035, -0.07, 0.005, 0.092), (-0.035, 0.11, 0.005, 0.088)),
    ("spine3", (0.04, -0.06, 0.005, 0.090), (0.06, 0.08, 0.005, 0.104)),
    ("spine3", (-0.04, -0.06, 0.005, 0.090), (-0.06, 0.08, 0.005, 0.104)),
    ("neck", (0, -0.03, 0, 0.052), (0, 0.09, 0.015, 0.043)),
    ("head", (0, 0.03, 0.03, 0.064), (0, 0.095, 0.008, 0.088)),
    ("head", (0, 0.075, 0.088, 0.010), (0, 0.048, 0.098, 0.014)),
    ("*_collar", (-0.03, 0.03, 0, 0.050), (0.11, 0.02, 0, 0.056)),
    ("*_shoulder", (0, 0, 0, 0.054), (0.28, 0, 0, 0.039)),
    ("*_elbow", (0, 0, 0, 0.041), (0.25, 0, 0, 0.026)),
    ("*_wrist", (0.035, 0, 0.012, 0.024), (0.145, -0.008, 0.014, 0.014)),
    ("*_wrist", (0.035, 0, -0.012, 0.024), (0.135, -0.008, -0.014, 0.014)),
    ("*_wrist", (0.03, -0.005, 0.02, 0.017), (0.08, -0.015, 0.058, 0.011)),
    ("*_hip", (0, 0, 0, 0.086), (0, -0.41, 0, 0.054)),
    ("*_knee", (0, 0, 0, 0.054), (0, -0.13, -0.008, 0.056)),
    ("*_knee", (0, -0.13, -0.008, 0.056), (0, -0.41, 0, 0.033)),
    ("*_ankle", (0, -0.035, -0.02, 0.040), (0, -0.045, 0.13, 0.030)),
    ("*_foot", (0, 0.005, 0, 0.030), (0, -0.002, 0.05, 0.023)),
)
_CAPSULES = [
    (joint, np.array(ends) * (sign, 1, 1, 1))
    for name, *ends in _PARTS
    for joint, sign in skeleton.on_each_side(name)
]
JOINTS = np.array([joint for joint, _ in _CAPSULES])
_ENDS = np.array([ends for _, ends in _CAPSULES])
RADII = _ENDS[..., 3]
CENTRES = skeleton.Points(JOINTS.repeat(2), _ENDS[..., :3].reshape(-1, 3))


def capsule_ends(poses: np.ndarray) -> np.ndarray:
    """Poses [n, 75] to the capsules' ends [n, capsules, 2, 3], with the root at zero."""
    return CENTRES.at(skeleton.global_rotations(poses)).reshape(len(poses), len(RADII), 2, 3)


def lowest(rotations: np.ndarray) -> np.ndarray:
    """Global rotations [..., 24, 3, 3] to the height [...] of the lowest point over the root."""
    return (CENTRES.at(rotations)[..., 1] - RADII.ravel()).min(axis=-1)


def grounded(poses: np.ndarray) -> np.ndarray:
    """`poses` [n, 75], raised where they are below the floor, as with no translation."""
    poses = np.array(poses, np.float32)
    poses[:, 73] = np.maximum(poses[:, 73], -lowest(skeleton.global_rotations(poses)))
    return poses


def t_pose() -> np.ndarray:
    """The pose [75] of a body about which nothing is known yet, standing on the floor."""
    pose = np.zeros(skeleton.POSE_SIZE, np.float32)
    pose[73] = -lowest(np.tile(np.eye(3), (24, 1, 1)))
    return pose
