"""A playout buffer: each sender's pose at a fixed delay, whether or not its frame has come."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from xrpose.body import skeleton
from xrpose.body.forecast import HISTORY, Forecaster
from xrpose.body.resample import blend
from xrpose.clock import FRAME_RATE
from xrpose.errors import InputError

# Predicting further ahead is guesswork, and the timeline fills no longer gap.
LEAST_DELAY_MS, MOST_DELAY_MS = -100, 250
_KEPT_FRAMES = 32
_LONGEST_RETURN = FRAME_RATE // 4
# After so many missing frames a forecast no longer moves, and need not be made again.
_AT_REST = FRAME_RATE // 2


def check_delay(delay_ms: float) -> float:
    if not LEAST_DELAY_MS <= delay_ms <= MOST_DELAY_MS:
        raise InputError(
            f"the playout delay must be from {LEAST_DELAY_MS} to {MOST_DELAY_MS} ms, "
            f"not {delay_ms:g}"
        )
    return delay_ms


class _Body:
    """One sender's latest frames, in a ring with no holes."""

    def __init__(self, number: int, pose: np.ndarray) -> None:
        self.poses = np.tile(pose.astype(np.float32), (_KEPT_FRAMES, 1))
        self.measured = np.zeros(_KEPT_FRAMES, bool)
        self.newest = number
        # What was shown last, how many frames were missing then, and whether any has come since.
        self.shown, self.missing, self.resumed = self.poses[0].copy(), 0, False
        # By how much it was shown off its true course at the end of a gap, which fades away.
        self.offset = np.zeros(skeleton.POSE_SIZE, np.float32)
        self.fade_start, self.fade_end = -math.inf, -math.inf

    def add(self, number: int, pose: np.ndarray, measured: bool) -> None:
        latest = self.poses[self.newest % _KEPT_FRAMES]
        if number <= self.newest - _KEPT_FRAMES or not (measured or (pose != latest).any()):
            return
        if number > self.newest + 1:
            gap = np.arange(max(self.newest, number - _KEPT_FRAMES) + 1, number)
            start, end = (np.tile(each, (len(gap), 1)) for each in (latest, pose))
            shares = (gap - self.newest) / (number - self.newest)
            self.poses[gap % _KEPT_FRAMES] = blend(start, end, shares)
            self.measured[gap % _KEPT_FRAMES] = False
        self.poses[number % _KEPT_FRAMES], self.measured[number % _KEPT_FRAMES] = pose, measured
        self.resumed |= number > self.newest
        self.newest = max(self.newest, number)

    def place(self, number: int) -> int:
        return max(number, self.newest + 1 - _KEPT_FRAMES) % _KEPT_FRAMES

    def was_measured(self, number: int) -> bool:
        return number <= self.newest and bool(self.measured[self.place(number)])


