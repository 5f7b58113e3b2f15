"""Blocks that read and write SigMF recordings."""

import numpy as np

from gnuradio.xrpose.runtime import ports
from gnuradio.xrpose.runtime.base import WORK_DONE, Block, enlarge_buffers, recording_buffer
from gnuradio.xrpose.runtime.pacing import Pacer
from xrpose import _kernels
from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.formats.recordings import RecordingReader, RecordingWriter
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, Numerology

# Samples of all channels that are sorted into streams at a time, within the CPU's cache.
_STEP_SAMPLES = 1 << 15


class sigmf_source(Block):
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
        self.recording = RecordingReader(name, numerology.sample_rate)
        if channels not in (None, found := self.recording.channels):
            raise InputError(f"{name}: holds {found} channels, not {channels}")
        super().__init__([], [ports.SAMPLES] * found)
        enlarge_buffers(self, [ports.SAMPLES] * found, recording_buffer(found))
        self._pacer = (
            Pacer(numerology.sample_rate, numerology.frame_length // 4) if realtime else None
        )

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        done, room, step = 0, len(outputs[0]), _STEP_SAMPLES // len(outputs)
        if self._pacer:
            room = min(room, self._pacer.wait(self.nitems_written(0)))
        while done < room:
            streams = [output[done:] for output in outputs]
            # A lone channel needs no sorting, so it can be read in place.
            in_place = streams[0] if len(streams) == 1 else None
            if not len(samples := self.recording.read(min(step, room - done), in_place)):
                break
            if not np.may_share_memory(samples, streams[0]):
                _kernels.deinterleave(samples, streams)
            done += len(samples)
        return done or WORK_DONE

    def finish(self) -> None:
        self.recording.close()


class sigmf_sink(Block):
    """Records its streams as NAME.sigmf-data and NAME.sigmf-meta.

    Args:
        datatype: "cf32_le", or "ci16_le" with full scale at 1.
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
        self.recording = RecordingWriter(
            name, numerology.sample_rate, channels, datatype, frequency, rate
        )
        super().__init__([ports.SAMPLES] * channels, [])

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        step = _STEP_SAMPLES // len(inputs)
        for at in range(0, len(inputs[0]), step):
            self.recording.write(np.stack([stream[at : at + step] for stream in inputs], axis=1))

    def finish(self) -> None:
        self.recording.close()
