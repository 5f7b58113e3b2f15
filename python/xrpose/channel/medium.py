"""Everything between one radio's samples and another's: oscillators, paths, noise, converter."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xrpose.arrays import phasor
from xrpose.channel import multipath
from xrpose.channel.bank import ChannelBank
from xrpose.channel.frequency_domain import complex_noise
from xrpose.channel.multipath import LATENCY, MOST_TAPS, Paths
from xrpose.errors import InputError
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY


@dataclass(frozen=True)
class Impairments:
    """What real radios add.

    Attributes:
        carrier_offset: Hz, the same for all users.
        offset_spread: each user is off by up to so many Hz more, either way.
        clock_ppm: how much faster the transmitter's sample clock runs.
        phase_noise: the oscillator's linewidth, Hz.
        dc: an offset on every antenna, as a share of the signal's amplitude.
        int16: round and clip as a 16-bit converter does, with full scale at 1.
    """

    carrier_offset: float = 0.0
    offset_spread: float = 0.0
    clock_ppm: float = 0.0
    phase_noise: float = 0.0
    dc: float = 0.0
    int16: bool = False

    def __post_init__(self) -> None:
        for name, least, most in (
            ("carrier_offset", -1e6, 1e6),
            ("offset_spread", 0, 1e6),
            ("clock_ppm", -1e3, 1e3),
            ("phase_noise", 0, 1e6),
            ("dc", -1e3, 1e3),
        ):
            if not least <= (value := getattr(self, name)) <= most:
                raise InputError(f"{name} must be from {least:g} to {most:g}, not {value}")


class SampleChannel:
    """One stream of samples to one for each of the bank's antennas, however it is cut in pieces.

    Args:
        hold: for how many seconds a user keeps a channel, which evolves all the while, before the
            next burst draws another. With 0 every burst has a new one, as in the paper.
    """

    def __init__(
        self,
        bank: ChannelBank,
        impairments: Impairments | None = None,
        hold: float = math.inf,
        seed: int = 0,
    ) -> None:
        multipath.require_short_delays(bank)
        self.bank, self.impairments, self._hold = bank, impairments or Impairments(), hold
        seeds = np.random.SeedSequence(seed).spawn(4)
        self._draws, self._offset_rng, self._noise_rng, self._phase_rng = map(
            np.random.default_rng, seeds
        )
        self._users: dict[int, tuple[Paths, float]] = {}
        self._offsets: dict[int, float] = {}
        self._clock = _Clock(self.impairments.clock_ppm)
        self._history = np.zeros(MOST_TAPS, np.complex64)
        self._noise = np.empty((bank.antennas, 0), np.complex64)
        self._turns = 0.0
        self.start_burst(0, 0.0)

    def start_burst(self, user: int, time: float) -> None:
        """The next samples are `user`'s, sent at `time` seconds."""
        if user not in self._offsets:
            own = self._offset_rng.uniform(-1, 1) * self.impairments.offset_spread
            self._offsets[user] = self.impairments.carrier_offset + own
        if user not in self._users or time - self._users[user][1] >= self._hold:
            self._users[user] = Paths(self.bank, int(self._draws.integers(len(self.bank)))), time
        self._paths, drawn = self._users[user]
        self._paths.start(time - drawn)
        self._offset = self._offsets[user]

    def __call__(self, x: np.ndarray, noise_var: float) -> np.ndarray:
        """Samples to [antennas, about as many]. `noise_var` is per subcarrier, as on the grid."""
        x = np.concatenate([self._history, self._oscillator(self._clock(x))])
        if len(x) == MOST_TAPS:
            return self._noise[:, :0]
        y, self._history = self._paths(x), x[-MOST_TAPS:]
        y += self._next_noise(y.shape[1]) * np.float32(
            DEFAULT_NUMEROLOGY.amplitude * noise_var**0.5
        )
        if self.impairments.dc:
            y += DEFAULT_NUMEROLOGY.amplitude * self.impairments.dc
        if self.impairments.int16:
            parts = y.view(np.float32)
            parts[:] = np.rint(parts.clip(-1, 1) * 32767) / 32767
        return y

    def _oscillator(self, x: np.ndarray) -> np.ndarray:
        if not (len(x) and (self._offset or self.impairments.phase_noise)):
            return x
        steps = np.full(len(x), self._offset / DEFAULT_NUMEROLOGY.sample_rate)
        if linewidth := self.impairments.phase_noise:
            steps += self._phase_rng.normal(
                0, (linewidth / (2 * np.pi * DEFAULT_NUMEROLOGY.sample_rate)) ** 0.5, len(x)
            )
        turns = self._turns + steps.cumsum()
        self._turns = turns[-1] % 1
        return x * phasor((turns - np.rint(turns)).astype(np.float32))

    def _next_noise(self, count: int) -> np.ndarray:
        """Drawn in fixed pieces, so that it does not depend on how the stream is cut."""
        parts = [self._noise] if self._noise.size else []
        for _ in range(math.ceil((count - self._noise.shape[1]) / DEFAULT_NUMEROLOGY.burst_length)):
            parts.append(
                complex_noise(
                    self._noise_rng, (self.bank.antennas, DEFAULT_NUMEROLOGY.burst_length)
                )
            )
        noise = parts[0] if len(parts) == 1 else np.hstack(parts)
        self._noise = noise[:, count:]
        return noise[:, :count]


class _Clock:
    """Resamples a stream as a clock `ppm` faster plays it. It holds LATENCY samples back."""

    def __init__(self, ppm: float) -> None:
        self._step = 1 + ppm * 1e-6
        self._kept, self._position = np.zeros(LATENCY, np.complex64), 1.0

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if self._step == 1:
            return x
        x = np.concatenate([self._kept, x])
        count = max(math.ceil((len(x) - 2 * LATENCY + 1 - self._position) / self._step), 0)
        whole, fraction = np.divmod(self._position + np.arange(count) * self._step, 1)
        used, self._position = divmod(self._position + count * self._step, 1)
        self._kept = x[int(used) :]
        if not count:
            return x[:0]
        weights = multipath.interpolation_weights(
            np.arange(-LATENCY, LATENCY) + 1 - fraction[:, None]
        )
        return (sliding_window_view(x, 2 * LATENCY)[whole.astype(int)] * weights).sum(axis=1)
