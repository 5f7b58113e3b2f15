"""Training pairs of IMU frames and poses, from motion capture."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import grey_opening, uniform_filter1d

from xrpose.body import mannequin, skeleton
from xrpose.body.resample import resample
from xrpose.body.root import FEET
from xrpose.body.skeleton import JOINT, JOINTS
from xrpose.clock import FRAME_RATE
from xrpose.errors import InputError
from xrpose.imu import frame
from xrpose.imu.virtual import virtual_imus
from xrpose.inputs.amass import holds_only_shape
from xrpose.inputs.motion import SUFFIXES, read_motion
from xrpose_train.poses.geometric import WINDOW, Examples

_MIRROR_JOINT = [
    JOINT[name.replace("left", "right") if "left" in name else name.replace("right", "left")]
    for name in JOINTS
]
_COLLARS = [JOINT["left_collar"], JOINT["right_collar"]]
_BALL_JOINTS = [JOINT[name] for name in JOINTS if name.endswith(("hip", "shoulder"))]
_LIMBS = [JOINT[name] for name in JOINTS if name.endswith(("hip", "knee", "elbow", "wrist"))]
_PIECE_FRAMES = 30


class Clip(NamedTuple):
    imu: np.ndarray
    poses: np.ndarray


def motion_files(paths: Sequence[Path]) -> list[Path]:
    """The files named, and the motion files anywhere below the folders named."""
    files: list[Path] = []
    for path in paths:
        found = [path]
        if path.is_dir():
            below = (file for file in sorted(path.rglob("*")) if not holds_only_shape(file))
            found = [file for file in below if file.suffix.lower() in SUFFIXES]
        if not found:
            raise InputError(f"{path}: holds no motion file ({', '.join(SUFFIXES)})")
        files += found
    # A shell's *.npz names AMASS's shapes too. If that is all there is, the reader says why.
    return [file for file in files if not holds_only_shape(file)] or files


def is_dip_test(path: Path) -> bool:
    """DIP-IMU's usual split tests on its subjects 9 and 10."""
    return path.suffix == ".pkl" and path.parent.name in ("s_09", "s_10")


def load_clips(files: Iterable[Path]) -> list[Clip]:
    """Those that have true poses."""
    motions = map(read_motion, files)
    return [Clip(each.imus(), each.poses[: len(each)]) for each in motions if each.poses]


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


def training_pairs(clips: Iterable[Clip], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Frames [n, 204] and poses [n, 72]: each clip as it is, and once more in varied pieces."""
    rng, frames, targets = np.random.default_rng(seed), [], []
    for imu, clip in clips:
        whole = np.isfinite(imu).all(axis=1)
        frames.append(imu[whole])
        targets.append(clip[whole, :72])
        for piece in np.array_split(clip, max(len(clip) // _PIECE_FRAMES, 1)):
            frames.append(virtual_imus(poses := varied(piece, rng)))
            targets.append(poses[:, :72])
    return np.concatenate(frames), np.concatenate(targets)


def exaggerated(poses: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The motion with other ranges and stances, so that a model learns anatomy and not habits.

    Knees and elbows stay hinges.
    """
    turns = poses[:, :72].reshape(-1, 24, 3).copy()
    turns[:, _LIMBS] *= rng.uniform(0.7, 1.45, (len(_LIMBS), 1))
    local = skeleton.to_matrices(turns)
    local[:, _BALL_JOINTS] = (
        skeleton.to_matrices(rng.normal(0, 0.25, (len(_BALL_JOINTS), 3))) @ local[:, _BALL_JOINTS]
    )
    return np.hstack([skeleton.to_axis_angles(local).reshape(-1, 72), poses[:, 72:]])


def _variants(clip: Clip, rng: np.random.Generator) -> Iterator[Clip]:
    yield clip
    tempo = FRAME_RATE * rng.uniform(0.75, 1.3)
    poses = np.vstack(list(resample([mirrored(clip.poses)], tempo)))
    yield Clip(virtual_imus(poses), poses)
    yield _without_translation(clip.poses[::-1])
    for piece in np.array_split(poses, max(len(poses) // (2 * WINDOW), 1)):
        yield _without_translation(exaggerated(piece, rng))


def _without_translation(poses: np.ndarray) -> Clip:
    """For motion with unrealistic footsteps, which must not be a target for the root."""
    return Clip(virtual_imus(poses), np.pad(poses[:, :72], ((0, 0), (0, 3))))


def training_windows(clips: Iterable[Clip], seed: int) -> Examples:
    """Each clip as it is, mirrored at another tempo, backwards, and `exaggerated`."""
    rng, parts, starts, total = np.random.default_rng(seed), [], [], 0
    for clip in clips:
        for imu, poses in _variants(clip, rng):
            if len(poses) >= WINDOW:
                rotations = skeleton.global_rotations(poses).astype(np.float32)
                parts.append((imu, rotations, _root_cues(rotations, poses[:, 72:])))
                has_pelvis = frame.present(imu)[:, frame.PELVIS]
                usable = sliding_window_view(has_pelvis, WINDOW).all(axis=1)
                starts.append(total + np.flatnonzero(usable))
                total += len(poses)
    if not sum(map(len, starts)):
        raise InputError(
            f"no clip has {WINDOW} frames in a row with true poses and a pelvis sensor"
        )
    imu, rotations, root = map(np.concatenate, zip(*parts, strict=True))
    return Examples(imu, rotations, root, np.concatenate(starts))


def _root_cues(rotations: np.ndarray, translation: np.ndarray) -> np.ndarray:
    """What `RootTracker` should be told, [n, 8]; NaN for a clip that does not track its root."""

    def velocity(positions: np.ndarray) -> np.ndarray:
        return uniform_filter1d(np.gradient(positions, axis=0), 5, axis=0) * FRAME_RATE

    feet = skeleton.joint_positions(rotations)[:, FEET] + translation[:, None]
    height = mannequin.lowest(rotations) + translation[:, 1]
    # Against the floor of the last and next moments, so that stairs do not count as flight.
    floor = grey_opening(height, FRAME_RATE)
    cues = np.c_[
        velocity(translation), np.linalg.norm(velocity(feet), axis=2) < 0.3, height - floor
    ]
    return (cues if translation.any() else np.full_like(cues, np.nan)).astype(np.float32)
