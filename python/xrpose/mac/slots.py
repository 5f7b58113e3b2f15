"""From the station's samples to the slots of granted bursts, which need no search."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from xrpose.arrays import phasor
from xrpose.mac.schedule import CELL_MODES
from xrpose.mac.uplink import signal_for
from xrpose.phy.estimation import delay_basis
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY
from xrpose.phy.signal_field import apply_signal

_SIZE, _USED = DEFAULT_NUMEROLOGY.subcarriers, len(DEFAULT_NUMEROLOGY.used_subcarriers)
# The FFT's window ends this early, so that a first path's leading edge stays out of it.
_EARLY = 2
DELAYS = np.arange(-12, 36)  # Of a profile's taps, in samples.


class Slots(NamedTuple):
    """Received bursts of one mode.

    Attributes:
        y: [n, antennas, symbols, subcarriers], with noise of unit power and the grid's pilots.
        channel: [n, antennas, subcarriers], fitted to the first pilots and scaled as `y`.
        sinr: [n], of an element with all antennas combined, as a ratio.
        profiles: [n, DELAYS], the power that arrives at each delay, over that of the noise.
    """

    y: np.ndarray
    channel: np.ndarray
    sinr: np.ndarray
    profiles: np.ndarray


def cut_slots(samples: np.ndarray, starts: np.ndarray, mode: int, members: np.ndarray) -> Slots:
    """The bursts of one mode that begin at `starts` in `samples` [antennas, n]."""
    grid = CELL_MODES[mode].grid
    numerology, pilot_symbol = grid.numerology, grid.pilot_symbols[0]
    symbols = numerology.prefix - _EARLY + numerology.symbol_length * np.arange(numerology.symbols)
    windows = sliding_window_view(samples, _SIZE, axis=1)[:, starts[:, None] + symbols]
    # Half a turn a sample moves DC to the middle.
    y = fft.fft(np.multiply(windows.swapaxes(0, 1), _ALTERNATING, order="C"), overwrite_x=True)
    y[~np.isfinite(y[..., 0])] = 0  # One such sample spoils all of its symbol.
    y *= _UNDO_EARLY
    signals = [signal_for(mode, member) for member in members.tolist()]
    apply_signal(y, grid.pilot_symbols, signals, undo=True)

    # What no channel within the prefix explains of the pilots is noise.
    channel = y[:, :, pilot_symbol] * grid.pilot_values[pilot_symbol].conj()
    power = _energy(channel)
    coefficients = channel.reshape(-1, _SIZE) @ _basis()
    fitted = _energy(coefficients).reshape(power.shape)
    noise = np.maximum((power - fitted) / (_USED - _basis().shape[1]), 1e-5 * power / _USED)
    # Antennas are taken as equally noisy unless they clearly are not, since this estimate is rough.
    typical = np.sort(noise)[:, (noise.shape[1] - 1) // 2, None]
    alike = (noise < 2 * typical) & (noise > typical / 2)
    shared = (noise * alike).sum(axis=1, keepdims=True) / alike.sum(axis=1, keepdims=True).clip(1)
    noise = np.where(alike, shared, noise).astype(np.float32)
    gains = np.divide(1, noise, out=np.zeros_like(noise), where=noise > 0)
    parts = y.reshape(*gains.shape, -1).view(np.float32)
    parts *= np.sqrt(gains)[:, :, None]
    taps = (channel.reshape(-1, _SIZE) @ _to_taps()).reshape(*power.shape, -1)
    profiles = (
        np.einsum("nad,na->nd", taps.real**2 + taps.imag**2, gains) - (gains > 0).sum(1)[:, None]
    )
    coefficients *= np.sqrt(gains).reshape(-1, 1)
    smooth = (coefficients @ _basis().conj().T).reshape(channel.shape)
    return Slots(y, smooth, ((power / _USED - noise) * gains).sum(axis=1), profiles)


def _energy(values: np.ndarray) -> np.ndarray:
    parts = values.view(np.float32)
    return np.asarray(np.einsum("...k,...k->...", parts, parts))


_CARRIERS = np.arange(_SIZE) - DEFAULT_NUMEROLOGY.dc
_ALTERNATING = np.resize(np.array([1, -1], np.complex64), _SIZE)
# It also empties the middle subcarrier, where the radio's DC is.
_UNDO_EARLY = phasor(_CARRIERS * _EARLY / _SIZE) * (_CARRIERS != 0)


@functools.cache
def _basis() -> np.ndarray:
    return delay_basis(DEFAULT_NUMEROLOGY).conj().astype(np.complex64)


@functools.cache
def _to_taps() -> np.ndarray:
    """Tapered, so that side lobes do not pass for paths."""
    taper, used = np.zeros(_SIZE), DEFAULT_NUMEROLOGY.used_subcarriers
    taper[used] = np.kaiser(_USED, 3)
    taps = phasor(np.outer(_CARRIERS, DELAYS) / _SIZE) * taper[:, None] / np.linalg.norm(taper)
    return np.asarray(taps, np.complex64)
