"""What stands between a device and the waveform, whoever made the device."""

import itertools
import math
import threading
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pmt

from gnuradio.xrpose.runtime import failures, ports
from gnuradio.xrpose.runtime.base import BUFFER_SAMPLES, Block, Converter, Piece, enlarge_buffers
from gnuradio.xrpose.runtime.relay import Relay
from xrpose.errors import InputError
from xrpose.formats.rates import MOST_OVERSAMPLING, Resampler, band, require_rate

# A device's own filters leave about 80% of its band flat, and the waveform fills 92% of its own.
HEADROOM = 1.25
_RECEIVE_SECONDS = 0.25
_TUNING_TOLERANCE = 1e3
# In looks at the device, so that a stall of this host is not taken for the radio's.
_LOOK_SECONDS, _STALL_LOOKS = 0.5, 6


class Tuning(NamedTuple):
    """What a device is asked for. `sample_rate` is the waveform's, and `rate` the device's."""

    freq: float
    gain: float | None
    antenna: str
    sample_rate: float
    rate: float | None
    lo_offset: float

    @property
    def oscillator(self) -> float:
        return self.freq + self.lo_offset

    @property
    def ample_rate(self) -> float:
        """A rate with headroom, in quarters of the waveform's so that the ratio is short."""
        quarters = math.ceil(
            4 * HEADROOM * band(self.sample_rate, self.lo_offset) / self.sample_rate
        )
        return min(quarters / 4, MOST_OVERSAMPLING) * self.sample_rate

    def check(self, device: str, tuned: float, least_gain: float, most_gain: float) -> None:
        """Drivers take the nearest setting that they can make, and at most warn."""
        if not abs(tuned - self.oscillator) <= _TUNING_TOLERANCE:
            raise InputError(
                f"the {device} tunes to {tuned / 1e6:g} MHz, not {self.oscillator / 1e6:g}; "
                "give it in Hz"
            )
        if self.gain is not None and not least_gain <= self.gain <= most_gain:
            raise InputError(f"this {device}'s gain is from {least_gain:g} to {most_gain:g} dB")


def receive_tuning(
    freq: float | None,
    gain: float | None,
    antenna: str,
    sample_rate: float,
    rate: float | None,
    lo_offset: float,
) -> Tuning:
    """Check what can be checked before a device is opened."""
    if freq is None:
        raise InputError("receiving needs a frequency")
    tuning = Tuning(freq, gain, antenna, sample_rate, rate, lo_offset)
    require_rate("the rate", tuning.ample_rate if rate is None else rate, sample_rate, lo_offset)
    return tuning


def transmit_tuning(freq: float | None, gain: float | None, *others: Any) -> Tuning:
    """As `receive_tuning`."""
    if freq is None or gain is None:
        raise InputError("transmitting needs a frequency and a gain; neither has a default")
    return receive_tuning(freq, gain, *others)


def receive_buffer(rate: float) -> int:
    """Samples that ride out the scheduler's hiccups without an overflow."""
    return 1 << int(_RECEIVE_SECONDS * rate).bit_length()


class Downconverter(Converter):
    """A device's streams at `rate` to the waveform's `sample_rate`, with their tags.

    Devices tag the first sample after each drop. The filter starts afresh there, so that the sample
    keeps its exact time. If the device has no clock, it gets an `rx_time` of nil.
    """

    def __init__(
        self, rate: float, sample_rate: float, channels: int, lo_offset: float = 0.0
    ) -> None:
        streams = [ports.SAMPLES] * channels
        super().__init__(streams, streams, most=BUFFER_SAMPLES)
        enlarge_buffers(self, streams, receive_buffer(sample_rate))
        self._resampler = Resampler(rate, sample_rate, channels, lo_offset)
        # The ratio may miss `sample_rate` by some ppm, which matters to whoever times a burst.
        self._true_rate, self._lo_offset = float(Fraction(rate) * self._resampler.ratio), lo_offset
        self._given, self._origin = 0, (0, 0)  # The input and the output at the last break.

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        first, count, samples = self.nitems_read(0), len(inputs[0]), np.stack(inputs)
        found = [self.get_tags_in_window(port, 0, count) for port in range(len(inputs))]
        timed, rated = (
            {tag.offset - first for tag in found[0] if str(tag.key) == key}
            for key in ("rx_time", "rx_rate")
        )
        breaks = timed | rated
        for start, end in itertools.pairwise(sorted({0, *breaks, count})):
            if start in breaks:
                yield self._piece(self._resampler.flush())
                self._origin = first + start, self._given
                if first + start and start not in timed:
                    self.add_item_tag(0, self._given, pmt.intern("rx_time"), pmt.PMT_NIL)
            for port, labels in enumerate(found):
                self._forward(port, [tag for tag in labels if start <= tag.offset - first < end])
            yield self._piece(self._resampler(samples[:, start:end]))

    def _piece(self, samples: np.ndarray) -> Piece:
        self._given += samples.shape[1]
        return Piece(samples)

    def _forward(self, port: int, labels: list[Any]) -> None:
        for tag in labels:
            offset = self._origin[1] + int((tag.offset - self._origin[0]) * self._resampler.ratio)
            key, value = str(tag.key), tag.value
            if key == "rx_rate":
                value = pmt.from_double(self._true_rate)
            elif key == "rx_freq":
                value = pmt.from_double(pmt.to_double(value) - self._lo_offset)
            self.add_item_tag(port, offset, tag.key, value)


class Upconverter(Block):
    """The waveform's samples to a device's `rate`. They leave by `output`, so the tail does too.

    Args:
        tail: seconds of zeros to follow the stream.
    """

    def __init__(
        self, sample_rate: float, rate: float, lo_offset: float, tail: float = 0.0
    ) -> None:
        super().__init__([ports.SAMPLES], [])
        self._resampler = Resampler(sample_rate, rate, 1, lo_offset)
        self.output, self._tail = Relay([ports.SAMPLES]), round(tail * rate)
        self._labels: dict[str, list[Any]] = {}  # For the next sample that leaves.

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        self._put(self._resampler(inputs[0][None]))

    def finish(self) -> None:
        self._put(self._resampler.flush())
        self.output.put(Piece(np.zeros((1, self._tail), np.complex64)))
        self.output.finish()

    def _put(self, samples: np.ndarray) -> None:
        if samples.size:
            # A peak between two samples may pass full scale, where some drivers wrap around.
            limited = samples.view(np.float32).clip(-1, 1).view(np.complex64)
            self.output.put(Piece(limited, self._labels))
            self._labels = {}


class Watchdog(Block):
    """Ends the flowgraph if `device` stops taking samples. It must be given the same stream.

    gr-soapy and gr-uhd would offer them to an unplugged device for ever.
    """

    def __init__(self, device: Any, rate: float) -> None:
        super().__init__([ports.SAMPLES], [])
        self._device, self._rate, self._ended = device, rate, threading.Event()

    def begin(self) -> None:
        self._ended.clear()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        pass

    def finish(self) -> None:
        self._ended.set()
        self._thread.join()

    def _watch(self) -> None:
        before = looks = 0
        while not self._ended.wait(_LOOK_SECONDS):
            taken = self._device.nitems_read(0)
            # A device may be slow to start, and a live source may leave it nothing to take.
            looks = looks + 1 if 0 < taken == before < self.nitems_read(0) else 0
            before = taken
            if looks == _STALL_LOOKS:
                message = f"the radio stopped taking samples after {taken / self._rate:.1f} s"
                failures.report(self, InputError(message))
