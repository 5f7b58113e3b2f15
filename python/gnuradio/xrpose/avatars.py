"""Blocks that show poses live, in a browser or in avatar software."""

import sys

import numpy as np

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import Block, Hierarchy
from xrpose.formats.files import StrPath
from xrpose.formats.smpl import load_skin
from xrpose.outputs.vmc import VmcSender


class _Latest(Block):
    """Hands on each user's newest pose, and skips any that it has fallen behind on."""

    def __init__(self) -> None:
        super().__init__([ports.POSE], [])
        self._users = tags.Follower("user", 0)

    def show(self, user: int, pose: np.ndarray) -> None:
        raise NotImplementedError

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        users = self._users.read(self, len(inputs[0]))
        for user, pose in dict(zip(users, inputs[0], strict=True)).items():
            self.show(user, pose)


class vmc_sink(_Latest):
    """Poses to avatar software by VMC over OSC. User N goes to the Nth port after `address`'s."""

    def __init__(self, address: str = "127.0.0.1:39539") -> None:
        self.sender = VmcSender(address)
        super().__init__()

    def show(self, user: int, pose: np.ndarray) -> None:
        self.sender.send(pose, user)

    def finish(self) -> None:
        self.sender.close()


class _ViewerInput(_Latest):
    def __init__(self, owner: "web_view", role: str) -> None:
        super().__init__()
        self._viewer, self._role = owner.viewer, role

    def show(self, user: int, pose: np.ndarray) -> None:
        self._viewer.show(user, self._role, pose)

    def finish(self) -> None:
        if self._role == "received":
            self._viewer.close()


class web_view(Hierarchy):
    """Received poses, and if `with_sent` the sent ones on a second input, on a live 3D page.

    Args:
        address: where to serve it; loopback unless it names another host.
        smpl: an SMPL model file, to show in place of the mannequin.

    Attributes:
        viewer: the `xrpose.outputs.viewer.Viewer`, for its figures and its slider.
    """

    def __init__(
        self, address: str = "127.0.0.1:8080", smpl: StrPath | None = None, with_sent: bool = False
    ) -> None:
        from xrpose.outputs.viewer import Viewer  # viser takes a second to import.

        self.viewer = Viewer(load_skin(smpl), address)
        print(f"xrpose: watch at {self.viewer.url}", file=sys.stderr)
        self._inputs = [_ViewerInput(self, role) for role in ("received", "sent")[: 1 + with_sent]]
        super().__init__([ports.POSE] * len(self._inputs), [])
        for port, block in enumerate(self._inputs):
            self.connect((self, port), block)
