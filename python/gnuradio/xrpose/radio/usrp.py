"""gr-uhd's blocks, set up for this waveform and checked."""

from collections.abc import Callable
from functools import partial
from typing import Any

from gnuradio import uhd

from gnuradio.xrpose.radio import frontend
from gnuradio.xrpose.radio.timed import BurstTimer
from gnuradio.xrpose.runtime import ports
from gnuradio.xrpose.runtime.base import Hierarchy
from xrpose.errors import InputError, one_line, require_one_of
from xrpose.formats.rates import require_rate, same_rate
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, Numerology


class usrp_transmitter(Hierarchy):
    """Samples to a USRP. `freq` (Hz) and `gain` (dB) have no default, since they radiate.

    Args:
        rate: the device's, samples a second; None to choose one, as `set_rate` does.
        lo_offset: how far above `freq` it is tuned, Hz, to keep the spike out of band.
        timed: send bursts by the device's clock, as `BurstTimer` does; otherwise every sample.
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
        self.device = _open(lambda *stream: uhd.usrp_sink(*stream, ""), args, 1, tuning)
        rate = self.device.get_samp_rate()
        self.converter: frontend.Upconverter | None = None
        if timed:
            self.converter = BurstTimer(own, rate, lo_offset, partial(_time_of, self.device))
        elif not same_rate(rate, own):
            self.converter = frontend.Upconverter(own, rate, lo_offset)
        if self.converter:
            self.connect(self, self.converter)
        stream = self.converter.output if self.converter else self
        self.connect(stream, self.device)
        if not timed:  # A timed burst may wait long, and its timer asks the device's clock anyway.
            self._watchdog = frontend.Watchdog(self.device, rate)
            self.connect(stream, self._watchdog)

    @property
    def late(self) -> int:
        """How many frames were dropped because the host was too late for them."""
        return self.converter.late if isinstance(self.converter, BurstTimer) else 0


class usrp_receiver(Hierarchy):
    """Samples from one or two channels of a USRP. Without `gain`, half of its range is used.

    Args:
        rate, lo_offset: as for `usrp_transmitter`.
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
    ) -> None:
        own = numerology.sample_rate
        tuning = frontend.receive_tuning(freq, gain, antenna, own, rate, lo_offset)
        require_one_of("a USRP's antennas", channels, (1, 2))
        super().__init__([], [ports.SAMPLES] * channels)
        self.device = _open(uhd.usrp_source, args, channels, tuning)
        self._chain = [self.device]
        if not same_rate(rate := self.device.get_samp_rate(), own):
            self._chain.append(frontend.Downconverter(rate, own, channels, lo_offset))
        for channel in range(channels):
            self.device.set_min_output_buffer(channel, frontend.receive_buffer(rate))
            self.connect(*((block, channel) for block in (*self._chain, self)))


def set_rate(device: Any, tuning: frontend.Tuning) -> None:
    """Set the nearest to the rate that was asked for, or else the waveform's if the clock allows.

    Otherwise the clock is divided by a multiple of four, which engages both half-band filters.
    """
    wanted = tuning.rate or (tuning.ample_rate if tuning.lo_offset else tuning.sample_rate)
    device.set_samp_rate(wanted)
    if tuning.rate is None and not same_rate(device.get_samp_rate(), wanted):
        clock = device.get_clock_rate()
        most = int(clock / tuning.ample_rate)
        device.set_samp_rate(clock / (most // 4 * 4 or most // 2 * 2 or 1))
    require_rate("the USRP's rate", device.get_samp_rate(), tuning.sample_rate, tuning.lo_offset)


def _time_of(device: Any) -> float:
    try:
        return float(device.get_time_now().get_real_secs())
    except RuntimeError as error:
        raise InputError(f"the USRP no longer answers: {one_line(error)}") from None


def _open(block: Callable[..., Any], args: str, channels: int, tuning: frontend.Tuning) -> Any:
    try:
        device = block(args, uhd.stream_args(cpu_format="fc32", channels=list(range(channels))))
        set_rate(device, tuning)
        for channel in range(channels):
            device.set_center_freq(tuning.oscillator, channel)
            gains = device.get_gain_range(channel)
            tuning.check("USRP", device.get_center_freq(channel), gains.start(), gains.stop())
            if tuning.gain is None:
                device.set_normalized_gain(0.5, channel)
            else:
                device.set_gain(tuning.gain, channel)
            if tuning.antenna:
                device.set_antenna(tuning.antenna, channel)
    except RuntimeError as error:
        raise InputError(f"cannot use the USRP {args!r}: {one_line(error)}") from None
    return device
