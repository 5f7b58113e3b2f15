"""The block that plays motion as IMU frames."""

import itertools
import time
from collections.abc import Iterator

import numpy as np

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import WORK_DONE, Block
from xrpose.air.waveform import MAX_USERS
from xrpose.body.skeleton import FRAME_RATE
from xrpose.errors import require_one_of
from xrpose.formats.files import StrPath
from xrpose.imu.virtual import virtual_imus
from xrpose.motion import load_motion

_CHUNK_FRAMES = 128


class motion_source(Block):
    """Motion to IMU frames, and on an optional second output the true poses.

    Args:
        motion: a BVH file, or a generated routine's name.
        users: how many people perform it, each from their own starting point. They take turns.
        repeat: loop for ever.
        realtime: emit 60 frames a second for each user. A throttle further down would leave
            seconds of motion queued in the buffers before it.

    Attributes:
        track: the poses of user 0.
    """

    def __init__(
        self, motion: StrPath = "demo", users: int = 1, repeat: bool = False, realtime: bool = False
    ) -> None:
        require_one_of("users", users, range(1, MAX_USERS + 1))
        super().__init__([], [ports.IMU, ports.POSE], optional_outputs=1)
        self.track, self._users, self._realtime = load_motion(motion), users, realtime
        turns = zip(*(self._perform(user, repeat) for user in range(users)), strict=True)
        self._items, self._sent = itertools.chain.from_iterable(turns), 0

    def start(self) -> bool:
        self._epoch = time.monotonic() - self._sent // self._users / FRAME_RATE
        return True

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        room = min(len(outputs[0]), self._wait_for_due()) if self._realtime else len(outputs[0])
        items = list(itertools.islice(self._items, room))
        if not items:
            return WORK_DONE
        frames, users = np.divmod(self._sent + np.arange(len(items)), self._users)
        for port, rows in zip(range(len(outputs)), zip(*items, strict=True), strict=False):
            outputs[port][: len(items)] = rows
            tags.write(
                self, port, user=users.tolist(), frame=frames.tolist(), lost=[False] * len(items)
            )
        self._sent += len(items)
        return len(items)

    def _wait_for_due(self) -> int:
        time.sleep(max(self._epoch + self._sent // self._users / FRAME_RATE - time.monotonic(), 0))
        frames = int((time.monotonic() - self._epoch) * FRAME_RATE) + 1
        return max(frames * self._users - self._sent, 1)

    def _perform(self, user: int, repeat: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        length = len(self.track)
        first = user * length // self._users
        spans = [(first, length), (0, first)]
        for begin, end in itertools.cycle(spans) if repeat else spans:
            for start in range(begin, end, _CHUNK_FRAMES):
                stop = min(start + _CHUNK_FRAMES, end)
                imus = virtual_imus(self.track, start, stop)
                yield from zip(imus, self.track[start:stop], strict=True)
