"""Finds preambles in samples: first by their repetition, then by their known shape."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from xrpose.air.waveform import ONE_PERIOD, PERIOD, PERIODS, PREAMBLE_SPECTRUM
from xrpose.arrays import phasor

# Here a place is the index of a period, 64 samples.
SEARCH = 3  # How many places a preamble may lie from where its repetition peaks.
_LAGS = PERIODS - 1
_DATA_PLACES = 24
LOOKAHEAD = SEARCH + PERIODS + _DATA_PLACES
# Noise and data pass it about once in 60,000 places; a burst at the FEC's limit scores over 50.
_THRESHOLD = 14.0
_LONGEST_ECHO = 20
_WEAKEST_PATH = 0.004


def _matched_filter() -> np.ndarray:
    """A period [64] times this is its delay profile, tapered to keep side lobes from the paths."""
    shape = fft.ifft(fft.ifftshift(PREAMBLE_SPECTRUM * np.kaiser(PERIOD + 1, 4)[:-1]))
    return np.stack([np.roll(shape, lag).conj() for lag in range(PERIOD)], 1).astype(np.complex64)


_MATCHED = _matched_filter()


def candidates(periods: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where `periods` [antennas, places, 64] repeat, from place SEARCH to LOOKAHEAD before the end.

    The correlation of neighbouring periods is scored against its own scatter, there and in the data
    that follows. So neither the level, nor a tone, nor a strong neighbour sets the threshold.

    Returns:
        The places, and each one's frequency offset in turns a sample.
    """
    sums = periods @ np.ones(PERIOD, np.complex64)
    products = (periods[:, :-1, None].conj() @ periods[:, 1:, :, None])[..., 0, 0]
    lagged = (products - sums[:, :-1].conj() * sums[:, 1:] / PERIOD).sum(axis=0, dtype=complex)
    power = lagged.real**2 + lagged.imag**2
    following = _moving_sum(power[_LAGS:], _DATA_PLACES) / _DATA_PLACES
    total = _moving_sum(lagged, _LAGS)[: len(following)]
    coherent = (total.real**2 + total.imag**2) / _LAGS
    scatter = (_moving_sum(power, _LAGS)[: len(following)] - coherent) / (_LAGS - 1)
    score = coherent / (np.maximum(following, scatter) + 1e-300)
    places = np.flatnonzero(score[SEARCH:-SEARCH] > _THRESHOLD) + SEARCH
    around = score[places[:, None] + np.arange(-SEARCH, SEARCH + 1)]
    places = places[around.argmax(axis=1) == SEARCH]
    return places, np.angle(total[places]) / (2 * np.pi * PERIOD)


def refine(
    periods: np.ndarray, places: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first path's sample and the finer offset, of those candidates that are preambles."""
    span, rows = PERIODS + 2 * SEARCH + 1, np.arange(len(places))[:, None]
    core = slice(SEARCH + 1, SEARCH + PERIODS - 1)
    x = np.stack([periods[:, place - SEARCH : place - SEARCH + span] for place in places])
    x -= x[:, :, core].mean(axis=(2, 3), keepdims=True)
    turns = (-offsets[:, None] * np.arange(span * PERIOD)).astype(np.float32)
    x *= phasor(turns).reshape(-1, 1, span, PERIOD)
    taps = x[:, :, core].sum(axis=2) @ _MATCHED
    taps /= np.abs(taps).max(axis=(1, 2), keepdims=True)
    peak, lead, genuine = _read_profile((taps.real**2 + taps.imag**2).sum(axis=1), len(periods))

    # Along the strongest path's beam, the eight periods that match best are the preamble.
    beam = (taps[rows, :, peak].conj() @ x.reshape(len(x), len(periods), -1))[:, 0]
    aligned = beam[rows, peak + np.arange((span - 1) * PERIOD)].reshape(len(x), span - 1, PERIOD)
    match = aligned @ ONE_PERIOD.conj() / (np.linalg.norm(aligned, axis=2) + 1e-30)
    windows = sliding_window_view(match, PERIODS, axis=1)
    first = np.abs(windows.sum(axis=2)).argmax(axis=1)
    best, ramp = windows[rows[:, 0], first], np.arange(PERIODS) - _LAGS / 2
    slope = (best @ ramp / best.mean(axis=1)).imag / (ramp @ ramp)
    starts = (places - SEARCH + first) * PERIOD + peak[:, 0] - lead
    return starts[genuine], (offsets + slope / (2 * np.pi * PERIOD))[genuine]


def _read_profile(power: np.ndarray, antennas: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each profile's peak [n, 1], how far its first path leads that, and if it stands out at all."""
    peak, rows = power.argmax(axis=1)[:, None], np.arange(len(power))[:, None]
    floor = np.partition(power, PERIOD // 2, axis=1)[:, PERIOD // 2, None]
    # Noise summed over more antennas scatters less.
    noise_ceiling = floor * (1 + 4 / antennas**0.5 + 7 / antennas)
    before = power[rows, peak + np.arange(-_LONGEST_ECHO, 1)]
    is_path = before > np.maximum(noise_ceiling, _WEAKEST_PATH * before[:, -1:])
    return peak, _LONGEST_ECHO - is_path.argmax(axis=1), is_path[:, -1]


def _moving_sum(values: np.ndarray, length: int) -> np.ndarray:
    # Not a running total, in which one loud burst would drown the quiet ones after it.
    return np.convolve(values, np.ones(length), "valid")
