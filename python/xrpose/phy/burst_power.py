"""A burst's power on each antenna, from its correlation with what was sent.

No interferer biases that, as it does the power of the samples.
"""

import dataclasses
from typing import NamedTuple

import numpy as np
from scipy import fft

from xrpose.arrays import phasor
from xrpose.phy import background
from xrpose.phy.background import CELL, TINY
from xrpose.phy.cancellation import as_sent
from xrpose.phy.decoding import ReceivedBurst

_MORE_TAPS = 8  # Before the first path, and after the prefix.
_CARRIER_ERRORS = 0, -0.5, 0.5  # Bins. An interferer can mislead the carrier's estimate.
_PATH = 6.0  # Times the noise in a tap, from which it counts.
_CREDIBLE = 25.0  # The same for a damaged burst's sum. Chance gives the search weaker ones.


class BurstPower(NamedTuple):
    """For each antenna.

    Attributes:
        likely: of all taps, less their noise.
        seen: of the paths that stand out of the noise, or 0 if none does.
        at_most: with those that the noise might hide.
    """

    likely: np.ndarray
    seen: np.ndarray
    at_most: np.ndarray


def burst_power(samples: np.ndarray, burst: ReceivedBurst, start: int) -> BurstPower:
    """Of a burst that lies in `samples` [antennas, n] from `start` on.

    It sums the delay profile of its symbols, or of the preamble if its packet is damaged.
    Frequencies that a narrow interferer holds are left out.
    """
    if burst.header and burst.header.version != burst.mode.air_format:  # It cannot be made again.
        burst = dataclasses.replace(burst, header=None)
    sizes = burst.mode.numerology
    preamble, symbols = slice(sizes.preamble_length), slice(sizes.preamble_length, None)
    part = symbols if burst.header else preamble
    sent = as_sent(burst)[part]
    length = CELL * fft.next_fast_len(-(-len(sent) // CELL))
    turns = np.outer(_CARRIER_ERRORS, np.arange(len(sent)) / length).astype(np.float32)
    trials = fft.fft(sent * phasor(turns), length)
    y = fft.fft(samples[:, start : start + sizes.occupied_length][:, part], length)
    kept = background.calm_cells(abs(y) ** 2, 8)
    y *= kept
    taps = np.arange(-_MORE_TAPS, sizes.prefix + _MORE_TAPS)
    profiles = abs(fft.ifft(y * trials[:, None].conj())[..., taps].astype(complex)) ** 2
    best = profiles.sum(axis=1).max(axis=1).argmax()
    profile, x = profiles[best], trials[best]
    reference = abs(fft.ifft(abs(x) ** 2 * kept)[:, taps]) ** 2
    # Half a cell aside, between the preamble's lines, nothing correlates.
    noise = np.roll(abs(y).astype(float) ** 2, CELL // 2, axis=1) @ abs(x) ** 2 / length**2
    scale = np.mean(abs(sent) ** 2) / (reference.sum(axis=1) + TINY)
    excess = profile - noise[:, None]
    seen = excess.sum(axis=1, where=profile > _PATH * noise[:, None])
    if not (burst.header or (seen > _CREDIBLE * noise).any()):
        seen[:] = 0
    likely = np.maximum(excess.sum(axis=1), seen)
    return BurstPower(likely * scale, seen * scale, (seen + _CREDIBLE * noise) * scale)
