"""What real air does to samples, in code that shares nothing with the simulator.

It must import nothing of xrpose, so that a mistake in the simulator cannot hide one in the
receiver. Signals are complex64 [samples], or [antennas, samples] once they have passed a channel.
Levels are in dB against a wanted signal whose mean power is 1.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft
import scipy.signal

RATE = 3.84e6
# The mean powers of Rayleigh taps that lie one sample apart.
ECHOES, DIRECT = (0.8, 0.15, 0.05), (1.0,)
# Samples on each side of a burst, for echoes and for the ringing of fractional delays.
MARGIN = 64


def amplitude(level_db: float) -> float:
    return 10 ** (level_db / 20)


def noise(shape: tuple[int, ...], level_db: float, rng: np.random.Generator) -> np.ndarray:
    """White, circular and Gaussian."""
    parts = rng.standard_normal((*shape, 2), np.float32)
    parts *= amplitude(level_db) / np.sqrt(2)
    return parts.view(np.complex64)[..., 0]


def tone(hertz: float, count: int, start: int = 0) -> np.ndarray:
    """exp(2πj hertz n / RATE) for `count` samples from n = `start`."""
    # An outer product is many times faster than an exponential for each sample.
    step = 1024
    coarse, fine = (
        np.exp(2j * np.pi * hertz / RATE * samples).astype(np.complex64)
        for samples in (np.arange(start, start + count, step), np.arange(step))
    )
    return np.outer(coarse, fine).ravel()[:count]


def swap_iq(samples: np.ndarray) -> np.ndarray:
    return (samples.imag + 1j * samples.real).astype(np.complex64)


def resample(samples: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    """With an ideal low-pass filter. The samples count as one period of an endless signal."""
    count = round(samples.shape[-1] * new_rate / rate)
    return scipy.signal.resample(samples, count, axis=-1).astype(np.complex64, copy=False)


class Paths(NamedTuple):
    """A channel: `gain` [antennas, paths], and each path's `delay` in s and `doppler` in Hz."""

    gain: np.ndarray
    delay: np.ndarray
    doppler: np.ndarray

    def add(self, received: np.ndarray, burst: np.ndarray, at: float) -> None:
        """Add Σ gain · exp(2πj doppler t) · burst(t - delay), for a burst sent at sample `at`."""
        first, length = int(at) - MARGIN, scipy.fft.next_fast_len(len(burst) + 2 * MARGIN)
        delays = self.delay + (at - first) / RATE
        spectra = scipy.fft.fft(burst, length) * _phasors(-delays, np.fft.fftfreq(length, 1 / RATE))
        echoes = scipy.fft.ifft(spectra) * _phasors(self.doppler, np.arange(length) / RATE)
        gain = self.gain * np.exp(2j * np.pi * self.doppler * first / RATE)
        received[:, first : first + length] += gain.astype(np.complex64) @ echoes


def _phasors(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    phase = np.outer((2 * np.pi * rows).astype(np.float32), columns.astype(np.float32))
    return np.cos(phase) + np.complex64(1j) * np.sin(phase)


def rayleigh(antennas: int, rng: np.random.Generator, powers: tuple[float, ...] = ECHOES) -> Paths:
    """Taps that are independent on each antenna. Only their mean power is 1, so they fade."""
    gain = noise((antennas, len(powers)), 0, rng) * np.sqrt(powers, dtype=np.float32)
    return Paths(gain, np.arange(len(powers)) / RATE, np.zeros(len(powers)))


class Bank:
    """A file of traced channels, as docs/channels.md describes it."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            self._gain, self._delay, self._doppler = (arrays[name] for name in Paths._fields)

    def draw(self, antennas: int, rng: np.random.Generator) -> Paths:
        """A random one, whose summed path power is 1 in the mean over the antennas."""
        index = rng.integers(len(self._gain))
        gain = self._gain[index, :antennas].astype(complex)
        used = gain.any(axis=0)
        gain = gain[:, used] * np.sqrt(antennas) / np.linalg.norm(gain)
        return Paths(
            gain, *(each[index, used].astype(float) for each in (self._delay, self._doppler))
        )


def add_interferer(
    received: np.ndarray,
    signal: np.ndarray,
    hold: int,
    rng: np.random.Generator,
    powers: tuple[float, ...] = ECHOES,
) -> None:
    """Add a signal that never pauses, through Rayleigh taps that are new every `hold` samples."""
    delayed = np.lib.stride_tricks.sliding_window_view(
        np.pad(signal, (len(powers) - 1, 0)), len(signal)
    )[::-1]
    for start in range(0, len(signal), hold):
        piece = slice(start, start + hold)
        received[:, piece] += rayleigh(len(received), rng, powers).gain @ delayed[:, piece].copy()


def capture(path: Path, rate: float, centre: float, count: int) -> np.ndarray:
    """`count` samples of a looped recording of int16 pairs, whose middle lies at `centre` Hz.

    What falls outside the sample band is filtered out. The rest has a power of 1 while it is on,
    which is in every 0.1 ms that comes within 10 dB of the 95th percentile.
    """
    samples = np.fromfile(path, "<i2").astype(np.float32).view(np.complex64)
    block = round(1e-4 * rate)
    samples = samples[: len(samples) // block * block]
    wide = max(rate, RATE)
    samples = resample(samples, rate, wide)
    # Whole turns, so that the loop has no seam in its carrier.
    turns = round(centre / wide * len(samples))
    samples = resample(
        samples * np.exp(2j * np.pi * turns * np.fft.fftfreq(len(samples))), wide, RATE
    )
    powers = np.mean(abs(samples.reshape(-1, round(1e-4 * RATE))) ** 2, axis=1)
    power = powers[powers > np.percentile(powers, 95) / 10].mean()
    return np.resize(samples / np.sqrt(power), count)
