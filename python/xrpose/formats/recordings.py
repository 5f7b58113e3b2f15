"""Recordings of IQ samples in SigMF, read and written a piece at a time."""

import json
import math
import operator
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sigmf import sigmffile

from xrpose import __version__
from xrpose.errors import InputError, one_line, require_one_of
from xrpose.formats.files import StrPath, naming, write_text
from xrpose.formats.rates import Resampler, require_rate
from xrpose.formats.results import in_the_way, keep_earlier, require_file_name, writable_folder

DATATYPES = ("cf32_le", "ci16_le")
MAX_CHANNELS = 16
_RECORDER = "gr-xrpose"
_MAX_METADATA_BYTES = 64 << 20


def recording_files(name: StrPath) -> dict[str, Path]:
    """The paths `meta_fn`, `data_fn` and `archive_fn` of a recording."""
    files: dict[str, Path] = sigmffile.get_sigmf_filenames(require_file_name(name))
    return files


class RecordingReader:
    """A recording of any complex type, by its name with or without a suffix.

    One at a higher rate is resampled to `sample_rate`.

    Attributes:
        channels: how many antennas it holds.
        samples: how many of each it gives.
    """

    def __init__(self, name: StrPath, sample_rate: float) -> None:
        files = recording_files(name)
        if (
            not files["archive_fn"].is_file()
            and files["meta_fn"].stat().st_size > _MAX_METADATA_BYTES
        ):
            raise InputError(
                f"{files['meta_fn']}: over the limit of {_MAX_METADATA_BYTES >> 20} MB"
            )
        try:
            with warnings.catch_warnings():  # A recording that was cut short is good up to there.
                warnings.simplefilter("ignore")
                recording = sigmffile.fromfile(str(name), skip_checksum=True)
            rate = recording.get_global_field("core:sample_rate")
            self.channels = recording.num_channels
            kind = sigmffile.dtype_info(recording.get_global_field("core:datatype"))
            self._runs = _runs_of_samples(recording, kind["sample_size"] * self.channels)
            rate = None if rate is None else float(rate)
        except Exception as error:  # Damaged metadata fails the package in many ways.
            raise InputError(f"{name}: not a usable SigMF recording ({one_line(error)})") from None
        if rate is None:
            raise InputError(f"{name}: its sample rate is not stated")
        require_rate(f"{name}: its sample rate", rate, sample_rate)
        if not kind["is_complex"]:
            raise InputError(f"{name}: its samples are real, but complex ones are needed")
        if recording.data_file is None:
            raise InputError(f"{name}: has no uncompressed {files['data_fn'].name} beside it")
        require_one_of(f"{name}: core:num_channels", self.channels, range(1, MAX_CHANNELS + 1))
        self._resampler = Resampler(rate, sample_rate, self.channels)
        self.samples = math.ceil(sum(length for _, length in self._runs) * self._resampler.ratio)
        self._left, self._resampled = 0, np.empty((0, self.channels), np.complex64)
        self.path: Path = recording.data_file
        self._type, self._file = kind["component_dtype"], self.path.open("rb")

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
            self._resampled = self._resampler(stored.T).T
        samples, self._resampled = self._resampled[:count], self._resampled[count:]
        return np.ascontiguousarray(samples)

    def close(self) -> None:
        self._file.close()

    def _stored(self, count: int, room: np.ndarray | None = None) -> np.ndarray:
        while self._runs and not self._left:
            offset, self._left = self._runs.pop()
            self._file.seek(offset)
        shape = min(count, self._left), 2 * self.channels
        if room is not None and self._type == np.float32:
            parts = room.view(np.float32)[: math.prod(shape)].reshape(shape)
        else:
            parts = np.empty(shape, self._type)
        parts = parts[: self._file.readinto(parts) // parts.strides[0]] if len(parts) else parts
        self._left -= len(parts)
        samples = parts.astype(np.float32, copy=False)
        if self._type.kind != "f":
            samples *= 2.0 ** (1 - 8 * self._type.itemsize)
        if self._type.kind == "u":
            samples -= 1
        return samples.view(np.complex64)


class RecordingWriter:
    """Writes NAME.sigmf-meta first, so that a recording that is cut short still opens.

    An earlier recording of that name moves into a sub-folder `earlier-N`, if xrpose made it.
    With a `rate`, the samples are resampled to it from `sample_rate`.
    """

    def __init__(
        self,
        name: StrPath,
        sample_rate: float,
        channels: int,
        datatype: str = "cf32_le",
        frequency: float | None = None,
        rate: float | None = None,
    ) -> None:
        require_rate("the recording's rate", rate := rate or sample_rate, sample_rate)
        self._resampler = Resampler(sample_rate, rate, channels)
        require_one_of("datatype", datatype, DATATYPES)
        files = recording_files(name)
        self.path: Path = files["data_fn"]
        folder, self._integers = writable_folder(self.path.parent), datatype == "ci16_le"
        if earlier := [path for path in (self.path, files["meta_fn"]) if os.path.lexists(path)]:
            if not _is_own_recording(files["meta_fn"]):
                raise in_the_way(earlier[0])
            keep_earlier(folder, [path.name for path in earlier])
        about = {
            "core:datatype": datatype,
            "core:sample_rate": rate,
            "core:num_channels": channels,
            "core:recorder": f"{_RECORDER} {__version__}",
        }
        recording = sigmffile.SigMFFile(global_info=about)
        recording.add_capture(0, {"core:frequency": frequency} if frequency else {})
        write_text(files["meta_fn"], recording.dumps() + "\n")
        self._file = self.path.open("wb")

    def write(self, samples: np.ndarray) -> None:
        """Append complex64 [samples, channels]."""
        self._store(self._resampler(samples.T).T)

    def close(self) -> None:
        with naming(self.path), self._file:
            if len(tail := self._resampler.flush().T):
                self._store(tail)

    def _store(self, samples: np.ndarray) -> None:
        parts = np.ascontiguousarray(samples).view(np.float32)
        if self._integers:
            parts = np.rint(parts.clip(-1, 1) * 32767).astype("<i2")
        with naming(self.path):
            self._file.write(parts.data)


def _runs_of_samples(recording: Any, sample_bytes: int) -> list[tuple[int, int]]:
    """The first byte and the length of each run between two captures' headers, last first."""
    captures, first = recording.get_captures(), recording.get_global_field("core:offset", 0)
    headers = [operator.index(capture.get("core:header_bytes", 0)) for capture in captures]
    if min(headers, default=0) < 0:
        raise ValueError("core:header_bytes is negative")
    if any(headers) and recording.data_file and recording.data_file.suffix == ".sigmf":
        raise ValueError("an archive may not have core:header_bytes; unpack it")
    # The package skips only the first header, and only that of a file named by core:dataset.
    skipped = sum(headers[:1]) if recording.get_global_field("core:dataset") else 0
    offset, total = recording.data_offset - skipped, recording.sample_count
    if recording.data_size_bytes is not None:
        total = (recording.data_size_bytes + skipped - sum(headers)) // sample_bytes
    runs, done = [], 0
    for capture, header in zip(captures, headers, strict=True):
        if header:
            length = (
                min(max(operator.index(capture["core:sample_start"] - first), done), total) - done
            )
            runs.append((offset, length))
            offset, done = offset + length * sample_bytes + header, done + length
    return [*runs, (offset, total - done)][::-1]


def _is_own_recording(metadata: Path) -> bool:
    try:
        return bool(
            json.loads(metadata.read_bytes())["global"]["core:recorder"].startswith(_RECORDER)
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False
