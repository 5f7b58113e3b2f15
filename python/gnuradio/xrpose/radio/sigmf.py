"""Blocks that read and write SigMF recordings."""

from gnuradio.xrpose.radio.files import FileSink, FileSource
from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.formats.recordings import RecordingReader, RecordingWriter
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, Numerology


class sigmf_source(FileSource):
    """A recording as one stream for each channel. `channels`, if given, must be the recording's.

    One at a higher rate than the waveform's is resampled.
    With `realtime` it plays at its sample rate, and otherwise as fast as the flowgraph takes it.
    """

    def __init__(
        self,
        name: StrPath,
        channels: int | None = None,
        realtime: bool = False,
        numerology: Numerology = DEFAULT_NUMEROLOGY,
    ) -> None:
        recording = RecordingReader(name, numerology.sample_rate)
        if channels not in (None, recording.channels):
            raise InputError(f"{name}: holds {recording.channels} channels, not {channels}")
        super().__init__(recording, realtime, numerology)


class sigmf_sink(FileSink):
    """Records its streams as NAME.sigmf-data and NAME.sigmf-meta.

    Args:
        datatype: "cf32_le", "cf64_le", or with full scale at 1 "ci16_le", "ci8" or "cu8".
        frequency: the carrier to note, Hz; 0 for none.
        rate: to resample to, samples a second; None for the waveform's.
    """

    def __init__(
        self,
        name: StrPath,
        channels: int = 1,
        datatype: str = "cf32_le",
        frequency: float = 0.0,
        numerology: Numerology = DEFAULT_NUMEROLOGY,
        rate: float | None = None,
    ) -> None:
        recording = RecordingWriter(
            name, numerology.sample_rate, channels, datatype, frequency, rate
        )
        super().__init__(recording, channels)
