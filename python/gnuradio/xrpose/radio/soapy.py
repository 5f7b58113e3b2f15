"""gr-soapy's blocks, set up for this waveform and checked."""

from collections.abc import Callable, Sequence
from typing import Any

from gnuradio import soapy

from gnuradio.xrpose.radio import frontend
from gnuradio.xrpose.radio.soapy_streams import TimedDevice, TimedSink, TimedSource
from gnuradio.xrpose.radio.timed import BurstTimer
from gnuradio.xrpose.runtime import ports
from gnuradio.xrpose.runtime.base import Hierarchy
from xrpose.errors import InputError, one_line, require_one_of
from xrpose.formats.rates import band, require_rate
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, Numerology

# Below this a HackRF's baseband filter lets its neighbours alias, though its driver offers less.
_LEAST_LISTED_RATE = 8e6
# Drivers discard what they have queued when the stream closes. A HackRF's holds 0.25 s.
_TAIL_SECONDS = 0.3


class soapy_transmitter(Hierarchy):
    """Samples to a SoapySDR device.

    `freq` (Hz) and `gain` (dB) have no default, since they radiate.

    Args:
        args: SoapySDR's, such as "driver=hackrf".
        rate: the device's, samples a second; None for the lowest that suits it.
        lo_offset: how far above `freq` its oscillator is tuned, Hz, to keep the spike out of band.
        timed: send bursts by the device's clock, as `BurstTimer` does; otherwise every sample. The
            device must be full duplex and have a clock.
    """

    def __init__(
        self,
        args: str,
        freq: float | None,
        gain: float | None,
        antenna: str = "",
        numerology: Numerology = DEFAULT_NUMEROLOGY,
        rate: float | None = None,
        lo_offset: float = 0.0,
        timed: bool = False,
    ) -> None:
        own = numerology.sample_rate
        tuning = frontend.transmit_tuning(freq, gain, antenna, own, rate, lo_offset)
        super().__init__([ports.SAMPLES], [])
        self.device, rate = _open(soapy.sink, args, 1, tuning)
        self.converter: frontend.Upconverter
        if timed:
            device = TimedDevice(args)
            self.converter = BurstTimer(own, rate, lo_offset, device.seconds)
            self._sink = TimedSink(device)
            self.connect(self, self.converter)
            self.connect(self.converter.output, self._sink)
            return
        self.converter = frontend.Upconverter(own, rate, lo_offset, _TAIL_SECONDS)
        self.connect(self, self.converter)
        self._watchdog = frontend.Watchdog(self.device, rate)
        for block in (self.device, self._watchdog):
            self.connect(self.converter.output, block)

    @property
    def late(self) -> int:
        """How many frames were dropped because the host was too late for them."""
        timer = self.converter
        return timer.late + self._sink.late if isinstance(timer, BurstTimer) else 0


class soapy_receiver(Hierarchy):
    """Samples from one or two channels of a SoapySDR device, with its automatic gain off.

    Without `gain`, half of its range is used. With `timed`, the device's clock shows every drop,
    also one that its driver does not report. The other arguments are `soapy_transmitter`'s.
    """

    def __init__(
        self,
        args: str,
        freq: float | None,
        gain: float | None = None,
        antenna: str = "",
        channels: int = 1,
        numerology: Numerology = DEFAULT_NUMEROLOGY,
        rate: float | None = None,
        lo_offset: float = 0.0,
        timed: bool = False,
    ) -> None:
        own = numerology.sample_rate
        tuning = frontend.receive_tuning(freq, gain, antenna, own, rate, lo_offset)
        require_one_of("a Soapy device's antennas", channels, (1, 2))
        super().__init__([], [ports.SAMPLES] * channels)
        self.device, rate = _open(soapy.source, args, channels, tuning)
        self.converter = frontend.Downconverter(rate, own, channels, lo_offset)
        self._source = TimedSource(TimedDevice(args), channels, rate) if timed else self.device
        for channel in range(channels):
            self._source.set_min_output_buffer(channel, frontend.receive_buffer(rate))
            self.connect(*((block, channel) for block in (self._source, self.converter, self)))


def _open(
    block: Callable[..., Any], args: str, channels: int, tuning: frontend.Tuning
) -> tuple[Any, float]:
    """The device, and the rate that it took."""
    try:
        device = block(args, "fc32", channels, "", "", [""], [""])
        for channel in range(channels):
            _set_up(device, channel, tuning)
        return device, device.get_sample_rate(0)
    except InputError:
        raise
    except (RuntimeError, ValueError) as error:
        hint = "; is its SoapySDR module installed?" if "no match" in str(error) else ""
        raise InputError(f"cannot use the Soapy device {args!r}: {one_line(error)}{hint}") from None


def _set_up(device: Any, channel: int, tuning: frontend.Tuning) -> None:
    """Drivers may echo a setting that they cannot make, and gr-soapy only logs a wrong gain."""
    least, rates = tuning.ample_rate, device.get_sample_rate_range(channel)
    # gr-soapy does not give the driver's name, but a HackRF's is the one that lists single rates.
    if all(each.minimum() == each.maximum() for each in rates):
        least = max(least, _LEAST_LISTED_RATE)
    nearest = _at_least(tuning.rate or least, rates)
    if tuning.rate and tuning.rate != nearest:
        raise InputError(
            f"the device does not offer {tuning.rate / 1e6:g} MS/s; try {nearest / 1e6:g}"
        )
    device.set_sample_rate(channel, nearest)
    rate = device.get_sample_rate(channel)
    require_rate("the device's rate", rate, tuning.sample_rate, tuning.lo_offset)
    reach = device.get_frequency_range(channel)
    if reach and _at_least(tuning.oscillator, reach) != tuning.oscillator:
        raise InputError(
            f"the device cannot tune to {tuning.oscillator / 1e6:g} MHz; give it in Hz"
        )
    device.set_frequency(channel, tuning.oscillator)
    gains = device.get_gain_range(channel)
    tuning.check("device", device.get_frequency(channel), gains.minimum(), gains.maximum())
    if widths := device.get_bandwidth_range(channel):
        wanted = frontend.HEADROOM * band(tuning.sample_rate, tuning.lo_offset)
        device.set_bandwidth(channel, _at_least(wanted, widths))
    if tuning.antenna:
        device.set_antenna(channel, tuning.antenna)
    if device.has_gain_mode(channel):  # It would rise in the silence, and clip each burst.
        device.set_gain_mode(channel, False)
    middle = (gains.minimum() + gains.maximum()) / 2
    device.set_gain(channel, middle if tuning.gain is None else tuning.gain)


def _at_least(wanted: float, ranges: Sequence[Any]) -> float:
    """The least value in `ranges` from `wanted` on, or failing that their greatest."""
    enough = [max(wanted, each.minimum()) for each in ranges if each.maximum() >= wanted]
    return float(min(enough, default=max((each.maximum() for each in ranges), default=wanted)))
