"""What stands between a device and the waveform, whoever made the device."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pmt

from gnuradio.xrpose.runtime import ports
from gnuradio.xrpose.runtime.base import BUFFER_SAMPLES, Block, Converter, Piece, enlarge_buffers
from gnuradio.xrpose.runtime.relay import Relay
from xrpose.formats.rates import Resampler

# A device's own filters leave about 80% of its band flat, and the waveform fills 92% of its own.
HEADROOM = 1.25
_RECEIVE_SECONDS = 0.25
_RX_TIME, _RX_RATE = pmt.intern("rx_time"), pmt.intern("rx_rate")


def receive_buffer(rate: float) -> int:
    """Samples that ride out the scheduler's hiccups without an overflow."""
    return 1 << int(_RECEIVE_SECONDS * rate).bit_length()


class Downconverter(Converter):
    """A device's streams at `rate` to the waveform's `sample_rate`, with their tags.

    Devices tag the first sample after each drop. The filter starts afresh there, so that the sample
    keeps its exact time.
    """

    def __init__(self, rate: float, sample_rate: float, channels: int) -> None:
        streams = [ports.SAMPLES] * channels
        super().__init__(streams, streams, most=BUFFER_SAMPLES)
        enlarge_buffers(self, streams, receive_buffer(sample_rate))
        self._resampler, self._sample_rate = Resampler(rate, sample_rate, channels), sample_rate
        self._given, self._origin = 0, (0, 0)  # The input and the output at the last break.

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        first, count, samples = self.nitems_read(0), len(inputs[0]), np.stack(inputs)
        found = [self.get_tags_in_window(port, 0, count) for port in range(len(inputs))]
        breaks = {tag.offset - first for tag in found[0] if pmt.eq(tag.key, _RX_TIME)}
        for start, end in itertools.pairwise(sorted({0, *breaks, count})):
            if start in breaks:
                yield self._piece(self._resampler.flush())
                self._origin = first + start, self._given
            for port, labels in enumerate(found):
                self._forward(port, [tag for tag in labels if start <= tag.offset - first < end])
            yield self._piece(self._resampler(samples[:, start:end]))

    def _piece(self, samples: np.ndarray) -> Piece:
        self._given += samples.shape[1]
        return Piece(samples)

    def _forward(self, port: int, labels: list[Any]) -> None:
        for tag in labels:
            offset = self._origin[1] + int((tag.offset - self._origin[0]) * self._resampler.ratio)
            value = pmt.from_double(self._sample_rate) if pmt.eq(tag.key, _RX_RATE) else tag.value
            self.add_item_tag(port, offset, tag.key, value)


class Upconverter(Block):
    """The waveform's samples to a device's `rate`. They leave by `output`, so the tail does too."""

    def __init__(self, sample_rate: float, rate: float) -> None:
        super().__init__([ports.SAMPLES], [])
        self._resampler, self.output = Resampler(sample_rate, rate), Relay([ports.SAMPLES])

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        self._put(self._resampler(inputs[0][None]))

    def finish(self) -> None:
        self._put(self._resampler.flush())
        self.output.finish()

    def _put(self, samples: np.ndarray) -> None:
        # A peak between two samples may pass full scale, where some drivers wrap around.
        self.output.put(Piece(samples.view(np.float32).clip(-1, 1).view(np.complex64)))
