"""Brings streams with their own rates and delays onto one 60 Hz timeline."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from xrpose.clock import FRAME_RATE

# A stream that is this many seconds ahead of the output must wait.
_LEAD = 2.0
_LONGEST_PERIOD = 0.2


@dataclass
class _Stream:
    opened: float
    items: deque[tuple[float, np.ndarray]] = field(default_factory=deque)
    latest: float = -math.inf
    reached: float = -1 / FRAME_RATE
    shift: float = 0.0
    live: bool = True
    late: bool = False
    ended: bool = False

    @property
    def frames(self) -> int:
        """How many it covers."""
        return math.floor(self.reached * FRAME_RATE + 1e-4) + 1


class Aligner:
    """A frame takes each stream's items up to its time, so it is due once all have come so far.

    Recordings therefore align exactly at any speed. A live stream may fall silent, though, or its
    clock may lag. Once it is `patience` seconds behind another live one, frames go on without
    waiting for it, and its items count as they come, until it has caught up.
    """

    def __init__(self, patience: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._patience, self._clock = patience, clock
        self._streams: dict[str, _Stream] = {}
        self._frames = 0

    def open(self, name: str) -> None:
        self._streams[name] = _Stream(self._clock())

    def close(self, name: str, last: np.ndarray | None = None) -> None:
        """End a stream. The first frame that it does not cover gets the item `last`."""
        stream = self._streams[name]
        stream.ended, stream.late = True, False
        if last is not None:
            stream.items.append((stream.frames / FRAME_RATE, last))

    def __contains__(self, name: str) -> bool:
        return name in self._streams

    def has_room(self, name: str) -> bool:
        stream = self._streams[name]
        return not stream.items or stream.reached < self._frames / FRAME_RATE + _LEAD

    def add(self, name: str, times: Iterable[float], items: Iterable[np.ndarray]) -> None:
        """Items with their times in seconds."""
        stream = self._streams[name]
        for stamp, item in zip(times, items, strict=True):
            if all(each.ended or each.frames < self._frames for each in self._streams.values()):
                # The streams that it lagged behind have ended, so it now sets the pace.
                stream.shift = max(stream.shift, self._frames / FRAME_RATE - stamp)
            at = stamp + stream.shift
            # Nothing new comes until just before its next item, so frames need not wait for that.
            period = at - stream.latest
            stream.latest = at
            stream.reached = at + (period - 1e-4 if period < _LONGEST_PERIOD else 0)
            stream.items.append((at, item))
        # Only a recording can outrun the clock.
        stream.live &= stream.latest < 1.01 * (self._clock() - stream.opened) + 0.1

    @property
    def finished(self) -> bool:
        return all(each.ended and each.frames <= self._frames for each in self._streams.values())

    def due(self) -> int:
        """How many frames can be taken now."""
        running = [stream for stream in self._streams.values() if not stream.ended]
        if not running:
            reach = max((stream.frames for stream in self._streams.values()), default=0)
            return max(reach - self._frames, 0)
        now = max((stream.reached for stream in running if stream.live), default=-math.inf)
        for stream in running:
            behind = now - stream.reached
            stream.late = behind > (self._patience / 2 if stream.late else self._patience)
        return max(min(stream.frames for stream in running if not stream.late) - self._frames, 0)

    def take(self) -> list[tuple[str, np.ndarray]]:
        """The next frame's items, each with its stream's name."""
        taken, now = [], self._frames / FRAME_RATE + 1e-6
        further = self.due() - 1
        for name, stream in self._streams.items():
            while stream.items and stream.items[0][0] <= now:
                # Frames come in batches, over which a late stream's overdue items are spread.
                overdue = stream.late and stream.items[0][0] < now - 1 / FRAME_RATE
                if overdue and len(stream.items) <= further:
                    break
                taken.append((name, stream.items.popleft()[1]))
        self._frames += 1
        return taken
