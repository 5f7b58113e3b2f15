"""Bare IQ samples, as of `hackrf_transfer`, `rx_samples_to_file` and GNU Radio's File Sink."""

import stat
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from xrpose.errors import InputError, require_one_of
from xrpose.formats.files import StrPath
from xrpose.formats.rates import Resampler, require_rate
from xrpose.formats.results import ResultFile, require_file_name
from xrpose.formats.samples import DATATYPES, SampleReader, SampleWriter

_CHECKED_VALUES = 1 << 21
_LARGEST_PLAUSIBLE = 1e10


class RawReader(SampleReader):
    """One channel at `rate`, resampled to `sample_rate`. A cut file is good up to the cut."""

    def __init__(
        self, path: StrPath, sample_rate: float, rate: float, datatype: str, lo_offset: float = 0.0
    ) -> None:
        require_one_of("datatype", datatype, DATATYPES)
        require_rate(f"{path}: its sample rate", rate, sample_rate, lo_offset)
        path, component = require_file_name(path), DATATYPES[datatype]
        if not stat.S_ISREG((status := path.stat()).st_mode):
            raise InputError(f"{path}: is not a plain file")
        if not (samples := status.st_size // (2 * component.itemsize)):
            raise InputError(f"{path}: holds no samples")
        if component.kind == "f" and not _plausible(np.fromfile(path, component, _CHECKED_VALUES)):
            raise InputError(f"{path}: its values make no sense as {datatype}; check the datatype")
        super().__init__(
            path, component, [(0, samples)], Resampler(rate, sample_rate, 1, lo_offset)
        )


class RawWriter(SampleWriter):
    """One channel, resampled from `sample_rate` to `rate`. The file appears once it is closed.

    An earlier file of that name moves into a sub-folder `earlier-N`, if xrpose made it.
    """

    def __init__(
        self, path: StrPath, sample_rate: float, rate: float, datatype: str, lo_offset: float = 0.0
    ) -> None:
        require_one_of("datatype", datatype, DATATYPES)
        require_rate("the file's rate", rate, sample_rate, lo_offset)
        self._publishing = ExitStack()
        staged = self._publishing.enter_context(ResultFile(path).writing())
        super().__init__(Path(path), datatype, Resampler(sample_rate, rate, 1, lo_offset), staged)

    def close(self) -> None:
        with self._publishing:
            super().close()


def _plausible(values: np.ndarray) -> bool:
    """Integers, read as floats, are often huge or NaN."""
    with np.errstate(invalid="ignore"):
        sizes = abs(values[values != 0])
        return bool(np.sum(sizes < _LARGEST_PLAUSIBLE) >= 0.9 * len(sizes))
