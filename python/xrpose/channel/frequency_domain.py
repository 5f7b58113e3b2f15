"""The frequency-domain channel: y = h x + noise on every element of the grid."""

import math

import numpy as np

from xrpose.arrays import Array, keep_freed_memory, library, like, phasor
from xrpose.channel.bank import ChannelBank
from xrpose.errors import InputError
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY

MAX_EBNO_DB = 200
# Slots a step: more would leave the CPU's cache.
_BATCH = 2

_TIMES = (np.arange(DEFAULT_NUMEROLOGY.symbols) / DEFAULT_NUMEROLOGY.spacing).astype(np.float32)
_FREQUENCIES = (
    (np.arange(DEFAULT_NUMEROLOGY.subcarriers) - DEFAULT_NUMEROLOGY.dc) * DEFAULT_NUMEROLOGY.spacing
).astype(np.float32)


def frequency_response(gain: Array, delay: Array, doppler: Array) -> Array:
    """h[a, t, k] = sum over paths of gain exp(2 pi j (doppler t / 30 kHz - delay (k - 64) 30 kHz)).

    Args:
        gain: complex64 [n, antennas, paths].
        delay: float32 [n, paths], seconds.
        doppler: float32 [n, paths], Hz.

    Returns:
        complex64 [n, antennas, 14, 128], at unit mean power over each slot.
    """
    count, antennas, paths = gain.shape
    over_time = phasor(doppler[:, None, :] * like(gain, _TIMES)[:, None])
    over_frequency = phasor(-delay[:, :, None] * like(gain, _FREQUENCIES))
    moving = (gain[:, :, None] * over_time[:, None]).reshape(
        count, antennas * DEFAULT_NUMEROLOGY.symbols, paths
    )
    h = (moving @ over_frequency).reshape(count, antennas, *DEFAULT_NUMEROLOGY.slot_shape)
    parts = h.reshape(count, 1, -1).view(library(h).float32)
    power = (parts @ parts.swapaxes(1, 2)) / (
        antennas * DEFAULT_NUMEROLOGY.symbols * DEFAULT_NUMEROLOGY.subcarriers
    )
    parts *= (power + 1e-30) ** -0.5
    return h


def response_of(bank: ChannelBank) -> np.ndarray:
    """`frequency_response` of every channel in `bank`."""
    return frequency_response(bank.gain, bank.delay, bank.doppler)


def complex_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Circular Gaussian noise of unit power, complex64, the same however its rows are batched."""
    from xrpose import _kernels  # Training loops do without.

    words = rng.bit_generator.random_raw(math.prod(shape)).view(np.uint32)
    return _kernels.gaussian(words.reshape(shape[0], 2, math.prod(shape[1:]))).reshape(shape)


def check_ebno(ebno_db: float) -> float:
    """`ebno_db`, unless it is NaN or outside what float32 can simulate."""
    if not abs(ebno_db) <= MAX_EBNO_DB:
        raise InputError(f"Eb/N0 must be within ±{MAX_EBNO_DB} dB, not {ebno_db}")
    return float(ebno_db)


class Channel:
    """Passes each slot through a channel drawn afresh from a bank, as the paper does.

    The same seed gives the same channels and noise however the slots are batched.
    """

    def __init__(self, bank: ChannelBank, seed: int = 0) -> None:
        keep_freed_memory()
        self.bank = bank
        self._draws, self._noise = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(2))

    def __call__(self, x: np.ndarray, noise_var: float) -> tuple[np.ndarray, np.ndarray]:
        """Slots [n, 14, 128] to (y, h), both complex64 [n, antennas, 14, 128]."""
        y, h = np.empty(
            (2, len(x), self.bank.antennas, *DEFAULT_NUMEROLOGY.slot_shape), np.complex64
        )
        self.fill(x, noise_var, y, h)
        return y, h

    def fill(
        self, x: np.ndarray, noise_var: float, y: np.ndarray, h: np.ndarray | None = None
    ) -> None:
        """The same, into arrays that the caller has."""
        for start in range(0, len(x), _BATCH):
            rows = slice(start, start + _BATCH)
            response = response_of(
                self.bank[(self._draws.random(len(x[rows])) * len(self.bank)).astype(int)]
            )
            np.multiply(response, x[rows, None], out=y[rows])
            y[rows] += complex_noise(self._noise, response.shape) * np.float32(noise_var**0.5)
            if h is not None:
                h[rows] = response
