"""A measurement for every frame, summarised in memory that does not grow."""

from collections.abc import Iterable

import numpy as np

_BINS = 1024


class Series:
    """Means over neighbouring frames. When its bins are full, each two merge into one.

    NaN stands for a frame without a measurement.
    """

    def __init__(self) -> None:
        self._binned, self.frames_per_bin = 0, 1
        self._fresh: list[float] = []
        self._sums = np.zeros((2, _BINS))  # Of the values, and of how many there were.

    def append(self, values: Iterable[float]) -> None:
        self._fresh.extend(values)
        if len(self._fresh) >= _BINS:
            self._settled()

    @property
    def count(self) -> int:
        return self._binned + len(self._fresh)

    @property
    def mean(self) -> float | None:
        """Over all frames, or None before the first measurement."""
        total, count = self._settled().sum(axis=1).tolist()
        return total / count if count else None

    def means(self) -> list[float | None]:
        """One for each bin in use."""
        used = self._settled()[:, : -(-self.count // self.frames_per_bin)]
        return [total / count if count else None for total, count in used.T.tolist()]

    def _settled(self) -> np.ndarray:
        while self.count > _BINS * self.frames_per_bin:
            merged = self._sums.reshape(2, -1, 2).sum(axis=2)
            self._sums = np.hstack([merged, np.zeros_like(merged)])
            self.frames_per_bin *= 2
        values, self._fresh = np.array(self._fresh, float), []
        known = np.flatnonzero(~np.isnan(values))
        bins = (self._binned + known) // self.frames_per_bin
        self._sums += np.bincount(bins, values[known], _BINS), np.bincount(bins, minlength=_BINS)
        self._binned += len(values)
        return self._sums
