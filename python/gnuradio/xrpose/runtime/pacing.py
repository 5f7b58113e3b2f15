"""Real time, and a time limit, for sources."""

import time


def item_limit(seconds: float, rate: float) -> int:
    """How many items last `seconds`, and at least one; 0 seconds means no limit."""
    return max(round(seconds * rate), 1) if seconds else 1 << 62


class Pacer:
    """Holds a stream to `rate` items a second, in groups of `group` that are due together."""

    def __init__(self, rate: float, group: int = 1) -> None:
        self._period, self._group, self._epoch = group / rate, group, 0.0

    def wait(self, done: int) -> int:
        """Sleep until the item after `done` is due, and give how many are due by then."""
        self._epoch = self._epoch or time.monotonic() - done // self._group * self._period
        time.sleep(max(self._epoch + done // self._group * self._period - time.monotonic(), 0))
        groups = int((time.monotonic() - self._epoch) / self._period) + 1
        return max(groups * self._group - done, 1)
