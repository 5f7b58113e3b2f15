"""Recordings of IQ samples in SigMF, read and written a piece at a time."""

import glob
import warnings
from pathlib import Path

import numpy as np
from sigmf import sigmffile

from xrpose import __version__
from xrpose.air.waveform import RATE_TOLERANCE, SAMPLE_RATE
from xrpose.errors import InputError, one_line, require_one_of
from xrpose.formats.files import StrPath, naming, write_text
from xrpose.formats.results import keep_earlier, writable_folder
from xrpose.link.bank import MAX_ANTENNAS

DATATYPES = ("cf32_le", "ci16_le")
_MAX_METADATA_BYTES = 64 << 20


class RecordingReader:
    """A recording of any complex type at 3.84 MS/s, by its name with or without a suffix.

    Attributes:
        channels: how many antennas it holds.
        samples: how many of each.
    """

    def __init__(self, name: StrPath) -> None:
        files = sigmffile.get_sigmf_filenames(name)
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
            on_rate = rate is not None and abs(rate / SAMPLE_RATE - 1) <= RATE_TOLERANCE
        except Exception as error:  # Damaged metadata fails the package in many ways.
            raise InputError(f"{name}: not a usable SigMF recording ({one_line(error)})") from None
        if not on_rate:
            stated = "not stated" if rate is None else f"{rate / 1e6:g} MS/s"
            raise InputError(f"{name}: its sample rate is {stated}, but 3.84 MS/s is needed")
        if not kind["is_complex"]:
            raise InputError(f"{name}: its samples are real, but complex ones are needed")
        if recording.data_file is None:
            raise InputError(f"{name}: has no uncompressed {files['data_fn'].name} beside it")
        require_one_of(f"{name}: core:num_channels", self.channels, range(1, MAX_ANTENNAS + 1))
        self.samples = self._left = recording.sample_count
        self._type, self._file = kind["component_dtype"], recording.data_file.open("rb")
        self._file.seek(recording.data_offset)

    def read(self, count: int) -> np.ndarray:
        """Up to `count` more samples, complex64 [samples, channels], with full scale at 1."""
        parts = np.empty((min(count, self._left), 2 * self.channels), self._type)
        parts = parts[: self._file.readinto(parts) // parts.strides[0]] if len(parts) else parts
        self._left -= len(parts)
        samples = parts.astype(np.float32, copy=False)
        if self._type.kind != "f":
            samples *= 2.0 ** (1 - 8 * self._type.itemsize)
        if self._type.kind == "u":
            samples -= 1
        return samples.view(np.complex64)

    def close(self) -> None:
        self._file.close()


class RecordingWriter:
    """Writes NAME.sigmf-meta first, so that a recording that is cut short still opens.

    An earlier recording of that name moves into a sub-folder `earlier-N`.
    """

    def __init__(
        self,
        name: StrPath,
        channels: int,
        datatype: str = "cf32_le",
        frequency: float | None = None,
    ) -> None:
        require_one_of("datatype", datatype, DATATYPES)
        files = sigmffile.get_sigmf_filenames(name)
        self.path: Path = files["data_fn"]
        folder, self._integers = writable_folder(self.path.parent), datatype == "ci16_le"
        keep_earlier(folder, [glob.escape(files[key].name) for key in ("data_fn", "meta_fn")])
        about = {
            "core:datatype": datatype,
            "core:sample_rate": SAMPLE_RATE,
            "core:num_channels": channels,
            "core:recorder": f"gr-xrpose {__version__}",
        }
        recording = sigmffile.SigMFFile(global_info=about)
        recording.add_capture(0, {"core:frequency": frequency} if frequency else {})
        write_text(files["meta_fn"], recording.dumps() + "\n")
        self._file = self.path.open("wb")

    def write(self, samples: np.ndarray) -> None:
        """Append complex64 [samples, channels]."""
        parts = np.ascontiguousarray(samples).view(np.float32)
        if self._integers:
            parts = np.rint(parts.clip(-1, 1) * 32767).astype("<i2")
        with naming(self.path):
            self._file.write(parts)

    def close(self) -> None:
        with naming(self.path):
            self._file.close()
