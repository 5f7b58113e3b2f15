"""A cell's headset, as one block around its state machine."""

import threading
from collections import deque

import numpy as np

from gnuradio.xrpose.radio.cell_node import LEAD, CellNode
from gnuradio.xrpose.runtime import ports
from gnuradio.xrpose.runtime.base import BUFFER_ITEMS, WORK_DONE, Block, Hierarchy
from xrpose.imu.frame import FRAME_SIZE
from xrpose.mac.headset import Headset
from xrpose.mac.schedule import FRAME, Transmission


class _Motion(Block):
    """Holds the IMU frames that are yet to be sent. Of a `live` source it keeps only the newest.

    Attributes:
        played: how many of its frames have been due, whether or not they were sent.
    """

    def __init__(self, live: bool) -> None:
        super().__init__([ports.IMU], [])
        self._live, self._closed, self._changed = live, False, threading.Condition()
        self._waiting = deque[np.ndarray](maxlen=1 if live else None)
        self._current: np.ndarray | None = np.full(FRAME_SIZE, np.nan, np.float32)
        self._start: int | None = None  # Of the cell's frame that the current one belongs to.
        self.played = 0

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int | None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or len(self._waiting) < BUFFER_ITEMS)
            if self._closed:
                return WORK_DONE
            self._waiting.extend(inputs[0].copy())
            self._changed.notify_all()
        return None

    def finish(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def cut(self) -> None:
        """End the motion here."""
        with self._changed:
            self._waiting.clear()
            self.finish()

    def frame_for(self, start: int) -> np.ndarray | None:
        """For the cell's frame that begins at the sample `start`. The first call starts it."""
        steps = 1 if self._start is None else round((start - self._start) / FRAME)
        self._start = start
        with self._changed:
            for _ in range(1 if self._live else steps):
                self._changed.wait_for(lambda: self._live or self._closed or self._waiting)
                if self._waiting:
                    self._current = self._waiting.popleft()
                elif self._closed:
                    self._current = None
                if self._current is not None:
                    self.played += steps if self._live else 1
                self._changed.notify_all()
        return self._current

    def has_ended(self, now: int) -> bool:
        """Once it has started, it runs on whether or not it is sent."""
        if self._start is not None and (missed := (now - self._start) // FRAME - 1) > 0:
            self.frame_for(self._start + missed * FRAME)
        return self._closed and (self._live or not self._waiting)


class _HeadsetNode(CellNode):
    def __init__(self, motion: _Motion, user: int | None, lead: float) -> None:
        super().__init__(1, lead)
        self._motion, self.headset = motion, Headset(self._imu, user)

    def receive(self, streams: list[np.ndarray], start: int) -> None:
        self.headset.receive(streams[0], start)

    def transmit(self, until: int) -> list[Transmission]:
        late, bursts = self.headset.late, self.headset.transmit(until)
        self.late += self.headset.late - late
        return bursts

    def is_done(self) -> bool:
        ended = self._motion.has_ended(self.clock.now)
        return self.headset.left or (ended and self.headset.state != "joined")

    def finish(self) -> None:
        self._motion.cut()
        super().finish()

    def _imu(self, at: int) -> np.ndarray | None:
        lock = self.headset.lock
        return self._motion.frame_for(lock.start_of(lock.frame_at(at)))


class cell_headset(Hierarchy):
    """IMU frames and one antenna's samples, to timed bursts. It leaves when the frames end.

    The radio that sends the bursts must share its clock with the one that gives the samples.

    Args:
        user: the number for its person in the station's results. By default the station picks one.
        live: send the newest frame, as of a suit. Otherwise the motion waits until the headset has
            joined, and is then played by the cell's clock.
        lead: seconds by which a burst is made ahead of the samples that have come in.

    Attributes:
        headset: its `state`, `mode` and `full` tell how it fares.
    """

    def __init__(self, user: int | None = None, live: bool = False, lead: float = LEAD) -> None:
        self._motion = _Motion(live)
        self.node = _HeadsetNode(self._motion, user, lead)
        self.headset = self.node.headset
        super().__init__([ports.IMU, ports.SAMPLES], [ports.SAMPLES])
        self.connect(self, self._motion)
        self.connect((self, 1), self.node)
        self.connect(self.node.output, self)

    @property
    def played(self) -> int:
        """How many of the motion's frames have been due, whether or not they were sent."""
        return max(self._motion.played, self.headset.sent)

    def end(self) -> None:
        """Tell the station that it leaves, and end."""
        self._motion.cut()
