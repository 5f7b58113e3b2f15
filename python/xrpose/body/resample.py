"""Brings poses at any frame rate to 60 Hz."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from xrpose.body.skeleton import local_rotations, to_axis_angles, to_matrices
from xrpose.clock import FRAME_RATE


def resample(chunks: Iterable[np.ndarray], rate: float) -> Iterator[np.ndarray]:
    """Chunks of poses [n, 75] at `rate` Hz to chunks at 60 Hz, by spherical interpolation."""
    # Files round their frame time: 0.0083333 and 0.00833 both mean 120 Hz.
    stride = (round(rate) if abs(rate - round(rate)) < 5e-4 * rate else rate) / FRAME_RATE
    previous: list[np.ndarray] = []
    first = written = 0
    for chunk in chunks:
        poses = np.concatenate([*previous, chunk])
        last = first + len(poses) - 1
        due = math.floor(last / stride + 1e-9) + 1
        if due > written:
            yield _interpolate(poses, np.arange(written, due) * stride - first)
        previous, first, written = [poses[-1:]], last, due


def _interpolate(poses: np.ndarray, at: np.ndarray) -> np.ndarray:
    before = at.astype(int)
    return blend(poses[before], poses[np.minimum(before + 1, len(poses) - 1)], at - before)


def blend(start: np.ndarray, end: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Poses [n, 75] that lie `fractions` [n] of the way from `start` to `end`.

    Rotations use spherical linear interpolation (slerp): R(t) = R0 exp(t log(R0^T R1)).
    """
    if not (fraction := fractions[:, None]).any():
        return start
    origin = local_rotations(start)
    delta = to_axis_angles(origin.swapaxes(2, 3) @ local_rotations(end))
    rotations = to_axis_angles(origin @ to_matrices(delta * fraction[..., None])).reshape(-1, 72)
    return np.hstack([rotations, start[:, 72:] + fraction * (end - start)[:, 72:]]).astype(
        np.float32
    )
