"""From IMU frames to poses, with an ONNX model."""

import os
from dataclasses import dataclass, field

import numpy as np

from xrpose.body import skeleton
from xrpose.body.root import RootTracker
from xrpose.formats.files import StrPath
from xrpose.imu import frame
from xrpose.models import SHIPPED, Model

POSE_MODELS = ("geometric", "mlp")
DEFAULT_POSE_MODEL = "geometric"
RECURRENT_OUTPUTS = ["rotations", "root", "next_state"]
_PELVIS = frame.SENSORS.index("pelvis")
_BATCH = 512


@dataclass
class _Person:
    state: np.ndarray
    latest: np.ndarray = field(default_factory=frame.AT_REST.copy)
    root: RootTracker = field(default_factory=RootTracker)


class PoseDecoder:
    """Decodes one or more people's frames, each in the order of time, with no look-ahead.

    Args:
        model: "geometric", "mlp", or an ONNX file with the tensors of either.
        threads: for one inference.
        provider: an ONNX Runtime execution provider, such as "CUDA".
    """

    def __init__(
        self, model: StrPath = DEFAULT_POSE_MODEL, threads: int = 1, provider: str | None = None
    ) -> None:
        self.name = os.fspath(model)
        path = SHIPPED / f"pose-{model}.onnx" if model in POSE_MODELS else model
        self.model, self._people = Model(path, threads, provider), dict[int, _Person]()
        self._state_size = (self.model.shapes.get("state") or [0])[-1] or 0
        if self._state_size:
            self.model.require(
                {"imu": (None, None, frame.FRAME_SIZE), "state": (None, self._state_size)},
                {
                    "rotations": (None, None, 24, 3, 3),
                    "root": (None, None, 8),
                    "next_state": (None, None),
                },
                kind="pose",
            )
        else:
            self.model.require({"imu": (None, frame.FRAME_SIZE)}, {"pose": (None, 72)}, kind="pose")

    def __call__(self, frames: np.ndarray, users: np.ndarray | int = 0) -> np.ndarray:
        """Frames [n, 204] of `users` (one for all, or one each) to poses, float32 [n, 75]."""
        rows_of: dict[int, list[int]] = {}
        for row, user in enumerate(np.broadcast_to(users, len(frames)).tolist()):
            rows_of.setdefault(user, []).append(row)
            if user not in self._people:
                self._people[user] = _Person(np.zeros(self._state_size, np.float32))
        poses = np.zeros((len(frames), skeleton.POSE_SIZE), np.float32)
        while rows_of:  # As many frames as every waiting person has, in one call.
            count = min(_BATCH, *map(len, rows_of.values()))
            rows = np.array([each[:count] for each in rows_of.values()])
            people = [self._people[user] for user in rows_of]
            imu = self._held(np.asarray(frames, np.float32)[rows], people)
            poses[rows] = self._recurrent(imu, people) if self._state_size else self._plain(imu)
            rows_of = {user: each[count:] for user, each in rows_of.items() if len(each) > count}
        return poses

    def _held(self, imu: np.ndarray, people: list[_Person]) -> np.ndarray:
        """An absent sensor keeps its last reading, unless the model can do without it."""
        if not np.isfinite(imu).all():
            for frames, person in zip(imu, people, strict=True):
                absent = ~frame.present(frames)[:, frame.SENSOR_OF_VALUE]
                frames[absent] = np.nan
                if self._state_size:
                    absent &= frame.SENSOR_OF_VALUE == _PELVIS
                for values, holes in zip(frames, absent, strict=True):
                    values[holes], person.latest = person.latest[holes], values
        for frames, person in zip(imu, people, strict=True):
            person.latest = frames[-1]
        return imu

    def _plain(self, imu: np.ndarray) -> np.ndarray:
        flat, poses = imu.reshape(-1, frame.FRAME_SIZE), np.zeros((*imu.shape[:2], 75), np.float32)
        parts = np.split(flat, len(flat) // (self.model.shapes["imu"][0] or len(flat)))
        results = [self.model.run(["pose"], {"imu": part})[0] for part in parts]
        poses[..., :72] = np.concatenate(results).reshape(*imu.shape[:2], 72)
        return poses

    def _recurrent(self, imu: np.ndarray, people: list[_Person]) -> np.ndarray:
        inputs = {"imu": imu, "state": np.array([person.state for person in people])}
        rotations, cues, states = self.model.run(RECURRENT_OUTPUTS, inputs)
        for person, state in zip(people, states, strict=True):
            person.state = state
        places = RootTracker.follow([person.root for person in people], rotations, cues)
        poses = skeleton.to_poses(rotations.reshape(-1, 24, 3, 3), places.reshape(-1, 3))
        return poses.reshape(*imu.shape[:2], -1)
