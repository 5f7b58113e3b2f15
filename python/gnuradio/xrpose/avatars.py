"""Blocks that show poses live, in a browser or in avatar software."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import Block, Hierarchy
from gnuradio.xrpose.ports import Port
from xrpose.formats.files import StrPath
from xrpose.formats.smpl import load_skin
from xrpose.outputs.vmc import VmcSender
from xrpose.sensing.beams.sweeps import BEAMS

if TYPE_CHECKING:
    from xrpose.outputs.viewer import Viewer


class _Latest(Block):
    """Hands on each user's newest items, and skips any that it has fallen behind on."""

    def __init__(self, inputs: Sequence[Port], show: Callable[..., object]) -> None:
        super().__init__(inputs, [], optional_inputs=len(inputs) - 1)
        self._users, self._show = tags.Follower("user", 0), show

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        users = self._users.read(self, len(inputs[0]))
        for user, row in {user: row for row, user in enumerate(users)}.items():
            self._show(user, *(items[row].copy() for items in inputs))


class vmc_sink(_Latest):
    """Poses, and hands on an optional second input, to avatar software by VMC over OSC.

    User N goes to the Nth port after `address`'s.
    """

    def __init__(self, address: str = "127.0.0.1:39539") -> None:
        self.sender = sender = VmcSender(address)
        super().__init__(
            [ports.POSE, ports.HANDS], lambda user, pose, *hands: sender.send(pose, user, *hands)
        )

    def finish(self) -> None:
        self.sender.close()


class _Received(_Latest):
    def __init__(self, viewer: "Viewer") -> None:
        super().__init__([ports.POSE], lambda user, pose: viewer.show(user, "received", pose))
        self._viewer = viewer

    def finish(self) -> None:
        self._viewer.close()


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
        viewer: the `xrpose.outputs.viewer.Viewer`, for its figures and its slider.
    """

    def __init__(
        self, address: str = "127.0.0.1:8080", smpl: StrPath | None = None, with_sent: bool = False
    ) -> None:
        from xrpose.outputs.viewer import Viewer  # viser takes a second to import.

        self.viewer = viewer = Viewer(load_skin(smpl), address)
        print(f"xrpose: watch at {self.viewer.url}", file=sys.stderr)
        self._inputs = [
            _Received(viewer),
            _Latest([ports.POSE], lambda user, pose: viewer.show(user, "sent", pose)),
            _Latest([ports.HANDS], lambda _, curls: setattr(viewer, "curls", curls)),
            _Sweeps(viewer),
        ]
        super().__init__([ports.POSE, ports.POSE, ports.HANDS, ports.SWEEP], [])
        for port, block in enumerate(self._inputs):
            self.connect((self, port), block)
