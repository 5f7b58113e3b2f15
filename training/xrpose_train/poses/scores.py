"""A pose decoder's errors, in the metrics of the sparse-IMU literature."""

from collections.abc import Callable, Sequence

import numpy as np

from xrpose.body import skeleton
from xrpose.body.skeleton import JOINT
from xrpose.clock import FRAME_RATE
from xrpose.formats.files import StrPath
from xrpose.imu import frame
from xrpose.imu.pose_decoder import PoseDecoder
from xrpose_train.poses.data import Clip
from xrpose_train.poses.geometric import USUAL_SIX

HEADER = ["", "angle, °", "SIP, °", "position, cm", "jitter, km/s³", "drift, %"]
_SIP_JOINTS = [
    JOINT[f"{side}_{part}"] for side in ("left", "right") for part in ("shoulder", "hip")
]


def askew(frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each sensor mounted with an error of 2° about each axis."""
    orientations, accelerations = frame.split(frames)
    errors = skeleton.to_matrices(rng.normal(0, np.radians(2), (len(frame.SENSORS), 3)))
    return frame.join(orientations @ errors, accelerations)


CASES: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "17 sensors": lambda frames, _: frames,
    "17, mounted 2° off": askew,
    "6 sensors": lambda frames, _: np.where(
        np.take(USUAL_SIX, frame.SENSOR_OF_VALUE), frames, np.nan
    ),
}


def score(model: StrPath, clips: Sequence[Clip]) -> list[list[str]]:
    """A row under HEADER for each of CASES. Drift is the miss over one second, against the path."""
    rows = []
    for name, wear in CASES.items():
        rng, decoder = np.random.default_rng(0), PoseDecoder(model)
        parts = [
            _errors(decoder(wear(imu, rng), user), truth) for user, (imu, truth) in enumerate(clips)
        ]
        *means, miss, path = (np.concatenate(each).mean() for each in zip(*parts, strict=True))
        rows.append(
            [name, *(f"{x:.2f}" for x in means), f"{100 * miss / path:.0f}" if path else "-"]
        )
    return rows


def _errors(poses: np.ndarray, truth: np.ndarray) -> list[np.ndarray]:
    angles = skeleton.angle_errors(poses, truth)
    ours, theirs = (skeleton.joint_positions(skeleton.global_rotations(p)) for p in (poses, truth))
    jerk = np.diff(ours, 3, axis=0) * FRAME_RATE**3 / 1000
    ours_way, their_way = (
        p[FRAME_RATE:, [72, 74]] - p[:-FRAME_RATE, [72, 74]] for p in (poses, truth)
    )
    vectors = (ours - theirs) * 100, jerk, ours_way - their_way, their_way
    return [angles, angles[:, _SIP_JOINTS], *(np.linalg.norm(x, axis=-1) for x in vectors)]
