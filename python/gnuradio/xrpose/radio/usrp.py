"""gr-uhd's blocks, set up for this waveform and checked."""

from collections.abc import Callable
from typing import Any

from gnuradio import uhd

from gnuradio.xrpose.runtime import ports
from gnuradio.xrpose.runtime.base import Hierarchy
from xrpose.errors import InputError, one_line, require_one_of
from xrpose.formats.recordings import RATE_TOLERANCE
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, Numerology

# A quarter of a second, to ride out the scheduler's hiccups without an overflow.
_RECEIVE_BUFFER = 1 << 20
_TUNING_TOLERANCE = 1e3


class usrp_transmitter(Hierarchy):
    """Samples to a USRP. `freq` (Hz) and `gain` (dB) have no default, since they radiate."""

    def __init__(
        self,
        args: str,
        freq: float | None,
        gain: float | None,
        antenna: str = "",
        numerology: Numerology = DEFAULT_NUMEROLOGY,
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
        )
        self.connect(self, self.device)


class usrp_receiver(Hierarchy):
    """Samples from one or two channels of a USRP. Without `gain`, half of its range is used."""

    def __init__(
        self,
        args: str,
        freq: float | None,
        gain: float | None = None,
        antenna: str = "",
        channels: int = 1,
        numerology: Numerology = DEFAULT_NUMEROLOGY,
    ) -> None:
        if freq is None:
            raise InputError("receiving needs a frequency")
        require_one_of("a USRP's antennas", channels, (1, 2))
        super().__init__([], [ports.SAMPLES] * channels)
        self.device = _open(
            uhd.usrp_source, args, channels, numerology.sample_rate, freq, gain, antenna
        )
        for channel in range(channels):
            self.device.set_min_output_buffer(channel, _RECEIVE_BUFFER)
            self.connect((self.device, channel), (self, channel))


def check_settings(
    device: Any, channel: int, sample_rate: float, freq: float, gain: float | None
) -> None:
    """UHD takes the nearest setting that it can make, and at most warns."""
    if abs((rate := device.get_samp_rate()) / sample_rate - 1) > RATE_TOLERANCE:
        raise InputError(
            f"the USRP runs at {rate / 1e6:.6g} MS/s, not {sample_rate / 1e6:g}; add "
            "master_clock_rate to its arguments: "
            "30.72e6 on a B2xx, 184.32e6 on an X310, 122.88e6 on an N310"
        )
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
) -> Any:
    try:
        device = block(args, uhd.stream_args(cpu_format="fc32", channels=list(range(channels))))
        device.set_samp_rate(sample_rate)
        for channel in range(channels):
            device.set_center_freq(freq, channel)
            check_settings(device, channel, sample_rate, freq, gain)
            if gain is None:
                device.set_normalized_gain(0.5, channel)
            else:
                device.set_gain(gain, channel)
            if antenna:
                device.set_antenna(antenna, channel)
    except RuntimeError as error:
        raise InputError(f"cannot use the USRP {args!r}: {one_line(error)}") from None
    return device
