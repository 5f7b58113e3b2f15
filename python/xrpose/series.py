"""A measurement over time, summarised in memory that does not grow."""

import threading
from collections.abc import Iterable

import numpy as np

_BINS = 1024


class Series:
    """Means over neighbouring frames. When its bins are full, each two merge into one.

    NaN stands for a frame without a measurement. One thread may append while another reads.

    Attributes:
        count: how many values it has been given.
    """

    def __init__(self) -> None:
        self.count, self.frames_per_bin = 0, 1
        self._values: list[float] = []
        self._frames: list[int] = []
        self._sums = np.zeros((2, _BINS))  # Of the values, and of how many there were.
        self._last, self._lock = -1, threading.RLock()

    def append(self, values: Iterable[float], frames: Iterable[int] | None = None) -> None:
        """Add the values of `frames`, or by default of the frames that come next."""
        with self._lock:
            self._values.extend(values)
            added = len(self._values) - len(self._frames)
            self._frames.extend(range(self.count, self.count + added) if frames is None else frames)
            self.count += added
            if len(self._values) >= _BINS:
                self._settle()

    @property
    def mean(self) -> float | None:
        """Over all frames, or None before the first measurement."""
        with self._lock:
            self._settle()
            total, count = self._sums.sum(axis=1).tolist()
        return total / count if count else None

    @property
    def measured(self) -> int:
        """How many of its values are not NaN."""
        with self._lock:
            self._settle()
            return int(self._sums[1].sum())

    def means(self) -> list[float | None]:
        """One for each bin up to the last frame's."""
        with self._lock:
            self._settle()
            used = self._sums[:, : self._last // self.frames_per_bin + 1].T.tolist()
        return [total / count if count else None for total, count in used]

    def _settle(self) -> None:
        values, frames = np.array(self._values, float), np.array(self._frames, int)
        self._values, self._frames, self._last = [], [], int(frames.max(initial=self._last))
        while self._last >= _BINS * self.frames_per_bin:
            merged = self._sums.reshape(2, -1, 2).sum(axis=2)
            self._sums = np.hstack([merged, np.zeros_like(merged)])
            self.frames_per_bin *= 2
        known = ~np.isnan(values)
        bins = frames[known] // self.frames_per_bin
        self._sums += np.bincount(bins, values[known], _BINS), np.bincount(bins, minlength=_BINS)
