"""Extrapolates poses with a small network, which `xrpose_train.forecaster` defines and trains."""

import numpy as np

from xrpose.body import skeleton
from xrpose.models import SHIPPED, Model

# How many poses it reads, and for how many frames it predicts.
HISTORY, HORIZON = 7, 12
# The joints, whose moves are in degrees, and then the root's translation in centimetres.
PARTS = 25
UNITS = np.array([*[180 / np.pi] * 24, 100], np.float32)[:, None]
# A larger step from frame to frame is a glitch. No forecast goes further than the second limit.
_LARGEST_STEP, _LARGEST_MOVE = 25, 75
# Beyond the horizon each step is this share of the one before, so that the body comes to rest.
_DAMPING = 0.75


def features(rotations: np.ndarray, places: np.ndarray) -> dict[str, np.ndarray]:
    """The network's inputs, which do not depend on where a body is or which way it faces.

    Args:
        rotations, places: global [n, HISTORY, 24, 3, 3] and the root's [n, HISTORY, 3], in the
            order of time.

    Returns:
        steps: [n, PARTS, HISTORY - 1, 3], from frame to frame. Each is in its joint's latest axes,
            and the translation is in the pelvis's.
        posture: [n, 24, 3, 3], each joint against its parent. The pelvis has only the way up.
    """
    latest = rotations[:, -1]
    # Half the sum of the axes' cross products is the axis of a turn times the sine of its angle.
    before, after = rotations[:, :-1], rotations[:, 1:]
    products = (
        np.einsum("...k,...k", before[..., i, :], after[..., j, :])
        - np.einsum("...k,...k", before[..., j, :], after[..., i, :])
        for i, j in ((1, 2), (2, 0), (0, 1))
    )
    turns = np.stack(list(products), axis=-1) / 2
    world = np.concatenate([turns, np.diff(places, axis=1)[:, :, None]], axis=2) * UNITS
    steps = world.swapaxes(1, 2) @ latest[:, [*range(24), 0]]
    posture = latest[:, [0, *skeleton.PARENTS[1:]]].swapaxes(2, 3) @ latest
    posture[:, 0] = latest[:, 0, 1:2]
    return {
        "steps": steps.clip(-_LARGEST_STEP, _LARGEST_STEP).astype(np.float32),
        "posture": posture.astype(np.float32),
    }


class Forecaster:
    """R(t + lead) = R(t) exp(move), for each joint's rotation in the world."""

    def __init__(self) -> None:
        self._model = Model(SHIPPED / "forecaster.onnx")

    def __call__(self, history: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """Poses [n, HISTORY, 75] to those that follow `leads` [n] frames after the last of each."""
        rotations = skeleton.global_rotations(history.reshape(-1, skeleton.POSE_SIZE))
        rotations = rotations.reshape(-1, HISTORY, 24, 3, 3)
        [moves] = self._model.run(["moves"], features(rotations, history[..., 72:]))
        move = np.einsum("npha,nh->npa", moves, _weights(leads))
        move /= np.maximum(np.linalg.norm(move, axis=2, keepdims=True) / _LARGEST_MOVE, 1) * UNITS
        latest = rotations[:, -1]
        places = history[:, -1, 72:] + np.einsum("nab,nb->na", latest[:, 0], move[:, 24])
        return skeleton.to_poses(latest @ skeleton.to_matrices(move[:, :24]), places)


def _weights(leads: np.ndarray) -> np.ndarray:
    """Of the predicted frames, [n, HORIZON]: linear between them, and a geometric series after."""
    within = np.minimum(leads, HORIZON)
    weights = np.maximum(1 - abs(within[:, None] - np.arange(1.0, HORIZON + 1)), 0)
    further = _DAMPING * (1 - _DAMPING ** (leads - within)) / (1 - _DAMPING)
    weights[:, -2:] += further[:, None] * (-1, 1)
    return weights.astype(np.float32)
