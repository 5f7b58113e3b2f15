"""Blocks that make poses and keep them."""

import numpy as np

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import Block
from xrpose.body.decoder import PoseDecoder
from xrpose.body.track import Track
from xrpose.formats.files import StrPath
from xrpose.formats.pose_files import write_amass, write_bvh
from xrpose.formats.results import RUN_RESULTS, keep_earlier, writable_folder


class pose_decoder(Block):
    """An IMU frame to a pose. `model` is "mlp" or an ONNX file."""

    def __init__(
        self, model: StrPath = "mlp", threads: int = 1, provider: str | None = None
    ) -> None:
        self.decoder = PoseDecoder(model, threads, provider)
        super().__init__([ports.IMU], [ports.POSE])
        self._users = tags.Follower("user", 0)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        outputs[0][:] = self.decoder(inputs[0], self._users.read(self, len(inputs[0])))


class pose_sink(Block):
    """Writes `poses.npz` and `motion.bvh` into `folder` when the flowgraph ends or is stopped.

    Several users get a sub-folder each. The results of an earlier run move into `earlier-N`.

    Attributes:
        tracks: the poses so far, by user.
        frames_lost: how many of them were tagged as lost.
    """

    def __init__(self, folder: StrPath = "out") -> None:
        self.folder = writable_folder(folder)
        super().__init__([ports.POSE], [])
        self.tracks: dict[int, Track] = {}
        self.frames_lost = self._frames_written = 0
        self._users, self._lost = tags.Follower("user", 0), tags.Follower("lost", False)

    @property
    def frames(self) -> int:
        return sum(map(len, self.tracks.values()))

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        [poses] = inputs
        users = self._users.read(self, len(poses))
        self.frames_lost += int(self._lost.read(self, len(poses)).sum())
        for user in np.unique(users).tolist():
            if user not in self.tracks:
                self.tracks[user] = Track(folder=self.folder)
            self.tracks[user].append(poses[users == user])

    def finish(self) -> None:
        if self.frames == self._frames_written:
            return
        if not self._frames_written:  # Otherwise the files are this run's, from before a restart.
            keep_earlier(self.folder, RUN_RESULTS)
        for user, track in self.tracks.items():
            folder = self.folder / f"user-{user}" if len(self.tracks) > 1 else self.folder
            write_amass(track, folder / "poses.npz")
            write_bvh(track, folder / "motion.bvh")
        self._frames_written = self.frames
