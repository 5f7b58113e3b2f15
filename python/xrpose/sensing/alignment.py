"""Brings streams with their own rates and delays onto one 60 Hz timeline."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from xrpose.body.skeleton import FRAME_RATE

# A stream that is this many seconds ahead of the output must wait.
_LEAD = 2.0


@dataclass
class _Stream:
    items: deque[tuple[float, np.ndarray]] = field(default_factory=deque)
    latest: float = -math.inf
    reached: float = -math.inf
    ended: bool = False


class Aligner:
    """A frame takes each stream's items up to its time, so it is due once all have come so far.

    Recordings therefore align exactly at any speed. A live stream may fall silent, though. After
    `patience` seconds, frames go on in real time without it, and what it sends later counts as new.
    """

    def __init__(self, patience: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._patience, self._clock = patience, clock
        self._streams: dict[str, _Stream] = {}
        self._frames = 0
        self._stalled: tuple[float, int] | None = None  # Since when, and at which frame.

    def open(self, name: str) -> None:
        self._streams[name] = _Stream()

    def close(self, name: str) -> None:
        self._streams[name].ended = True

    def has_room(self, name: str) -> bool:
        stream = self._streams[name]
        return not stream.items or stream.reached < self._frames / FRAME_RATE + _LEAD

    def add(self, name: str, times: Iterable[float], items: Iterable[np.ndarray | None]) -> None:
        """Items with their times in seconds. None only says that the stream has come so far."""
        stream = self._streams[name]
        for at, item in zip(times, items, strict=True):
            # Nothing new comes until just before its next item, so frames need not wait for that.
            period = at - stream.latest
            stream.latest, stream.reached = at, at + (period - 1e-4 if period < _LEAD / 10 else 0)
            if item is not None:
                stream.items.append((at, item))

    @property
    def finished(self) -> bool:
        streams = self._streams.values()
        return all(stream.ended for stream in streams) and self._frames >= self._reach(max, streams)

    def due(self) -> int:
        """How many frames can be taken now."""
        possible = self._reach(max, self._streams.values())
        running = [stream for stream in self._streams.values() if not stream.ended]
        complete = self._reach(min, running) if running else possible
        if complete > self._frames or possible <= self._frames == complete:
            self._stalled = None
            return max(complete - self._frames, 0)
        if not possible:
            return 0
        since, frame = self._stalled = self._stalled or (self._clock(), self._frames)
        if (waited := self._clock() - since) < self._patience:
            return 0
        return max(min(possible, frame + int(waited * FRAME_RATE) + 1) - self._frames, 0)

    def take(self) -> list[tuple[str, np.ndarray]]:
        """The next frame's items, each with its stream's name."""
        taken, now = [], self._frames / FRAME_RATE + 1e-6
        for name, stream in self._streams.items():
            while stream.items and stream.items[0][0] <= now:
                taken.append((name, stream.items.popleft()[1]))
        self._frames += 1
        return taken

    @staticmethod
    def _reach(choose: Callable[..., float], streams: Iterable[_Stream]) -> int:
        """The frames that the furthest or the least advanced of them covers."""
        reached = choose((stream.reached for stream in streams), default=-math.inf)
        return math.floor(max(reached * FRAME_RATE + 1e-4, -1)) + 1
