"""Recordings of IQ samples in SigMF, read and written a piece at a time."""

import json
import math
import operator
import os
import warnings
from pathlib import Path
from typing import Any

from sigmf import sigmffile

from xrpose import __version__
from xrpose.errors import InputError, one_line, require_one_of, require_within
from xrpose.formats.files import StrPath, write_text
from xrpose.formats.rates import Resampler, require_rate
from xrpose.formats.results import in_the_way, keep_earlier, require_file_name, writable_folder
from xrpose.formats.samples import DATATYPES, SampleReader, SampleWriter

MAX_CHANNELS = 16
_RECORDER = "gr-xrpose"
_MAX_METADATA_BYTES = 64 << 20
_LOWEST_RATE = 30e3


def recording_files(name: StrPath) -> dict[str, Path]:
    """The paths `meta_fn`, `data_fn` and `archive_fn` of a recording."""
    files: dict[str, Path] = sigmffile.get_sigmf_filenames(require_file_name(name))
    return files


class RecordingReader(SampleReader):
    """A recording of any complex type, by its name with or without a suffix.

    One at a higher rate is resampled to `sample_rate`.

    Args:
        narrow: also take one at a lower rate, which cannot hold the waveform.
    """

    def __init__(self, name: StrPath, sample_rate: float, narrow: bool = False) -> None:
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
            channels = recording.num_channels
            kind = sigmffile.dtype_info(recording.get_global_field("core:datatype"))
            runs = _runs_of_samples(recording, kind["sample_size"] * channels)
            rate = None if rate is None else float(rate)
            carriers = [capture.get("core:frequency") for capture in recording.get_captures()]
            self.frequency = next((x for x in carriers if isinstance(x, int | float)), None)
        except Exception as error:  # Damaged metadata fails the package in many ways.
            raise InputError(f"{name}: not a usable SigMF recording ({one_line(error)})") from None
        if rate is None:
            raise InputError(f"{name}: its sample rate is not stated")
        if narrow and rate < sample_rate:
            require_within(f"{name}: its sample rate", rate, _LOWEST_RATE, sample_rate)
        else:
            require_rate(f"{name}: its sample rate", rate, sample_rate)
        if not kind["is_complex"]:
            raise InputError(f"{name}: its samples are real, but complex ones are needed")
        if recording.data_file is None:
            raise InputError(f"{name}: has no uncompressed {files['data_fn'].name} beside it")
        require_one_of(f"{name}: core:num_channels", channels, range(1, MAX_CHANNELS + 1))
        resampler = Resampler(rate, sample_rate, channels)
        super().__init__(recording.data_file, kind["component_dtype"], runs, resampler)
        self.stamps = {round(at * resampler.ratio): n / rate for at, n in _indices(recording)}


class RecordingWriter(SampleWriter):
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
        require_one_of("datatype", datatype, DATATYPES)
        files = recording_files(name)
        path = files["data_fn"]
        folder = writable_folder(path.parent)
        if earlier := [each for each in (path, files["meta_fn"]) if os.path.lexists(each)]:
            if not _is_own_recording(files["meta_fn"]):
                raise in_the_way(earlier[0])
            keep_earlier(folder, [each.name for each in earlier])
        about = {
            "core:datatype": datatype,
            "core:sample_rate": rate,
            "core:num_channels": channels,
            "core:recorder": f"{_RECORDER} {__version__}",
        }
        recording = sigmffile.SigMFFile(global_info=about)
        recording.add_capture(0, {"core:frequency": frequency} if frequency else {})
        write_text(files["meta_fn"], recording.dumps() + "\n")
        super().__init__(path, datatype, Resampler(sample_rate, rate, channels))
        self._metadata, self._rate = recording, rate
        self._metadata_path, self._indices = files["meta_fn"], dict[int, int]()

    def stamp(self, sample: int, seconds: float) -> None:
        if 0 <= seconds < math.inf:
            self._indices[round(sample * self._resampler.ratio)] = round(seconds * self._rate)

    def close(self) -> None:
        """Samples that were dropped show as captures whose `core:global_index` jumps."""
        super().close()
        if len(self._indices) > 1:
            first = self._metadata.get_captures()[0].copy()
            for sample, index in self._indices.items():
                self._metadata.add_capture(sample, first | {"core:global_index": index})
            write_text(self._metadata_path, self._metadata.dumps() + "\n")


def _indices(recording: Any) -> list[tuple[int, int]]:
    """Each capture's first sample, in the file and in the radio's stream, if the two diverge."""
    pairs = [
        (x.get("core:sample_start"), x.get("core:global_index")) for x in recording.get_captures()
    ]
    pairs = [pair for pair in pairs if all(isinstance(x, int) and 0 <= x < 1 << 63 for x in pair)]
    first = recording.get_global_field("core:offset", 0)
    if not isinstance(first, int) or len({index - at for at, index in pairs}) < 2:
        return []
    return [(at - first, index) for at, index in pairs if at >= first]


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
