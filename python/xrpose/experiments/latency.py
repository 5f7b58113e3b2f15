"""Pose error against the playout delay, for frames that came through the coded link."""

import math
from collections.abc import Sequence

import numpy as np

from xrpose.body.forecast import HISTORY
from xrpose.body.resample import blend
from xrpose.body.skeleton import angle_errors
from xrpose.clock import FRAME_RATE
from xrpose.outputs.playout import LEAST_DELAY_MS, MOST_DELAY_MS, Playout

# Frames at each end of a stretch that are not scored, since some delay would look beyond it.
_LEAD_IN = max(MOST_DELAY_MS * FRAME_RATE // 1000, HISTORY)
_LEAD_OUT = -LEAST_DELAY_MS * FRAME_RATE // 1000


def playout_errors(
    poses: np.ndarray,
    lost: np.ndarray,
    burst_lost: np.ndarray,
    clean: np.ndarray,
    delays_ms: Sequence[float],
) -> np.ndarray:
    """What a live output would show of one user's timeline, which moves on when a burst arrives.

    Args:
        poses, clean: [n, 75], from the received and from the clean frames.
        lost, burst_lost: [n]. The first burst must have arrived.

    Returns:
        [n, delays, 3], NaN near the ends: degrees from the clean pose of one delay ago, degrees
        from the present one, and 1 where the pose was not measured.
    """
    errors = np.full((len(poses), len(delays_ms), 3), np.nan, np.float32)
    scored = np.arange(_LEAD_IN, len(poses) - _LEAD_OUT)
    for column, delay_ms in enumerate(delays_ms if len(scored) else ()):
        playout, given = Playout(delay_ms), 0
        shown, measured = np.empty_like(poses), np.empty(len(poses), bool)
        for now in range(scored[-1] + 1):
            if not burst_lost[now]:
                new = range(given, given := now + 1)
                playout.add([0] * len(new), new, poses[new], (~lost[new]).tolist())
            [shown[now]], [measured[now]] = playout.at([0], now)
        shares = np.full(len(scored), -playout.delay % 1)
        before, after = scored - math.ceil(playout.delay), scored - math.floor(playout.delay)
        for kind, truth in enumerate([blend(clean[before], clean[after], shares), clean[scored]]):
            errors[scored, column, kind] = angle_errors(shown[scored], truth).mean(axis=1)
        errors[scored, column, 2] = ~measured[scored]
    return errors
