"""Short-time spectra, and what they show: tones, the occupied band and an OFDM symbol's length.

A spectrum has BLOCK bins in rising frequency, and its mean is the power of its samples.
"""

import functools

import numpy as np
from scipy import fft

BLOCK = 256  # The shortest burst has a whole one after its preamble.
_KAISER_BETA = 8
_MOST_TONES = 8
_TONE_PROMINENCE = 6.0  # Echoes within the cyclic prefix make no peak so sharp.
_LOBE = 3  # Bins to each side of a tone that hold its power.
_BINS = np.arange(BLOCK)
_FLANKS = (_BINS[:, None, None] + np.outer([-1, 1], np.arange(_LOBE, 10))) % BLOCK
_LAGS = np.arange(48, 1025)


def transform(blocks: np.ndarray) -> np.ndarray:
    """The windowed DFT along the last axis, scaled so that each bin has white noise's power."""
    return np.asarray(fft.fft(blocks * _window(blocks.shape[-1]), overwrite_x=True))


def power_of(values: np.ndarray) -> np.ndarray:
    """The mean of |values|^2 along the last axis."""
    parts = values.view(np.float32)
    return np.asarray(np.einsum("...i,...i", parts, parts) / np.float32(values.shape[-1]))


def find_tones(spectrum: np.ndarray) -> list[tuple[float, float]]:
    """The peaks far above both their flanks, as (cycles a sample, power), strongest first."""
    flanks = np.sort(spectrum[_FLANKS])[..., _FLANKS.shape[-1] // 2].max(axis=1)
    tones = []
    for peak in np.flatnonzero(spectrum > _TONE_PROMINENCE * flanks):
        lobe = spectrum.take(np.arange(peak - _LOBE, peak + _LOBE + 1), mode="wrap")
        if lobe.argmax() == _LOBE:
            excess = (lobe - flanks[peak]).clip(0)
            centre = peak + np.average(np.arange(-_LOBE, _LOBE + 1), weights=excess)
            tones.append((float(centre / BLOCK % 1 - 0.5), float(excess.sum() / BLOCK)))
    return sorted(tones, key=lambda tone: -tone[1])[:_MOST_TONES]


def free_of_tones(spectra: np.ndarray) -> np.ndarray:
    """Which bins no tone reaches, even in a transform of half the length.

    Args:
        spectra: of successive stretches of time. A tone is in each, unlike a frequency hopper.
    """
    free, mean = np.ones(BLOCK, bool), spectra.mean(axis=0)
    for cycles, _ in find_tones(mean):
        peak = round((cycles + 0.5) * BLOCK) % BLOCK
        if spectra[:, peak].min() > mean[peak] / 4:
            free[(peak + np.arange(-2 * _LOBE, 2 * _LOBE + 1)) % BLOCK] = False
    return free


def occupied_band(spectrum: np.ndarray) -> tuple[float, float]:
    """The centre and width, in cycles a sample, of all but the widest gap 10 dB under the top."""
    smooth = np.convolve(np.r_[spectrum[-2:], spectrum, spectrum[:2]], np.ones(5), "valid")
    top = np.median(smooth[smooth >= smooth.mean() * 0.99])
    used = np.flatnonzero(smooth >= top / 10)
    steps = np.diff(used, append=used[0] + BLOCK)
    first, width = used[(steps.argmax() + 1) % len(used)], BLOCK + 1 - steps.max()
    return float((first + (width - 1) / 2) / BLOCK % 1 - 0.5), float(width / BLOCK)


def autocorrelation(samples: np.ndarray, free: np.ndarray) -> np.ndarray:
    """|R(lag)| / R(0) of whole blocks of samples, in the bins that are `free`."""
    powers = abs(fft.fft(samples)) ** 2 * fft.ifftshift(free).repeat(len(samples) // BLOCK)
    sizes = abs(fft.ifft(powers))[: min(len(samples) // 2, _LAGS[-1] + 1)]
    return np.pad(sizes / max(sizes[0], 1e-30), (0, _LAGS[-1] + 1 - len(sizes)))


def symbol_lag(correlation: np.ndarray) -> int | None:
    """The samples in an OFDM symbol, if `correlation` is that of this link's bursts at any rate.

    They repeat after a symbol, through the prefixes, and after half a symbol, in the preamble.
    Wi-Fi, whose preamble repeats after a quarter, and narrow signals also correlate in between.
    """
    quarter, half, three_quarters, whole = (
        np.maximum(correlation[_LAGS * part // 4], correlation[-(-_LAGS * part // 4)])
        for part in (1, 2, 3, 4)
    )
    between = np.maximum(quarter, three_quarters)
    fits = (whole > 0.12) & (half > np.maximum(2 * between, 0.06)) & (whole > 0.7 * half)
    lag = int(_LAGS[(whole * fits).argmax()])
    # Repeated transmissions correlate more than a prefix can, or at many lags.
    alone = np.quantile(correlation[lag // 8 : lag], 0.75) < correlation[lag] / 4
    return lag if fits.any() and alone and correlation[lag] < 0.5 else None


@functools.cache
def _window(length: int) -> np.ndarray:
    window = np.kaiser(length + 1, _KAISER_BETA)[:-1]
    # The alternating sign moves DC to the middle bin.
    return (window / np.linalg.norm(window) * (-1) ** np.arange(length)).astype(np.complex64)
