"""Blocks that read and write files of bare IQ samples."""

from gnuradio.xrpose.radio.files import FileSink, FileSource
from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.formats.raw import RawReader, RawWriter
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, Numerology


class raw_source(FileSource):
    """A raw file as one stream at the waveform's rate.

    Args:
        rate, datatype: the file's, which it does not state. The type has SigMF's name: "ci8" from
            `hackrf_transfer`, "ci16_le" from `rx_samples_to_file`, "cf32_le" from a File Sink.
        realtime: as for `sigmf_source`.
        lo_offset: how far above the carrier the radio was tuned, Hz.
    """

    def __init__(
        self,
        path: StrPath,
        rate: float | None,
        datatype: str | None,
        realtime: bool = False,
        numerology: Numerology = DEFAULT_NUMEROLOGY,
        lo_offset: float = 0.0,
    ) -> None:
        if not (rate and datatype):
            raise InputError("a raw file states neither its rate nor its datatype; give both")
        recording = RawReader(path, numerology.sample_rate, rate, datatype, lo_offset)
        super().__init__(recording, realtime, numerology)


class raw_sink(FileSink):
    """Writes a stream as a raw file. Without a `rate`, it keeps the waveform's."""

    def __init__(
        self,
        path: StrPath,
        rate: float | None = None,
        datatype: str = "cf32_le",
        numerology: Numerology = DEFAULT_NUMEROLOGY,
        lo_offset: float = 0.0,
    ) -> None:
        own = numerology.sample_rate
        super().__init__(RawWriter(path, own, rate or own, datatype, lo_offset), 1)
