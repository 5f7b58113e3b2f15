"""gr-uhd's blocks, set up for this waveform and checked."""

from collections.abc import Callable
from typing import Any

from gnuradio import uhd

from gnuradio.xrpose.radio.frontend import HEADROOM, Downconverter, Upconverter, receive_buffer
from gnuradio.xrpose.runtime import ports
from gnuradio.xrpose.runtime.base import Hierarchy
from xrpose.errors import InputError, one_line, require_one_of
from xrpose.formats.rates import require_rate, same_rate
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, Numerology

_TUNING_TOLERANCE = 1e3


class usrp_transmitter(Hierarchy):
    """Samples to a USRP. `freq` (Hz) and `gain` (dB) have no default, since they radiate.

    Args:
        rate: the device's, samples a second; None to choose one, as `set_rate` does.
    """

    def __init__(
        self,
        args: str,
        freq: float | None,
        gain: float | None,
        antenna: str = "",
        numerology: Numerology = DEFAULT_NUMEROLOGY,
        rate: float | None = None,
    ) -> None:
        if freq is None or gain is None:
            raise InputError("transmitting needs a frequency and a gain; neither has a default")
        super().__init__([ports.SAMPLES], [])
        self.device = _open(
            lambda *stream: uhd.usrp_sink(*stream, ""),
            args,
            1,
            numerology.sample_rate,
            freq,
            gain,
            antenna,
            rate,
        )
        if same_rate(rate := self.device.get_samp_rate(), numerology.sample_rate):
            self.connect(self, self.device)
        else:
            self.converter = Upconverter(numerology.sample_rate, rate)
            self.connect(self, self.converter)
            self.connect(self.converter.output, self.device)


class usrp_receiver(Hierarchy):
    """Samples from one or two channels of a USRP. Without `gain`, half of its range is used.

    Args:
        rate: as for `usrp_transmitter`.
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
    ) -> None:
        if freq is None:
            raise InputError("receiving needs a frequency")
        require_one_of("a USRP's antennas", channels, (1, 2))
        super().__init__([], [ports.SAMPLES] * channels)
        self.device = _open(
            uhd.usrp_source, args, channels, numerology.sample_rate, freq, gain, antenna, rate
        )
        self._chain = [self.device]
        if not same_rate(rate := self.device.get_samp_rate(), numerology.sample_rate):
            self._chain.append(Downconverter(rate, numerology.sample_rate, channels))
        for channel in range(channels):
            self.device.set_min_output_buffer(channel, receive_buffer(rate))
            self.connect(*((block, channel) for block in (*self._chain, self)))


def set_rate(device: Any, sample_rate: float, rate: float | None) -> None:
    """Set the nearest to `rate`, or without one the waveform's if the device's clock divides to it.

    Otherwise the clock is divided by a multiple of four, which engages both half-band filters.
    """
    device.set_samp_rate(rate or sample_rate)
    if rate is None and not same_rate(device.get_samp_rate(), sample_rate):
        clock = device.get_clock_rate()
        most = int(clock / (HEADROOM * sample_rate))
        device.set_samp_rate(clock / (most // 4 * 4 or most // 2 * 2 or 1))
    require_rate("the USRP's rate", device.get_samp_rate(), sample_rate)


def check_settings(device: Any, channel: int, freq: float, gain: float | None) -> None:
    """UHD takes the nearest setting that it can make, and at most warns."""
    if not abs((tuned := device.get_center_freq(channel)) - freq) <= _TUNING_TOLERANCE:
        raise InputError(
            f"the USRP tunes to {tuned / 1e6:g} MHz, not {freq / 1e6:g}; give it in Hz"
        )
    gains = device.get_gain_range(channel)
    if gain is not None and not gains.start() <= gain <= gains.stop():
        raise InputError(f"this USRP's gain is from {gains.start():g} to {gains.stop():g} dB")


def _open(
    block: Callable[..., Any],
    args: str,
    channels: int,
    sample_rate: float,
    freq: float,
    gain: float | None,
    antenna: str,
    rate: float | None,
) -> Any:
    if rate is not None:
        require_rate("the rate", rate, sample_rate)
    try:
        device = block(args, uhd.stream_args(cpu_format="fc32", channels=list(range(channels))))
        set_rate(device, sample_rate, rate)
        for channel in range(channels):
            device.set_center_freq(freq, channel)
            check_settings(device, channel, freq, gain)
            if gain is None:
                device.set_normalized_gain(0.5, channel)
            else:
                device.set_gain(gain, channel)
            if antenna:
                device.set_antenna(antenna, channel)
    except RuntimeError as error:
        raise InputError(f"cannot use the USRP {args!r}: {one_line(error)}") from None
    return device
