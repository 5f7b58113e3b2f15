"""A sequence of poses kept on disk, so that memory does not grow with its length."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator

import numpy as np

from xrpose.body.skeleton import FRAME_RATE, POSE_SIZE
from xrpose.formats.files import StrPath, naming

CHUNK_FRAMES = 1024


class Track:
    """Poses, or other rows of `width` values, at 60 Hz. Slice it for float32 [n, width].

    Args:
        chunks: the poses to start with.
        folder: where its nameless file lies; by default the system's temporary folder.
    """

    def __init__(
        self,
        chunks: Iterable[np.ndarray] = (),
        width: int = POSE_SIZE,
        folder: StrPath | None = None,
    ) -> None:
        self._folder = folder or tempfile.gettempdir()
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        # Without a flush, which a full disk would fail.
        weakref.finalize(self, self._file.raw.close)
        self._frames, self._width = 0, width
        for chunk in chunks:
            self.append(chunk)

    def append(self, poses: np.ndarray) -> None:
        with naming(self._folder):
            self._file.write(np.asarray(poses, np.float32).tobytes())
            self._file.flush()
        self._frames += len(poses)

    def chunks(self) -> Iterator[np.ndarray]:
        for start in range(0, len(self), CHUNK_FRAMES):
            yield self[start : start + CHUNK_FRAMES]

    @property
    def seconds(self) -> float:
        return len(self) / FRAME_RATE

    def __len__(self) -> int:
        return self._frames

    def __getitem__(self, frames: slice) -> np.ndarray:
        start, stop, step = frames.indices(len(self))
        size = 4 * self._width
        data = os.pread(self._file.fileno(), max(stop - start, 0) * size, start * size)
        return np.frombuffer(data, np.float32).reshape(-1, self._width)[::step]
