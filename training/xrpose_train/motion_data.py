"""Training pairs of IMU frames and poses, from motion capture."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from xrpose.body import skeleton
from xrpose.body.skeleton import JOINT, JOINTS
from xrpose.errors import InputError
from xrpose.imu.virtual import virtual_imus

_MIRROR_JOINT = [
    JOINT[name.replace("left", "right") if "left" in name else name.replace("right", "left")]
    for name in JOINTS
]
_COLLARS = [JOINT["left_collar"], JOINT["right_collar"]]
_PIECE_FRAMES = 30


def motion_files(paths: Sequence[Path]) -> list[Path]:
    """The files named, and the BVH files anywhere below the folders named."""
    files: list[Path] = []
    for path in paths:
        found = sorted(path.rglob("*.[bB][vV][hH]")) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path}: holds no BVH file")
        files += found
    return files


def mirrored(poses: np.ndarray) -> np.ndarray:
    """The same motion with left and right exchanged."""
    rotations = poses[:, :72].reshape(-1, 24, 3)[:, _MIRROR_JOINT] * (1, -1, -1)
    return np.hstack([rotations.reshape(-1, 72), poses[:, 72:] * (-1, 1, 1)])


def varied(poses: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The motion mirrored or not, facing another way, and with each limb set a little differently.

    Shoulders get more, since CMU's never move and a model would learn to ignore a shrug.
    """
    poses = mirrored(poses) if rng.random() < 0.5 else poses
    offsets = rng.normal(0, np.radians(5), (24, 3))
    offsets[[JOINT["left_hand"], JOINT["right_hand"]]] = 0
    offsets[_COLLARS] *= (1, 2, 3)
    turn = skeleton.to_matrices(np.array([0, rng.normal(0, np.radians(30)), 0]))
    rotations = turn @ skeleton.global_rotations(poses) @ skeleton.to_matrices(offsets)
    rotations[:, -2:] = rotations[:, -4:-2]  # The hands follow the wrists.
    return skeleton.to_poses(rotations, poses[:, 72:] @ turn.T)


def training_pairs(clips: Iterable[np.ndarray], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Frames [n, 204] and poses [n, 72]: each clip as it is, and once more in varied pieces."""
    rng, frames, targets = np.random.default_rng(seed), [], []
    for clip in clips:
        pieces = np.array_split(clip, max(len(clip) // _PIECE_FRAMES, 1))
        for poses in (clip, *(varied(piece, rng) for piece in pieces)):
            frames.append(virtual_imus(poses))
            targets.append(poses[:, :72])
    return np.concatenate(frames), np.concatenate(targets)
