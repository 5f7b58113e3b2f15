"""Blocks that make poses and keep them."""

import numpy as np

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import Block
from xrpose.body.decoder import DEFAULT_POSE_MODEL, PoseDecoder
from xrpose.formats.files import StrPath
from xrpose.formats.received import ReceivedPoses


class pose_decoder(Block):
    """An IMU frame to a pose. `model` is "geometric", "mlp" or an ONNX file."""

    def __init__(
        self, model: StrPath = DEFAULT_POSE_MODEL, threads: int = 1, provider: str | None = None
    ) -> None:
        self.decoder = PoseDecoder(model, threads, provider)
        super().__init__([ports.IMU], [ports.POSE])
        self._users, self._blind = tags.Follower("user", 0), False

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        outputs[0][:] = self.decoder(inputs[0], self._users.read(self, len(inputs[0])))
        for row, blind in enumerate(np.isnan(inputs[0]).all(axis=1).tolist()):
            if blind != self._blind:
                tags.write(self, 0, row, blind=[blind])
                self._blind = blind


class pose_sink(Block):
    """Writes `poses.npz` and `motion.bvh` into `folder` when the flowgraph ends or is stopped.

    Several users get a sub-folder each. The results of an earlier run move into `earlier-N`.

    Attributes:
        results: the poses so far.
    """

    def __init__(self, folder: StrPath = "out") -> None:
        self.results = ReceivedPoses(folder)
        super().__init__([ports.POSE], [])
        self._identity, self._lost = tags.Identity(), tags.Follower("lost", False)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        [poses] = inputs
        users, frames = self._identity.read(self, len(poses))
        self.results.add(poses, users, frames, self._lost.read(self, len(poses)))

    def finish(self) -> None:
        if self.results.frames:
            self.results.write()
