"""Finds the zero of sensors that give an envelope, which has an offset and drifts."""

from collections import deque

import numpy as np

# Levels and ripples are RMS over the channels, as shares of the calibration's RMS level.
_NEAR_ZERO = 0.1
# Working muscles make an envelope ripple by 0.01 or more. An offset does not ripple.
_STILL = 0.004
# These count windows, of which there are 20 a second.
_BIN, _RECENT, _SUSTAINED = 20, 10, 30
_BINS = 20


class Baseline:
    """Each channel's lowest level in the last 20 s for which the arm was relaxed.

    The time spent in a grip does not count, so the zero never rises to meet one.

    Args:
        lowest, highest: each channel's levels in the calibration. A recording may start in a grip,
            so `lowest` holds until the arm first relaxes.
        scale: the calibration's RMS level.
    """

    def __init__(self, lowest: np.ndarray, highest: np.ndarray, scale: float) -> None:
        self._prior: np.ndarray | None = lowest
        self._highest, self._scale = highest, scale
        self._lows = np.full((_BINS, len(lowest)), np.inf)
        self._ripples = deque[float](maxlen=_SUSTAINED)
        self._relaxed, self._grip_ripple = 0, 0.0

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        """The next windows [n, channels, length] to their zeros [n, channels]. NaN is left out."""
        variances = np.nan_to_num(windows.var(axis=2))
        ripples = np.sqrt(variances.mean(axis=1)) / self._scale
        return np.array(list(map(self._step, windows.mean(axis=2), ripples.tolist())))

    def _step(self, level: np.ndarray, ripple: float) -> np.ndarray:
        low = self._lows[self._relaxed // _BIN % _BINS]
        np.fmin(low, level, out=low)
        zero = self._lows.min(axis=0)
        self._ripples.append(ripple)
        recent = max(list(self._ripples)[-_RECENT:])
        if self._prior is not None:
            if len(self._ripples) == _SUSTAINED:
                self._grip_ripple = max(self._grip_ripple, min(self._ripples))
            # A noisy sensor is never still, but it is much stiller at rest than in a grip.
            if recent < max(_STILL, self._grip_ripple / 3):
                self._prior = None
            else:
                zero = np.where(zero <= self._highest, np.minimum(zero, self._prior), zero)
        above = np.fmax(level - zero, 0)
        if recent < _STILL or above @ above < len(above) * (_NEAR_ZERO * self._scale) ** 2:
            self._prior, self._relaxed = None, self._relaxed + 1
            if self._relaxed % _BIN == 0:
                self._lows[self._relaxed // _BIN % _BINS] = np.inf
        return np.asarray(zero)
