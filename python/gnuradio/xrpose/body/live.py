"""The base of the blocks that show poses live, with a playout buffer in front of them."""

import math
import threading
import time
from collections.abc import Sequence

import numpy as np

from gnuradio.xrpose.runtime import failures, ports, tags
from gnuradio.xrpose.runtime.base import Block
from xrpose.clock import FRAME_RATE
from xrpose.outputs.deadlines import LivePlayout, Shown
from xrpose.outputs.streams import OneStreamEach
from xrpose.senders import Sender

# Deadlines that are closer together than this are served in one call.
_SHORTEST_SLEEP = 0.004


class LiveSink(Block):
    """Calls `show` as poses come, and from a thread of its own when they are overdue.

    Args:
        playout: the delay in milliseconds; below zero it predicts.
        extra: an optional second input.

    Attributes:
        extras: that input's latest item for each sender.
        followed: of each user's streams, the one for an output that has room for only one.
    """

    def __init__(self, playout: float, extra: Sequence[ports.Port] = ()) -> None:
        self._playout = LivePlayout(playout)
        super().__init__([ports.POSE, *extra], [], optional_inputs=len(extra))
        self.extras, self.followed = dict[Sender, np.ndarray](), dict[int, Sender]()
        self._senders, self._unmeasured = tags.Senders(), tags.Unmeasured()
        self._recovered, self._choice = tags.Follower("recovered", False), OneStreamEach()
        self._times = tags.Follower("time", math.nan)
        self._lock, self._ended = threading.Lock(), threading.Event()

    def show(self, shown: Shown) -> None:
        """Never called twice at once, nor after `finish`."""
        raise NotImplementedError

    def begin(self) -> None:
        self._ended = threading.Event()
        threading.Thread(target=self._meet_deadlines, args=[self._ended], daemon=True).start()

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        now, count = time.monotonic(), len(inputs[0])
        with self._lock:
            senders, recovered = self._senders.read(self, count), self._recovered.read(self, count)
            measured = [not flag for flag in self._unmeasured.read(self, count)]
            times = self._times.read(self, count)
            for sender, flag, seconds in zip(senders, measured, times, strict=True):
                if self._choice.admits(sender, flag, now if math.isnan(seconds) else seconds):
                    self.followed[sender.user] = sender
            for items in inputs[1:]:
                self.extras.update(zip(senders, items.copy(), strict=True))
            for shown in self._playout.take(senders, inputs[0], measured, recovered, now):
                self.show(shown)

    def finish(self) -> None:
        with self._lock:
            self._ended.set()
            while held_back := self._playout.drain():
                time.sleep(1 / FRAME_RATE)
                for shown in held_back:
                    self.show(shown)

    def _meet_deadlines(self, ended: threading.Event) -> None:
        pause = 0.0
        try:
            while not ended.wait(pause):
                with self._lock:
                    for shown in [] if ended.is_set() else self._playout.overdue(time.monotonic()):
                        self.show(shown)
                    left = self._playout.deadline - time.monotonic()
                pause = min(max(left, _SHORTEST_SLEEP), 1 / FRAME_RATE)
        except Exception as error:
            failures.report(self, error)
