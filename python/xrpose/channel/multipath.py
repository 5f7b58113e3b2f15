"""The ray-traced channel on samples: fractional delays, and each path's own Doppler shift."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xrpose.arrays import phasor
from xrpose.channel.bank import ChannelBank
from xrpose.errors import InputError
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY

LATENCY = 12  # Samples: half the interpolation filter.
LONGEST_DELAY = 100
MOST_TAPS = 2 * LATENCY + LONGEST_DELAY + 2
# Taps are exact this often and straight in between, which is within -48 dB at the paper's speeds.
_SEGMENT = 334
_RAMP = (np.arange(_SEGMENT) / _SEGMENT).astype(np.complex64)
_TABLE_STEPS = 512
_TABLE_AT = np.arange(-LATENCY * _TABLE_STEPS, LATENCY * _TABLE_STEPS + 1) / _TABLE_STEPS
_TABLE = np.pad(np.sinc(_TABLE_AT) * np.kaiser(len(_TABLE_AT), 3.0), 1).astype(np.float32)
_SPECTRUM = phasor(
    -np.outer(np.arange(MOST_TAPS), DEFAULT_NUMEROLOGY.used_subcarriers - DEFAULT_NUMEROLOGY.dc)
    / DEFAULT_NUMEROLOGY.subcarriers
)
_IN_BAND = (_SPECTRUM @ _SPECTRUM.conj().T / len(DEFAULT_NUMEROLOGY.used_subcarriers)).astype(
    np.complex64
)


def interpolation_weights(distance: np.ndarray) -> np.ndarray:
    """How much a sample counts towards the signal `distance` samples away from it."""
    return _TABLE.take(((distance + LATENCY) * _TABLE_STEPS + 1.5).astype(int), mode="clip")


def require_short_delays(bank: ChannelBank) -> None:
    delays = bank.delay[bank.gain.any(axis=1)] * DEFAULT_NUMEROLOGY.sample_rate
    if not -1 <= delays.min() <= delays.max() <= LONGEST_DELAY:
        limit = LONGEST_DELAY / DEFAULT_NUMEROLOGY.sample_rate * 1e6
        raise InputError(f"on samples, a bank's delays must lie from 0 to {limit:.0f} µs")


class Paths:
    """One channel of a bank as a filter that changes with time. It delays by LATENCY samples."""

    def __init__(self, bank: ChannelBank, index: int) -> None:
        used = bank.gain[index].any(axis=0)
        self._gain, self._doppler = bank.gain[index][:, used], bank.doppler[index, used]
        delays = bank.delay[index, used] * DEFAULT_NUMEROLOGY.sample_rate + LATENCY
        self.length = math.ceil(delays.max()) + LATENCY
        self._shapes = interpolation_weights(np.arange(self.length) - delays[:, None])
        self.start(0.0)

    def start(self, time: float) -> None:
        """Begin a burst at `time` seconds, with the power control that the paper's channel has."""
        self._time, self._done = time, 0
        self._scale: float | None = None

    def taps(self, samples: np.ndarray) -> np.ndarray:
        """The taps [times, antennas, length] so many samples into the burst, not yet scaled."""
        times = self._time + samples / DEFAULT_NUMEROLOGY.sample_rate
        turned = phasor((times[:, None] * self._doppler % 1).astype(np.float32))
        gains = (self._gain * turned[:, None]).reshape(-1, len(self._doppler))
        return (gains @ self._shapes).reshape(len(times), len(self._gain), self.length)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """New samples, after the MOST_TAPS before them, to [antennas, new samples]."""
        count, antennas = len(x) - MOST_TAPS, len(self._gain)
        first, skipped = divmod(self._done, _SEGMENT)
        segments = math.ceil((skipped + count) / _SEGMENT)
        self._done += count
        self._scale = self._scale or self._unit_power_scale()
        taps = self.taps((first + np.arange(segments + 1)) * _SEGMENT) * np.float32(self._scale)
        padded = np.zeros(segments * _SEGMENT + self.length - 1, np.complex64)
        padded[skipped : skipped + count + self.length - 1] = x[MOST_TAPS - self.length + 1 :]
        delayed = sliding_window_view(padded, _SEGMENT)
        rows = _SEGMENT * np.arange(segments)[:, None] + np.arange(self.length)[::-1]
        both = np.concatenate([taps[:-1], np.diff(taps, axis=0)], axis=1) @ delayed[rows]
        y = np.empty((antennas, segments, _SEGMENT), np.complex64)
        np.multiply(both[:, antennas:], _RAMP, out=y.swapaxes(0, 1))
        y += both[:, :antennas].swapaxes(0, 1)
        return y.reshape(antennas, -1)[:, skipped : skipped + count]

    def _unit_power_scale(self) -> float:
        # Two Gauss points give the mean of a slot's power, which is close to a cubic in time.
        middle, reach = (
            (DEFAULT_NUMEROLOGY.preamble_length + DEFAULT_NUMEROLOGY.occupied_length) / 2,
            (DEFAULT_NUMEROLOGY.occupied_length - DEFAULT_NUMEROLOGY.preamble_length) / 12**0.5,
        )
        taps = self.taps(np.array([middle - reach, middle + reach])).reshape(-1, self.length)
        power = np.vdot(taps, taps @ _IN_BAND[: self.length, : self.length]).real / len(taps)
        return float((power + 1e-30) ** -0.5)
