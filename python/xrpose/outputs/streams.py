"""What live outputs know of a stream of poses: whether it has a signal, and which to follow."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from xrpose.clock import FRAME_RATE
from xrpose.senders import Sender

# The receiver blends shorter gaps, so they are no outage.
OUTAGE_SECONDS = 0.25
# The limit is longer when no poses arrive at all, because a busy host delivers them in bursts.
_STALL_SECONDS = 0.6
_WEAK_SHARE = 0.25


class Signal:
    """One body's latest pose, and how far it can be trusted. Times are the wall clock's.

    Attributes:
        pose: the latest [75], or None before the first.
        began, last_measured: when it was first heard of, and when a measured pose last came.
    """

    def __init__(self, now: float) -> None:
        self.pose: np.ndarray | None = None
        self.began = self.last_measured = now
        self._missed_in_a_row = 0
        self._missed = deque([False] * FRAME_RATE, maxlen=FRAME_RATE)

    def update(self, pose: np.ndarray, measured: bool, now: float) -> None:
        if np.isfinite(pose).all():
            self.pose = pose
        else:
            measured = False
        self._missed.append(not measured)
        if measured:
            self.last_measured, self._missed_in_a_row = now, 0
        else:
            self._missed_in_a_row += 1

    def outage(self, now: float) -> float:
        """For how many seconds there has been no signal, or 0 if there is one."""
        seconds = max(now - self.last_measured, self._missed_in_a_row / FRAME_RATE)
        limit = OUTAGE_SECONDS if self._missed_in_a_row else _STALL_SECONDS
        return seconds if seconds >= limit else 0.0

    def warning(self, now: float) -> str:
        """What is wrong with it, in words; empty if nothing is."""
        if seconds := self.outage(now):
            return f"no signal for {int(seconds)} s" if seconds >= 1 else "no signal"
        share = self._missed.count(True) / FRAME_RATE
        return f"weak signal, {round(share, 1):.0%} lost" if share >= _WEAK_SHARE else ""


@dataclass
class _Stream:
    began: float = math.inf
    last_measured: float = -math.inf
    last_given: float = -math.inf
    was_followed: bool = False


class OneStreamEach:
    """Follows one stream of each user, for an output that has room for only one body a user.

    It moves on to a stream that began after the followed one was last measured, which is a restart,
    or to any other once the followed one has ended, so that not even stand-ins come of it. It goes
    back to an earlier choice that is measured again.
    """

    def __init__(self) -> None:
        self._streams: dict[Sender, _Stream] = {}
        self._followed: dict[int, Sender] = {}

    def admits(self, sender: Sender, measured: bool, time: float) -> bool:
        """Take note of one pose, and say whether it is of the followed stream."""
        stream = self._streams.setdefault(sender, _Stream())
        followed = self._streams[self._followed.setdefault(sender.user, sender)]
        followed.was_followed, stream.last_given = True, time
        if measured:
            stream.began, stream.last_measured = min(stream.began, time), time
            # A second radio also begins after the first one's last frame, but no outage follows.
            silent = time - followed.last_measured >= OUTAGE_SECONDS
            restarted = silent and stream.began > followed.last_measured
            returned = stream.was_followed and stream.began < followed.began
            ended = time - followed.last_given >= _STALL_SECONDS
            if restarted or returned or ended:
                self._followed[sender.user] = sender
        return self._followed[sender.user] == sender
