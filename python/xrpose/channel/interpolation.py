"""A signal between its samples, by a Kaiser-windowed sinc."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

REACH = 12  # Samples: half the filter.
_STEPS = 512
_DISTANCES = np.arange(-REACH * _STEPS, REACH * _STEPS + 1) / _STEPS
_TABLE = np.pad(np.sinc(_DISTANCES) * np.kaiser(len(_DISTANCES), 3.0), 1).astype(np.float32)


def weights(distance: np.ndarray) -> np.ndarray:
    """How much a sample counts towards the signal `distance` samples away from it."""
    return _TABLE.take(((distance + REACH) * _STEPS + 1.5).astype(int), mode="clip")


_POLYPHASE = weights(np.arange(1 - REACH, REACH + 1) - np.arange(_STEPS + 1)[:, None] / _STEPS)


def first_reached(start: int, rate: float) -> int:
    """The first output of `resample` to which the input sample number `start` adds."""
    return start if rate == 1 else math.ceil((start - REACH) / rate)


def resample(x: np.ndarray, start: int, rate: float) -> np.ndarray:
    """Play `x` at `rate` times the speed. Output m is the signal at the input's time m rate.

    `x` begins at the input sample number `start` and has zeros on both sides, so the results for a
    stream's pieces add up to that for the whole. The result begins at `first_reached`.
    """
    if rate == 1:
        return x
    outputs = np.arange(first_reached(start, rate), (start + len(x) - 1 + REACH) / rate)
    times = outputs * rate
    whole = np.floor(times)
    windows = sliding_window_view(np.pad(x, 2 * REACH), 2 * REACH)
    taps = _POLYPHASE.take(np.rint((times - whole) * _STEPS).astype(int), axis=0)
    around = windows[whole.astype(int) - start + REACH + 1]
    parts = taps[:, None] @ around.view(np.float32).reshape(len(around), -1, 2)
    return np.asarray(parts.view(np.complex64).ravel())
