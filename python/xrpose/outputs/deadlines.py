"""Drives a playout buffer by the wall clock, for outputs that are handed a stream of poses."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xrpose.clock import FRAME_RATE
from xrpose.outputs.playout import Playout
from xrpose.senders import Sender

# A frame is overdue after so many times the longest recent wait for one that came whole and in
# its turn. That allows for hopping, a radio's buffers and a busy host.
_PATIENCE = 1.4
# A silent body has come to rest after this many frames, and nothing more is shown of it.
_LONGEST_SILENCE = FRAME_RATE
_FORGET_SECONDS = 10 * 60


class Shown(NamedTuple):
    """A pose to show. `measured` has a flag for each frame since the last, and ends on its own."""

    sender: Sender
    pose: np.ndarray
    measured: list[bool]


class _Schedule:
    """When one sender's poses come.

    Attributes:
        newest, shown: the numbers of the last frame that came, and of the last that was shown.
    """

    def __init__(self) -> None:
        self.newest = self.shown = -1
        self.heard = self.overdue = math.inf
        self._waits = deque([1 / FRAME_RATE], maxlen=FRAME_RATE)

    def hear(self, frames: int, in_turn: bool, time: float) -> None:
        if in_turn and self.newest >= 0:
            self._waits.append(time - self.heard)
        self.newest, self.heard = self.newest + frames, time
        self.overdue = time + _PATIENCE * max(1 / FRAME_RATE, *self._waits)

    @property
    def deadline(self) -> float:
        """Of the frame after `shown`."""
        silence = self.shown - self.newest
        return self.overdue + silence / FRAME_RATE if silence < _LONGEST_SILENCE else math.inf


class LivePlayout:
    """Plays out each pose as it comes, and goes on at 60 Hz where the next one is overdue.

    So a clean link has no delay but `delay_ms`. Times are in seconds, by any steady clock.
    """

    def __init__(self, delay_ms: float = 0) -> None:
        self._playout, self._schedules = Playout(delay_ms), dict[Sender, _Schedule]()

    @property
    def deadline(self) -> float:
        """When `overdue` next has something to show, unless poses come before that."""
        return min((each.deadline for each in self._schedules.values()), default=math.inf)

    def take(
        self,
        senders: Sequence[Sender],
        poses: np.ndarray,
        measured: Sequence[bool],
        recovered: Sequence[bool],
        time: float,
    ) -> list[Shown]:
        """The next poses [n, 75] of a timeline, which has one for every frame of every sender."""
        rows_of, numbers = defaultdict[Sender, list[int]](list), []
        for row, sender in enumerate(senders):
            if sender not in self._schedules:
                self._schedules[sender] = _Schedule()
            rows_of[sender].append(row)
            numbers.append(self._schedules[sender].newest + len(rows_of[sender]))
        self._playout.add(senders, numbers, poses, measured)
        due = {}
        for sender, rows in rows_of.items():
            schedule = self._schedules[sender]
            schedule.hear(len(rows), all(measured[x] and not recovered[x] for x in rows), time)
            fresh = [measured[x] for x in rows if numbers[x] > schedule.shown]
            # A measured pose is the present, even if its turn has passed, as after a stall.
            if fresh or measured[rows[-1]]:
                schedule.shown, due[sender] = schedule.newest, fresh[:-1]
        return self._show(due)

    def overdue(self, time: float) -> list[Shown]:
        """The poses of those whose next frame has missed its deadline at `time`."""
        due = {}
        for sender, schedule in list(self._schedules.items()):
            if time >= schedule.deadline:
                skipped = min(int((time - schedule.deadline) * FRAME_RATE), _LONGEST_SILENCE)
                schedule.shown += skipped + 1
                due[sender] = [False] * skipped
            elif time - schedule.heard > _FORGET_SECONDS:
                del self._schedules[sender]
                self._playout.forget(sender)
        return self._show(due)

    def drain(self) -> list[Shown]:
        """Once no more poses will come: the next that the delay still holds back of each sender."""
        due = dict[Sender, list[bool]]()
        for sender, schedule in self._schedules.items():
            if schedule.shown - self._playout.delay < schedule.newest:
                schedule.shown, due[sender] = schedule.shown + 1, []
        return self._show(due)

    def _show(self, due: dict[Sender, list[bool]]) -> list[Shown]:
        """`due` has the flags of the frames that each sender skips."""
        senders = [sender for sender in due if sender in self._playout]
        poses, measured = self._playout.at(senders, [self._schedules[x].shown for x in senders])
        return [
            Shown(sender, pose, [*due[sender], flag])
            for sender, pose, flag in zip(senders, poses, measured, strict=True)
        ]
