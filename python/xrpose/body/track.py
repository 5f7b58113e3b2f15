"""A sequence of poses kept on disk, so that memory does not grow with its length."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from xrpose.body.skeleton import POSE_SIZE
from xrpose.clock import FRAME_RATE
from xrpose.formats.files import naming

CHUNK_FRAMES = 1024


class Track:
    """Poses, or other rows of `width` values, at 60 Hz. Slice it for float32 [n, width].

    Args:
        chunks: its rows, which go into a nameless temporary file.
    """

    def __init__(self, chunks: Iterable[np.ndarray], width: int = POSE_SIZE) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        # Closes without a flush, which would raise on a full disk.
        weakref.finalize(self, self._file.raw.close)
        self._frames, self._width = 0, width
        for chunk in chunks:
            with naming(tempfile.gettempdir()):
                self._file.write(np.asarray(chunk, np.float32).tobytes())
                self._file.flush()
            self._frames += len(chunk)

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
        data = self._read(max(stop - start, 0) * size, start * size)
        return np.frombuffer(data, np.float32).reshape(-1, self._width)[::step]

    def _read(self, size: int, offset: int) -> bytes:
        return os.pread(self._file.fileno(), size, offset)


class StoredTrack(Track):
    """The whole rows in a file of float32, but no more than `most`. It holds no file open."""

    def __init__(self, path: Path, width: int, most: int) -> None:
        self._path, self._width = path, width
        self._frames = min(path.stat().st_size // (4 * width), most)

    def _read(self, size: int, offset: int) -> bytes:
        with self._path.open("rb") as file:
            return os.pread(file.fileno(), size, offset)
