"""How often two radios without a common clock overlap in two bursts in a row, by brute force."""

import itertools

import numpy as np

from xrpose import MODES, Numerology
from xrpose.formats.rows import aligned
from xrpose.phy.hopping import HOP_PERIOD, hopped_slot


def starts(user: int, numerology: Numerology, frames: int) -> np.ndarray:
    slots = np.array([hopped_slot(user, n, numerology.time_slots) for n in range(frames)])
    return np.arange(frames) * numerology.frame_length + slots * numerology.burst_length


def loss(user: int, other: int, numerology: Numerology) -> tuple[float, float]:
    """The share of bursts that `other` overlaps along with the next: its mean, and its maximum.

    Both are over every delay of `other` within the pattern's period, which stands for every time
    offset and difference of the frame counters.
    """
    reach, period = numerology.occupied_length, HOP_PERIOD * numerology.frame_length
    own, others = (
        starts(user, numerology, HOP_PERIOD + 1),
        starts(other, numerology, HOP_PERIOD + 3),
    )
    delays = own[:, None] - others  # At which the two bursts begin together.
    first, opening, closing = delays[:-1, :HOP_PERIOD], [], []
    for step in range(4):  # The next burst may meet the same one, or any of the next three.
        second = delays[1:, step : step + HOP_PERIOD]
        both = abs(first - second) < 2 * reach
        opening.append(np.maximum(first[both], second[both]) - reach)
        closing.append(np.minimum(first[both], second[both]) + reach)
    begin, end = np.concatenate(opening), np.concatenate(closing)
    edges = np.sort(np.r_[2 * (begin % period) + 1, 2 * (begin % period + end - begin)])
    most = np.cumsum(edges % 2 * 2 - 1).max(initial=0)
    return (end - begin).sum() / period / HOP_PERIOD, most / HOP_PERIOD


def main() -> None:
    rows = [["mode", "with user 0: worst", "others: mean", "others: worst"]]
    for name, mode in MODES.items():
        users = range(1, 24)
        with_0 = max(loss(*x, mode.numerology)[1] for user in users for x in ((0, user), (user, 0)))
        others = np.array([loss(*x, mode.numerology) for x in itertools.combinations(users, 2)])
        rows.append(
            [name, *(f"{x:.2%}" for x in (with_0, others[:, 0].mean(), others[:, 1].max()))]
        )
    print(aligned(rows))


if __name__ == "__main__":
    main()
