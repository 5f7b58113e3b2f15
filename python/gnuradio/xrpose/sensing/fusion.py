"""The block that makes one avatar of the suit, the gestures and the grasps.

GNU Radio runs a block only while all its inputs flow, and here any may stop. So each input is a
sink of its own, and the output is a source; an `Aligner` lies between them.
"""

import math
import threading

import numpy as np

from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import WORK_DONE, Block, Hierarchy
from gnuradio.xrpose.runtime.ports import Port
from xrpose.clock import FRAME_RATE
from xrpose.errors import InputError
from xrpose.senders import Sender
from xrpose.sensing.alignment import Aligner
from xrpose.sensing.avatar import STREAMS, Avatar, State

_INPUTS = ports.POSE, ports.GESTURE, ports.GRASP, ports.GRASP
_OUTPUTS = ports.POSE, ports.HANDS, ports.STATE
# Long, because a source that gives nothing is put to sleep for a quarter of a second.
_WAIT_SECONDS = 1.0


class avatar_fusion(Hierarchy):
    """Poses, gestures, and the left and right grasps, to a pose, the hands and a state at 60 Hz.

    Any input may stay unconnected. It ends when all connected ones have. A pose is tagged `lost`
    if nothing measured the body; or, where only hands are connected, neither hand.

    Args:
        user: whose poses to take.
        patience: seconds by which a live stream may lag before the avatar goes on without it.
        stream: which of the transmitters that have used that number, from 0.
    """

    def __init__(self, user: int = 0, patience: float = 0.2, stream: int = 0) -> None:
        super().__init__(_INPUTS, _OUTPUTS)
        self._output = _Output(Aligner(patience))
        self._inputs = [
            _PoseInput(self._output, Sender(user, stream)),
            *(_Input(self._output, *each) for each in zip(STREAMS[1:], _INPUTS[1:], strict=True)),
        ]
        for port, block in enumerate(self._inputs):
            self.connect((self, port), block)
        self.expose_outputs(self._output, _OUTPUTS)


class _Output(Block):
    def __init__(self, aligner: Aligner) -> None:
        super().__init__([], _OUTPUTS, optional_outputs=2)
        self.aligner, self.changed, self.closed = aligner, threading.Condition(), False
        self._avatar = Avatar()

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        with self.changed:
            self.changed.wait_for(
                lambda: self.aligner.due() or self.aligner.finished, _WAIT_SECONDS
            )
            if self.aligner.finished:
                return WORK_DONE
            frames = [self.aligner.take() for _ in range(min(self.aligner.due(), len(outputs[0])))]
            self.changed.notify_all()
        lost = []
        for row, items in enumerate(frames):
            for stream, item in items:
                self._avatar.update(stream, item)
            pose, curls, state = self._avatar.step()
            lost.append(self._is_lost(state))
            for output, values in zip(outputs, (pose, curls, state), strict=False):
                output[row] = values
        numbers = range(self.nitems_written(0), self.nitems_written(0) + len(frames))
        tags.write(self, frame=numbers, time=[n / FRAME_RATE for n in numbers], lost=lost)
        return len(frames)

    def _is_lost(self, state: State) -> bool:
        if "pose" in self.aligner or "gesture" in self.aligner:
            return math.isnan(state.suit)
        return math.isnan(state.left) and math.isnan(state.right)

    def finish(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify_all()


class _Input(Block):
    def __init__(self, output: _Output, name: str, port: Port) -> None:
        super().__init__([port], [])
        self._output, self._name, self._unmeasured = output, name, np.full(port[1], np.nan)
        self._times = tags.Follower("time", math.nan)

    def begin(self) -> None:
        """Only connected inputs are started, and all before any block works."""
        self._output.aligner.open(self._name)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int | None:
        times, items = self._stamped(inputs[0].copy())
        output, aligner = self._output, self._output.aligner
        with output.changed:
            output.changed.wait_for(lambda: output.closed or aligner.has_room(self._name))
            aligner.add(self._name, times, items)
            output.changed.notify_all()
        return WORK_DONE if output.closed else None

    def finish(self) -> None:
        with self._output.changed:
            self._output.aligner.close(self._name, self._unmeasured)
            self._output.changed.notify_all()

    def _stamped(self, items: np.ndarray) -> tuple[list[float], list[np.ndarray]]:
        if math.isnan((times := self._times.read(self, len(items)))[0]):
            raise InputError(f"the fusion's {self._name} input needs a time tag on each item")
        return times, list(items)


class _PoseInput(_Input):
    """Takes one body's poses. One without a `time` tag comes a frame after the one before."""

    def __init__(self, output: _Output, sender: Sender) -> None:
        super().__init__(output, "pose", ports.POSE)
        self._sender, self._frame = sender, -1
        self._senders, self._flags = tags.Senders(), tags.Unmeasured()

    def _stamped(self, items: np.ndarray) -> tuple[list[float], list[np.ndarray]]:
        count, times, poses = len(items), [], []
        stamps, unmeasured = dict(tags.find(self, count, "time")), self._flags.read(self, count)
        for at, sender in enumerate(self._senders.read(self, count)):
            if sender == self._sender:
                self._frame = round(stamps[at] * FRAME_RATE) if at in stamps else self._frame + 1
                times.append(self._frame / FRAME_RATE)
                poses.append(self._unmeasured if unmeasured[at] else items[at])
        return times, poses
