"""The block that makes one avatar of the suit, the gestures and the grasps.

GNU Radio runs a block only while all its inputs flow, and here any may stop. So each input is a
sink of its own, and the output is a source; an `Aligner` lies between them.
"""

import math
import threading

import numpy as np

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import WORK_DONE, Block, Hierarchy
from gnuradio.xrpose.ports import Port
from xrpose.body.skeleton import FRAME_RATE
from xrpose.errors import InputError
from xrpose.sensing.alignment import Aligner
from xrpose.sensing.avatar import STREAMS, Avatar

_INPUTS = ports.POSE, ports.GESTURE, ports.GRASP, ports.GRASP
_OUTPUTS = ports.POSE, ports.HANDS, ports.STATE
_WAIT_SECONDS = 0.05


class avatar_fusion(Hierarchy):
    """Poses, gestures, and the left and right grasps, to a pose, the hands and a state at 60 Hz.

    Any input may stay unconnected. It ends when all connected ones have.

    Args:
        user: whose poses to take.
        patience: seconds by which a live stream may lag before the avatar goes on without it.
    """

    def __init__(self, user: int = 0, patience: float = 0.2) -> None:
        super().__init__(_INPUTS, _OUTPUTS)
        self._output = _Output(Aligner(patience))
        self._inputs = [
            _Input(self._output, name, port, user)
            for name, port in zip(STREAMS, _INPUTS, strict=True)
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
            if not (self.aligner.due() or self.aligner.finished):
                self.changed.wait(_WAIT_SECONDS)
            if self.aligner.finished:
                return WORK_DONE
            frames = [self.aligner.take() for _ in range(min(self.aligner.due(), len(outputs[0])))]
            self.changed.notify_all()
        for row, items in enumerate(frames):
            for stream, item in items:
                self._avatar.update(stream, item)
            for output, values in zip(outputs, self._avatar.step(), strict=False):
                output[row] = values
        first = self.nitems_written(0)
        tags.write(self, frame=range(first, first + len(frames)))
        return len(frames)

    def finish(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify_all()


class _Input(Block):
    def __init__(self, output: _Output, name: str, port: Port, user: int) -> None:
        super().__init__([port], [])
        self._output, self._name, self._user, self._poses = output, name, user, 0
        self._tags: list[tags.Follower] = [
            tags.Follower("user", 0),
            *(tags.Follower(x, False) for x in ("lost", "blind")),
        ]
        self._times = tags.Follower("time", math.nan)

    def start(self) -> bool:
        """Only connected inputs are started, and all before any block works."""
        self._output.aligner.open(self._name)
        return True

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
            self._output.aligner.close(self._name)
            self._output.changed.notify_all()

    def _stamped(self, items: np.ndarray) -> tuple[list[float], list[np.ndarray | None]]:
        if self._name != "pose":
            if math.isnan((times := self._times.read(self, len(items)))[0]):
                raise InputError(f"the fusion's {self._name} input needs a time tag on each item")
            return times, list(items)
        rows = zip(items, *(tag.read(self, len(items)) for tag in self._tags), strict=True)
        own = [None if any(flaws) else pose for pose, user, *flaws in rows if user == self._user]
        first, self._poses = self._poses, self._poses + len(own)
        return [frame / FRAME_RATE for frame in range(first, self._poses)], own