class Playout:
    """Gives the pose for the time `now` - delay. It has no clock: times are counted in frames.

    That is a frame that has come, an interpolation if later ones have, and otherwise a forecast,
    which comes to rest within half a second. After a gap the body rejoins its true course in half
    the gap's length, and at most in a quarter of a second.

    Args:
        delay_ms: below zero it predicts. Within 1 ms of a whole number of frames, it is that.

    Attributes:
        delay: in frames.

    Example:
        playout.add([sender], [41], poses, [True])
        poses, measured = playout.at([sender], 42)  # Frame 42 is due, and has not come.
    """

    def __init__(self, delay_ms: float = 0) -> None:
        delay = check_delay(delay_ms) * FRAME_RATE / 1000
        self.delay = round(delay) if abs(delay - round(delay)) <= FRAME_RATE / 1000 else delay
        self._bodies: dict[Hashable, _Body] = {}
        self._forecaster = Forecaster()

    def __contains__(self, sender: Hashable) -> bool:
        return sender in self._bodies

    def add(
        self,
        senders: Sequence[Hashable],
        numbers: Sequence[int],
        poses: np.ndarray,
        measured: Sequence[bool],
    ) -> None:
        """Take poses [n, 75], whose frame `numbers` must not wrap. Missing ones may be left out.

        A pose that is not finite is ignored, as is one that was not measured and only repeats the
        one before it.
        """
        rows = zip(senders, numbers, poses, measured, np.isfinite(poses).all(axis=1), strict=True)
        for sender, number, pose, flag, finite in rows:
            if finite:
                if sender not in self._bodies:
                    self._bodies[sender] = _Body(number, pose)
                self._bodies[sender].add(number, pose, flag)

    def forget(self, sender: Hashable) -> None:
        self._bodies.pop(sender, None)

    def at(
        self, senders: Sequence[Hashable], now: int | Sequence[int]
    ) -> tuple[np.ndarray, list[bool]]:
        """The poses to show, float32 [n, 75], and whether each counts as measured.

        A prediction counts as measured if the frame `now`, which it starts from, was.

        Args:
            senders: each must be `in` it.
            now: the newest frame that would have come on a clean link; for all, or for each.
        """
        bodies = [self._bodies[sender] for sender in senders]
        present = np.broadcast_to(now, len(bodies)).tolist()
        targets = [each - self.delay for each in present]
        self._start_fades(bodies, targets)
        poses, measured = self._estimate(bodies, targets), []
        self._apply_fades(bodies, targets, poses)
        for body, target, newest, pose in zip(bodies, targets, present, poses, strict=True):
            needed = min(math.ceil(target), newest)
            measured.append(body.was_measured(needed))
            body.shown[:], body.missing, body.resumed = pose, needed - body.newest, False
        return poses, measured

    def _estimate(self, bodies: list[_Body], targets: list[float]) -> np.ndarray:
        poses = np.empty((len(bodies), skeleton.POSE_SIZE), np.float32)
        ahead, between = [], []
        for row, (body, target) in enumerate(zip(bodies, targets, strict=True)):
            if min(body.missing, target - body.newest) >= _AT_REST and not body.resumed:
                poses[row] = body.shown
            elif target > body.newest:
                ahead.append(row)
            else:
                poses[row] = body.poses[body.place(math.floor(target))]
                between += [row] * (target % 1 > 0)
        if between:
            later = [bodies[x].poses[bodies[x].place(math.ceil(targets[x]))] for x in between]
            poses[between] = blend(poses[between], np.array(later), np.take(targets, between) % 1)
        if ahead:
            past = np.arange(1 - HISTORY, 1)
            history = [bodies[x].poses.take(bodies[x].newest + past, 0, mode="wrap") for x in ahead]
            leads = [targets[x] - bodies[x].newest for x in ahead]
            poses[ahead] = self._forecaster(np.array(history), np.array(leads))
        return poses

    def _start_fades(self, bodies: list[_Body], targets: list[float]) -> None:
        back = []
        for body, target in zip(bodies, targets, strict=True):
            if body.resumed and (frames := min(math.ceil(body.missing / 2), _LONGEST_RETURN)) > 1:
                body.fade_start, body.fade_end = target - 1, target - 1 + frames
                back.append(body)
        if back:
            true = self._estimate(back, [body.fade_start for body in back])
            shown = np.array([body.shown for body in back])
            turns = skeleton.local_rotations(true).swapaxes(2, 3) @ skeleton.local_rotations(shown)
            offsets = _poses(turns, (shown - true)[:, 72:])
            for body, offset in zip(back, offsets, strict=True):
                body.offset = offset

    def _apply_fades(self, bodies: list[_Body], targets: list[float], poses: np.ndarray) -> None:
        rows, offsets = [], []
        for row, (body, target) in enumerate(zip(bodies, targets, strict=True)):
            if target < body.fade_end:
                left = min((body.fade_end - target) / (body.fade_end - body.fade_start), 1)
                rows.append(row)
                offsets.append(body.offset * left**2 * (3 - 2 * left))  # Smoothstep.
        if rows:
            true, offset = poses[rows], np.array(offsets)
            turned = skeleton.local_rotations(true) @ skeleton.local_rotations(offset)
            poses[rows] = _poses(turned, (true + offset)[:, 72:])


def _poses(local: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.hstack([skeleton.to_axis_angles(local).reshape(-1, 72), places])
