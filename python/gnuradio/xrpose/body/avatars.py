"""Blocks that show poses live, in a browser or in avatar software."""

import math
import sys
import time
from typing import TYPE_CHECKING

import numpy as np

from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import Block, Hierarchy
from xrpose.formats.files import StrPath
from xrpose.inputs.smpl import load_skin
from xrpose.outputs.streams import OneStreamEach
from xrpose.outputs.vmc import VmcSender
from xrpose.senders import Sender
from xrpose.sensing.beams.sweeps import BEAMS

if TYPE_CHECKING:
    from xrpose.outputs.live_page.viewer import Viewer


class FollowedPoses:
    """Reads the tags of a block's poses, and keeps to one stream of each user."""

    def __init__(self) -> None:
        self._senders, self._unmeasured = tags.Senders(), tags.Unmeasured()
        self._times, self._choice = tags.Follower("time", math.nan), OneStreamEach()

    def read(self, block: Block, count: int) -> list[tuple[int, Sender, bool]]:
        """The row and sender of each pose of a followed stream, and whether it was measured."""
        columns = (tag.read(block, count) for tag in (self._senders, self._unmeasured, self._times))
        now, followed = time.monotonic(), []
        for row, (sender, unmeasured, seconds) in enumerate(zip(*columns, strict=True)):
            if self._choice.admits(sender, not unmeasured, now if math.isnan(seconds) else seconds):
                followed.append((row, sender, not unmeasured))
        return followed


class vmc_sink(Block):
    """Poses, and hands on an optional second input, to avatar software by VMC over OSC.

    User N goes to the Nth port after `address`'s, and only one of that user's streams at a time.
    Poses that it has fallen behind on are skipped.
    """

    def __init__(self, address: str = "127.0.0.1:39539") -> None:
        self.sender = VmcSender(address)
        super().__init__([ports.POSE, ports.HANDS], [], optional_inputs=1)
        self._poses = FollowedPoses()

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        followed = self._poses.read(self, len(inputs[0]))
        newest = {sender.user: (row, measured) for row, sender, measured in followed}
        for user, (row, measured) in newest.items():
            curls = inputs[1][row] if len(inputs) > 1 else None
            self.sender.send(inputs[0][row], user, curls, measured)

    def finish(self) -> None:
        self.sender.close()


class _Poses(Block):
    def __init__(self, viewer: "Viewer", role: str) -> None:
        super().__init__([ports.POSE], [])
        self._viewer, self._role = viewer, role
        self._senders, self._unmeasured = tags.Senders(), tags.Unmeasured()

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        poses = inputs[0].copy()
        senders = self._senders.read(self, len(poses))
        flags = self._unmeasured.read(self, len(poses))
        for sender, pose, unmeasured in zip(senders, poses, flags, strict=True):
            self._viewer.show(sender, self._role, pose, not unmeasured)

    def finish(self) -> None:
        if self._role == "received":
            self._viewer.end_stream()


class _Hands(Block):
    def __init__(self, viewer: "Viewer") -> None:
        super().__init__([ports.HANDS], [])
        self._viewer = viewer

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        self._viewer.curls = inputs[0][-1].copy()


class _Sweeps(Block):
    def __init__(self, viewer: "Viewer") -> None:
        super().__init__([ports.SWEEP], [])
        self._viewer = viewer

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        self._viewer.sweeps.extend(inputs[0].reshape(-1, *BEAMS).copy())


class web_view(Hierarchy):
    """Received poses on a live 3D page, and optionally the sent ones, the hands and the sweeps.

    Args:
        address: where to serve it; loopback unless it names another host.
        smpl: an SMPL model file, to show in place of the mannequin.
        with_sent: whether GRC shows the second input.

    Attributes:
        viewer: the `Viewer`, for its figures, its slider and its last word.
    """

    def __init__(
        self, address: str = "127.0.0.1:8080", smpl: StrPath | None = None, with_sent: bool = False
    ) -> None:
        from xrpose.outputs.live_page.viewer import Viewer  # viser takes a second to import.

        self.viewer = viewer = Viewer(load_skin(smpl), address)
        print(f"xrpose: watch at {self.viewer.url}", file=sys.stderr)
        self._inputs = [
            _Poses(viewer, "received"),
            _Poses(viewer, "sent"),
            _Hands(viewer),
            _Sweeps(viewer),
        ]
        super().__init__([ports.POSE, ports.POSE, ports.HANDS, ports.SWEEP], [])
        for port, block in enumerate(self._inputs):
            self.connect((self, port), block)
