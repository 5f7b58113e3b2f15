"""How much to simulate, and on which channels."""

from dataclasses import dataclass

import numpy as np
from scipy.special import erfc

from xrpose.channel.bank import ChannelBank
from xrpose.channel.frequency_domain import response_of
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY


@dataclass(frozen=True)
class Plan:
    """`channels` caps how many are used. Slots are for each channel: at a point, and at 5 dB."""

    name: str
    ebno_db: tuple[int, ...]
    channels: int | None
    ber_slots: int
    pose_slots: int


QUICK = Plan("quick", (-5, -3, -1, 1, 3, 5, 8, 12), 288, 1, 3)
FULL = Plan("full", tuple(range(-5, 17)), None, 4, 24)


def stratified(bank: ChannelBank, count: int | None, seed: int) -> tuple[ChannelBank, np.ndarray]:
    """At most `count` channels, and how many of the bank's each stands for.

    Low error rates come from a few deep fades, which a plain sample would hit or miss by luck. So
    channels are drawn with odds that grow with their theoretical error rate, and weighted back.
    """
    if count is None or count >= len(bank):
        return bank, np.ones(len(bank))
    rates = np.concatenate([_ideal_ber(bank[at : at + 16]) for at in range(0, len(bank), 16)])
    size, certain = np.sqrt(rates / rates.mean()) + 0.6, np.zeros(len(bank), bool)
    while True:
        odds = np.where(certain, 1, size * (count - certain.sum()) / size[~certain].sum())
        if odds.max() <= 1:
            break
        certain |= odds >= 1
    # Evenly spaced picks along the channels in order of difficulty.
    order = np.argsort(rates)
    marks = np.random.default_rng(seed).uniform(1e-6, 1 - 1e-6) + np.arange(count)
    chosen = np.sort(order[np.searchsorted(np.cumsum(odds[order]), marks)])
    return bank[chosen], 1 / odds[chosen]


def _ideal_ber(bank: ChannelBank) -> np.ndarray:
    """Each channel's 4-QAM error rate with perfect CSI, at about -1 dB on 16 antennas."""
    power = (np.abs(response_of(bank)[:, :, ::3, DEFAULT_NUMEROLOGY.used_subcarriers]) ** 2).mean(
        axis=1
    )
    rates: np.ndarray = erfc(np.sqrt(power * 11)).mean(axis=(1, 2), dtype=float) / 2
    return rates + 1e-12
