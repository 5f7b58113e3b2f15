"""A measurement for every frame, summarised in memory that does not grow."""

import numpy as np

_BINS = 1024


class Series:
    """Means over neighbouring frames. When its bins are full, each two merge into one.

    NaN stands for a frame without a measurement.
    """

    def __init__(self) -> None:
        self.count, self.frames_per_bin = 0, 1
        self._sums = np.zeros((2, _BINS))  # Of the values, and of how many there were.

    def append(self, values: np.ndarray) -> None:
        while self.count + len(values) > _BINS * self.frames_per_bin:
            merged = self._sums.reshape(2, -1, 2).sum(axis=2)
            self._sums = np.hstack([merged, np.zeros_like(merged)])
            self.frames_per_bin *= 2
        bins = (self.count + np.arange(len(values))) // self.frames_per_bin
        known = ~np.isnan(values)
        self._sums[0] += np.bincount(bins[known], values[known], _BINS)
        self._sums[1] += np.bincount(bins[known], minlength=_BINS)
        self.count += len(values)

    @property
    def mean(self) -> float | None:
        """Over all frames, or None before the first measurement."""
        total, count = self._sums.sum(axis=1).tolist()
        return total / count if count else None

    def means(self) -> list[float | None]:
        """One for each bin in use."""
        used = self._sums[:, : -(-self.count // self.frames_per_bin)]
        return [total / count if count else None for total, count in used.T.tolist()]
