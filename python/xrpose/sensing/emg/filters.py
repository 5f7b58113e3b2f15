"""Causal conditioning of sEMG. Each filter keeps its state, so a stream may come in any chunks."""

import numpy as np
from scipy import signal

from xrpose.errors import InputError

BAND = 20.0, 450.0
MIN_RATE, MAX_RATE = 100, 20_000
# Both kinds of mains are notched, which costs a few per cent of the band and saves a setting.
_HUM = [mains * harmonic for mains in (50, 60) for harmonic in (1, 2, 3, 4)]
_NOTCH_WIDTH = 2.5


def require_rate(rate: float) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"the sEMG rate must be from {MIN_RATE} to {MAX_RATE:,} Hz, not {rate:g}")


class BandPass:
    """A Butterworth band-pass, with notches for the hum of 50 and 60 Hz mains.

    It passes 20 to 450 Hz, or up to just under half the rate.
    """

    def __init__(self, rate: float, channels: int) -> None:
        require_rate(rate)
        top = min(BAND[1], 0.49 * rate)
        notches = [signal.iirnotch(hum, hum / _NOTCH_WIDTH, rate) for hum in _HUM if hum < top]
        band = signal.butter(3, (BAND[0], top), "bandpass", output="sos", fs=rate)
        self._sections = np.vstack([band, *map(np.concatenate, notches)])
        self._state = np.zeros((len(self._sections), 2, channels))
        self._offset: np.ndarray | None = None

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """The next samples [n, channels], with n at least 1. NaN counts as silence."""
        if self._offset is None:  # Removed first, since a large offset would ring for seconds.
            self._offset = np.nan_to_num(samples[0].astype(float), posinf=0, neginf=0)
        centred = np.where(np.isfinite(samples), samples - self._offset, 0)
        filtered, self._state = signal.sosfilt(self._sections, centred, axis=0, zi=self._state)
        return np.asarray(filtered)


def is_envelope(samples: np.ndarray, rate: float) -> bool:
    """Whether sensors rectified and smoothed the signal themselves, as prosthetic ones do.

    An envelope's level rises and falls with its ripple. A raw signal's level is offset and drift.
    """
    length = round(rate / 4)
    pieces = samples[: len(samples) // length * length].reshape(-1, length, samples.shape[1])
    level, ripple = pieces.mean(axis=1), abs(np.diff(pieces, axis=1)).mean(axis=1)
    ranks = [x.argsort(axis=0).argsort(axis=0).T for x in (level, ripple)]
    rank_correlation = np.median([np.corrcoef(*pair)[0, 1] for pair in zip(*ranks, strict=True)])
    return bool(rank_correlation > 0.4 and np.median(level.std(axis=0) / ripple.mean(axis=0)) > 0.7)
