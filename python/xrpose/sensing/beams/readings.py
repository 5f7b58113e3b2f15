"""Checks on measured windows of sweeps [sweeps, 50, 56]: missing readings, and the unit."""

import numpy as np
from scipy import ndimage

DECIBELS, LINEAR = "dB", "linear power"
# No receiver reads so little. It is what meters and loggers write for the logarithm of zero.
_FLOOR_DB = -200
_MOST_MISSING = 0.1


def repaired(window: np.ndarray) -> np.ndarray | None:
    """The window with its missing readings filled in, or None if it cannot be read.

    A missing reading is NaN, infinite, or at most -200. It takes its beam pair's mean over the
    window, and a pair with no reading at all takes the nearest pair's. A window cannot be read
    if over a tenth is missing, or if nothing in it changes, since even noise would.
    """
    window = np.asarray(window, np.float32)
    known = (window > _FLOOR_DB) & (window < np.inf)
    if not known.all():
        if known.mean() < 1 - _MOST_MISSING:
            return None
        counts = known.sum(axis=0)
        means = window.sum(axis=0, dtype=float, where=known) / np.maximum(counts, 1)
        window = np.where(known, window, means.astype(np.float32))
        rows, columns = ndimage.distance_transform_edt(
            counts == 0, return_distances=False, return_indices=True
        )
        window = window[:, rows, columns]
    return None if (window == window[0]).all() else window


def unit_of(window: np.ndarray) -> str | None:
    """DECIBELS or LINEAR for a repaired window of raw sweeps, or None if it could be either.

    Linear power is never negative. Positive dB, such as an SNR, differ from it in their noise,
    which is about the same on strong and weak beam pairs and does not grow with the level.
    """
    pairs = window.reshape(len(window), -1)
    if np.mean(pairs[0] < 0) > 0.01:
        return DECIBELS
    levels, noise = pairs.mean(axis=0, dtype=float), abs(np.diff(pairs, axis=0)).mean(axis=0)
    if not 1 < levels.max() < -_FLOOR_DB:
        return LINEAR
    order = levels.argsort()
    weak, strong = order[: len(order) // 2], order[-len(order) // 100 :]
    stands_out = all(x[strong].mean() > 20 * x[weak].mean() > 0 for x in (levels, noise))
    return LINEAR if stands_out else None
