"""The share of samples in which a converter has clipped I or Q, whatever its full scale."""

import numpy as np
from scipy.special import erfc

_LEAST_SHARE = 0.005
_LEAST_SQUARENESS = 0.15
_LOPSIDED = 0.2  # |E[z^2]| / E[|z|^2]


def flat_tops(samples: np.ndarray) -> np.ndarray:
    """For each row of `samples`, the share whose I or Q lies on its largest or smallest value.

    That counts only if the values pile up there, while those just below occur too. A tone fails the
    first test, and a signal of a few quantization steps the second.
    """
    parts = np.stack([samples.real, samples.imag])
    high, low = parts.max(axis=-1, keepdims=True), parts.min(axis=-1, keepdims=True)
    swing = abs(parts - (high + low) / 2) / np.maximum((high - low) / 2, 1e-30)
    flat = swing > 0.999
    on_top = flat.sum(axis=(0, 2))
    below = (swing > 0.85).sum(axis=(0, 2)) - on_top
    share = flat.any(axis=0).mean(axis=-1)
    piled = (on_top > np.maximum(below / 4, 12)) & (below > 0) & (share > _LEAST_SHARE)
    return np.where(piled, share, 0.0)


def squareness(samples: np.ndarray) -> float:
    """-Re E[z^4] / E[|z|^2]^2, which outlasts resampling.

    It is 0 for noise, OFDM and tones, and 1 for samples in the corners of a square. Clipping
    evens the magnitudes and keeps I and Q alike. So 0 is given for pulses, where the ratio strays
    far by chance, and for samples that lie to one side, as a slow tone's do.
    """
    squares = samples.astype(complex) ** 2
    sizes = abs(squares)
    power = sizes.mean()
    if np.mean(sizes**2) >= 2 * power**2 or abs(squares.mean()) > _LOPSIDED * power:
        return 0.0
    return float(-np.mean(squares**2).real / power**2)


def share_from_squareness(value: float, samples: int) -> float:
    """The share at which Gaussian I and Q have that squareness, or 0 if chance can explain it.

    Filtering rounds the corners again, so the true share is larger.
    """
    if value < max(_LEAST_SQUARENESS, 4 * (12 / samples) ** 0.5):
        return 0.0
    rail = np.linspace(3, 0.02, 150)  # In standard deviations.
    beyond, density = erfc(rail / 2**0.5), np.exp(-(rail**2) / 2) * (2 / np.pi) ** 0.5
    second = 1 - beyond - rail * density + rail**2 * beyond
    fourth = 3 * (1 - beyond) - (rail**3 + 3 * rail) * density + rail**4 * beyond
    return float(np.interp(value, (3 - fourth / second**2) / 2, 1 - (1 - beyond) ** 2))
