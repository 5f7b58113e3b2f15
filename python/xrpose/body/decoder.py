"""From IMU frames to poses, with an ONNX model."""

import os

import numpy as np

from xrpose.body.skeleton import POSE_SIZE
from xrpose.formats.files import StrPath
from xrpose.imu import frame
from xrpose.models import SHIPPED, Model

POSE_MODELS = ("mlp",)
DEFAULT_POSE_MODEL = "mlp"


class PoseDecoder:
    """Decodes one or more people. An absent sensor keeps its last reading, for each of them.

    Args:
        model: "mlp", or an ONNX file that takes `imu` [n, 204] and gives `pose` [n, 72].
        threads: for one inference.
        provider: an ONNX Runtime execution provider, such as "CUDA".
    """

    def __init__(
        self, model: StrPath = "mlp", threads: int = 1, provider: str | None = None
    ) -> None:
        self.name = os.fspath(model)
        path = SHIPPED / f"pose-{model}.onnx" if model in POSE_MODELS else model
        self.model = Model(path, threads, provider)
        self.model.require({"imu": (None, frame.FRAME_SIZE)}, {"pose": (None, 72)}, kind="pose")
        self._latest: dict[int, np.ndarray] = {}

    def __call__(self, frames: np.ndarray, users: np.ndarray | int = 0) -> np.ndarray:
        """Frames [n, 204] of `users` (one for all, or one each) to poses, float32 [n, 75]."""
        frames = np.array(frames, np.float32)
        absent = ~frame.present(frames)[:, frame.SENSOR_OF_VALUE]
        for row, user in enumerate(np.broadcast_to(users, len(frames)).tolist()):
            np.copyto(frames[row], self._latest.get(user, frame.AT_REST), where=absent[row])
            self._latest[user] = frames[row]
        poses = np.zeros((len(frames), POSE_SIZE), np.float32)
        batch = self.model.shapes["imu"][0] or 1024
        for at in range(0, len(frames), batch):
            [poses[at : at + batch, :72]] = self.model.run(
                ["pose"], {"imu": frames[at : at + batch]}
            )
        return poses
