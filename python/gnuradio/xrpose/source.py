"""The block that plays motion, or listens to a suit, and gives IMU frames."""

import itertools
from collections.abc import Iterator

import numpy as np

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import WORK_DONE, Block
from gnuradio.xrpose.pacing import Pacer, item_limit
from xrpose.air.waveform import MAX_USERS
from xrpose.body.skeleton import FRAME_RATE
from xrpose.errors import InputError, require_one_of
from xrpose.formats.files import StrPath
from xrpose.imu.calibration import Calibration
from xrpose.inputs.live import LiveInput, is_live
from xrpose.inputs.motion import Motion, load_motion

_CHUNK_FRAMES = 128


class motion_source(Block):
    """Motion to IMU frames, and on an optional second output the true poses, where there are any.

    Args:
        motion, calibrate, names: as for `xrpose.inputs.motion.load_motion`, or a live suit's URL.
        users: how many people perform it, each from their own starting point. They take turns.
        repeat: loop for ever.
        realtime: emit 60 frames a second for each user. A throttle further down would leave
            seconds of motion queued in the buffers before it.
        seconds: end after so long; 0 for no limit.

    Attributes:
        motion: what it plays; None for a live suit.
        frames: how many it has given for every user.
    """

    def __init__(
        self,
        motion: StrPath = "demo",
        users: int = 1,
        repeat: bool = False,
        realtime: bool = False,
        calibrate: str | None = None,
        names: StrPath | None = None,
        seconds: float = 0.0,
    ) -> None:
        require_one_of("users", users, range(1, MAX_USERS + 1))
        super().__init__([], [ports.IMU, ports.POSE], optional_outputs=1)
        self._users, self._sent, self._name = users, 0, motion
        self.motion: Motion | None = None
        self._live: LiveInput | None = None
        self._items: Iterator[tuple[np.ndarray, ...] | None]
        if is_live(motion):
            require_one_of("the users of a live suit", users, (1,))
            self._live = LiveInput(str(motion), calibrate, names)
            self._items = (None if imu is None else (imu,) for imu in self._live.frames())
        else:
            self.motion = played = load_motion(motion, calibrate, names)
            turns = (_perform(played, user * len(played) // users, repeat) for user in range(users))
            self._items = itertools.chain.from_iterable(zip(*turns, strict=True))
        self._pacer = Pacer(FRAME_RATE * users, users) if realtime else None
        self._limit = item_limit(seconds, FRAME_RATE) * users

    @property
    def frames(self) -> int:
        return self._sent // self._users

    @property
    def calibration(self) -> Calibration | None:
        origin = self._live or self.motion
        return origin.calibration if origin else None

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        room = min(len(outputs[0]), self._limit - self._sent)
        if self._live:
            room = min(room, 1)
        elif self._pacer:
            room = min(room, self._pacer.wait(self._sent))
        if not (taken := list(itertools.islice(self._items, room))):
            return WORK_DONE
        if not (items := [item for item in taken if item is not None]):
            return 0
        if len(outputs) > len(items[0]):
            raise InputError(f"{self._name}: has no true poses for the second output")
        frames, users = np.divmod(self._sent + np.arange(len(items)), self._users)
        labels = {"user": users.tolist(), "frame": frames.tolist(), "lost": [False] * len(items)}
        for port, output in enumerate(outputs):
            output[: len(items)] = [item[port] for item in items]
            tags.write(self, port, **labels)
        self._sent += len(items)
        return len(items)

    def finish(self) -> None:
        if self._live:
            self._live.close()


def _perform(motion: Motion, first: int, repeat: bool) -> Iterator[tuple[np.ndarray, ...]]:
    spans = [(first, len(motion)), (0, first)]
    for begin, end in itertools.cycle(spans) if repeat else spans:
        for start in range(begin, end, _CHUNK_FRAMES):
            stop = min(start + _CHUNK_FRAMES, end)
            truth = [motion.poses[start:stop]] if motion.poses else []
            yield from zip(motion.imus(start, stop), *truth, strict=True)
