"""A slot as a burst of samples: a preamble, the OFDM symbols with their prefixes, and a guard."""

import functools
from collections.abc import Sequence

import numpy as np

from xrpose import _kernels
from xrpose.phy.grid import golay_pair
from xrpose.phy.modes import Mode
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, Numerology
from xrpose.phy.signal_field import apply_signal


def preamble_period(numerology: Numerology, taper: float = 0.0) -> np.ndarray:
    """One period, on every second used subcarrier and at the data's power.

    Args:
        taper: the parameter of a Kaiser window over its spectrum.
    """
    length, subcarriers = numerology.period_length, numerology.used_subcarriers
    used = np.isin(np.arange(0, numerology.subcarriers, 2), subcarriers)
    spectrum = (
        golay_pair(length * 2)[0, :length] * used * np.sqrt(len(subcarriers) / 2 / used.sum())
    )
    spectrum *= np.kaiser(length + 1, taper)[:-1]
    return np.fft.ifft(np.fft.ifftshift(spectrum), norm="ortho").astype(np.complex64)


@functools.cache
def burst_format(numerology: Numerology) -> _kernels.BurstFormat:
    """`numerology` for the kernels."""
    return _kernels.BurstFormat(
        subcarriers=numerology.subcarriers,
        used_subcarriers=len(numerology.used_subcarriers),
        symbols=numerology.symbols,
        prefix=numerology.prefix,
        periods=numerology.periods,
        length=numerology.burst_length,
        amplitude=numerology.amplitude,
        period=preamble_period(numerology),
        # Tapered, so that side lobes do not pass for paths.
        tapered_period=preamble_period(numerology, taper=4),
    )


def modulate(slots: np.ndarray, numerology: Numerology = DEFAULT_NUMEROLOGY) -> np.ndarray:
    """Slots [n, symbols, subcarriers] to bursts, complex64 [n, burst_length].

    No sample's magnitude exceeds 1.
    """
    return _kernels.modulate(burst_format(numerology), slots)


def modulate_bits(mode: Mode, bits: np.ndarray, signals: Sequence[int]) -> np.ndarray:
    """Code bits [n, num_bits] to bursts, with the pilots that state `signals`."""
    slots = mode.grid.map(bits)
    if mode.air_format == 2:
        apply_signal(slots[:, None], mode.grid.pilot_symbols, signals)
    return modulate(slots, mode.numerology)
