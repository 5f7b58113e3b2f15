"""Files of interleaved I and Q, read and written a piece at a time, at the waveform's rate."""

import math
import weakref
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from xrpose.errors import InputError
from xrpose.formats.files import naming
from xrpose.formats.rates import Resampler

# SigMF's names, and the type of I and of Q.
DATATYPES = {
    name: np.dtype(code)
    for name, code in (
        ("cf32_le", "<f4"),
        ("ci16_le", "<i2"),
        ("ci8", "i1"),
        ("cu8", "u1"),
        ("cf64_le", "<f8"),
    )
}


class SampleReader:
    """Reads the `runs` of a file, which are each a first byte and a number of samples, last first.

    Attributes:
        channels: how many antennas it holds.
        samples: how many of each it gives.
        resampled: whether the file has another rate.
        frequency: the carrier in Hz, if the file states it.
        stamps: the radio's time in seconds at some of the samples given, if it dropped others.
    """

    frequency: float | None = None
    stamps: Mapping[int, float] = {}

    def __init__(
        self, path: Path, component: np.dtype, runs: list[tuple[int, int]], resampler: Resampler
    ) -> None:
        self.path, self.channels = path, resampler.channels
        self._type, self._runs, self._resampler = component, runs, resampler
        self.resampled = not resampler.idle
        self.samples = math.ceil(sum(length for _, length in runs) * resampler.ratio)
        self._left, self._resampled = 0, np.empty((0, self.channels), np.complex64)
        self._file = path.open("rb")
        # Not when its flowgraph stops, since that may go on after it has been rewired.
        weakref.finalize(self, self._file.close)

    def read(self, count: int, room: np.ndarray | None = None) -> np.ndarray:
        """Up to `count` more samples, complex64 [samples, channels], with full scale at 1.

        Args:
            room: a complex64 array that they are read into, if they need no conversion.
        """
        if self._resampler.idle:
            return self._stored(count, room)
        while not len(self._resampled):
            stored = self._stored(math.ceil(count / self._resampler.ratio))
            if not len(stored):
                self._resampled = self._resampler.flush().T
                break
            stored[~np.isfinite(stored)] = 0  # It would spread over the resampler's whole block.
            self._resampled = self._resampler(stored.T).T
        samples, self._resampled = self._resampled[:count], self._resampled[count:]
        return np.ascontiguousarray(samples)

    def _stored(self, count: int, room: np.ndarray | None = None) -> np.ndarray:
        while self._runs and not self._left:
            offset, self._left = self._runs.pop()
            self._file.seek(offset)
        shape = min(count, self._left), 2 * self.channels
        if room is not None and self._type == np.float32:
            parts = room.view(np.float32)[: math.prod(shape)].reshape(shape)
        else:
            parts = np.empty(shape, self._type)
        parts = (
            parts[: self._file.readinto(parts.data) // parts.strides[0]] if len(parts) else parts
        )
        self._left -= len(parts)
        samples = parts.astype(np.float32, copy=False)
        if self._type.kind != "f":
            samples *= 2.0 ** (1 - 8 * self._type.itemsize)
        if self._type.kind == "u":
            samples -= 1
        return samples.view(np.complex64)


class SampleWriter:
    """Writes the file that is to be `path`, meanwhile at `staged` if that is given."""

    def __init__(
        self, path: Path, datatype: str, resampler: Resampler, staged: Path | None = None
    ) -> None:
        self.path, self._type, self._resampler = path, DATATYPES[datatype], resampler
        self._file = (staged or path).open("wb")

    def write(self, samples: np.ndarray) -> None:
        """Append complex64 [samples, channels], with full scale at 1."""
        if self._file.closed:
            raise InputError(f"{self.path}: has ended, since its flowgraph was stopped or locked")
        self._store(self._resampler(samples.T).T)

    def stamp(self, sample: int, seconds: float) -> None:
        """Note the radio's time at a sample, if the format has a place for it."""

    def close(self) -> None:
        try:
            if len(tail := self._resampler.flush().T):
                self._store(tail)
        finally:
            with naming(self.path):
                self._file.close()

    def _store(self, samples: np.ndarray) -> None:
        parts = np.ascontiguousarray(samples).view(np.float32)
        if self._type.kind != "f":
            half = 1 << 8 * self._type.itemsize - 1
            parts = np.rint(parts.clip(-1, 1) * (half - 1))
            if self._type.kind == "u":
                parts += half
        with naming(self.path):
            self._file.write(parts.astype(self._type, copy=False).data)
