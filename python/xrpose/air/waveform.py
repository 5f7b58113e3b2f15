"""A slot as a burst of samples at 3.84 MS/s: preamble, 14 symbols with cyclic prefixes, guard."""

import numpy as np
from scipy import fft

from xrpose.body.skeleton import FRAME_RATE
from xrpose.link.grid import (
    SPACING,
    SUBCARRIERS,
    SYMBOLS,
    USED_SUBCARRIERS,
    golay_pair,
)

SAMPLE_RATE = SPACING * SUBCARRIERS
RATE_TOLERANCE = 50e-6
PREFIX = 24  # 6.25 µs: traced echoes reach 5 µs, twice NR's prefix.
SYMBOL = PREFIX + SUBCARRIERS
# Half a symbol, since data correlates with itself at a whole one through its prefix.
PERIOD = SUBCARRIERS // 2
PERIODS = 8
PREAMBLE = PERIOD * PERIODS
OCCUPIED = PREAMBLE + SYMBOLS * SYMBOL
FRAME = round(SAMPLE_RATE / FRAME_RATE)
MAX_USERS = 24
BURST = FRAME // MAX_USERS
# Of each subcarrier, through a unitary FFT. Full scale is 14.4 dB above the mean power.
AMPLITUDE = 0.2


def _preamble_spectrum() -> np.ndarray:
    """Every second used subcarrier, [64] with DC in the middle, at the data's total power."""
    used = np.isin(np.arange(0, SUBCARRIERS, 2), USED_SUBCARRIERS)
    return golay_pair()[0, :PERIOD] * used * np.sqrt(len(USED_SUBCARRIERS) / 2 / used.sum())


PREAMBLE_SPECTRUM = _preamble_spectrum()
ONE_PERIOD = fft.ifft(fft.ifftshift(PREAMBLE_SPECTRUM), norm="ortho").astype(np.complex64)
_PREAMBLE = np.tile(ONE_PERIOD, PERIODS) * AMPLITUDE
# Alternating signs move subcarrier 64 to DC.
_CENTRED = np.resize(np.array([AMPLITUDE, -AMPLITUDE], np.complex64), SYMBOL)


def modulate(slots: np.ndarray) -> np.ndarray:
    """Slots [n, 14, 128] to bursts, complex64 [n, 2666], whose magnitude never exceeds 1."""
    symbols = fft.ifft(slots, norm="ortho")
    bursts = np.zeros((len(slots), BURST), np.complex64)
    bursts[:, :PREAMBLE] = _PREAMBLE
    with_prefix = np.concatenate([symbols[..., -PREFIX:], symbols], axis=2) * _CENTRED
    bursts[:, PREAMBLE:OCCUPIED] = with_prefix.reshape(len(slots), OCCUPIED - PREAMBLE)
    if (magnitude := np.abs(bursts)).max(initial=0) > 0.999:
        bursts *= 0.999 / np.maximum(magnitude, 0.999)
    return bursts
