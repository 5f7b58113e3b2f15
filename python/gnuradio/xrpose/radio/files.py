"""The bases of the blocks that play and record files of samples."""

import numpy as np

from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import WORK_DONE, Block, enlarge_buffers, recording_buffer
from gnuradio.xrpose.runtime.pacing import Pacer
from xrpose import _kernels
from xrpose.formats.samples import SampleReader, SampleWriter
from xrpose.phy.numerology import Numerology

# Samples of all channels that are sorted into streams at a time, within the CPU's cache.
_STEP_SAMPLES = 1 << 15


class FileSource(Block):
    def __init__(self, recording: SampleReader, realtime: bool, numerology: Numerology) -> None:
        self.recording, streams = recording, [ports.SAMPLES] * recording.channels
        super().__init__([], streams)
        enlarge_buffers(self, streams, recording_buffer(recording.channels))
        self._stamps = sorted(recording.stamps.items(), reverse=True)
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
        first = self.nitems_written(0)
        while self._stamps and self._stamps[-1][0] < first + done:
            sample, seconds = self._stamps.pop()
            tags.write(self, 0, sample - first, rx_time=[seconds])
        return done or WORK_DONE


class FileSink(Block):
    def __init__(self, recording: SampleWriter, channels: int) -> None:
        self.recording = recording
        super().__init__([ports.SAMPLES] * channels, [])

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        for at, seconds in tags.radio_times(self, len(inputs[0])):
            if seconds is not None:
                self.recording.stamp(self.nitems_read(0) + at, seconds)
        step = _STEP_SAMPLES // len(inputs)
        for at in range(0, len(inputs[0]), step):
            self.recording.write(np.stack([stream[at : at + step] for stream in inputs], axis=1))

    def finish(self) -> None:
        self.recording.close()
