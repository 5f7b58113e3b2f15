"""Bit error rate against Eb/N0, with intervals that count channels as independent, not bits."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from xrpose.arrays import keep_freed_memory
from xrpose.channel.bank import ChannelBank
from xrpose.channel.frequency_domain import check_ebno, complex_noise, response_of
from xrpose.experiments.jobs import Arrays, Jobs
from xrpose.phy.grid import ResourceGrid

CHANNELS_PER_JOB = 8
_RESAMPLES = 1000


class Decoder(Protocol):
    """Anything called as `xrpose.Receiver` is."""

    name: str
    grid: ResourceGrid

    def __call__(
        self, y: np.ndarray, noise_var: float, csi: np.ndarray | None = None
    ) -> np.ndarray: ...


@dataclass(frozen=True)
class Curve:
    """One receiver's error rates.

    Attributes:
        ebno_db: [points], rising.
        errors: wrong bits [channels, points].
        bits: how many were sent over one channel at one point.
        weights: [channels], how many of the bank's channels each one stands for.
    """

    receiver: str
    grid: ResourceGrid
    ebno_db: np.ndarray
    errors: np.ndarray
    bits: int
    weights: np.ndarray

    @property
    def ber(self) -> np.ndarray:
        return np.average(self.errors, axis=0, weights=self.weights) / self.bits

    def interval(self) -> np.ndarray:
        """The 95% interval of `ber` [2, points], by a bootstrap over channels."""
        low, high = bootstrap(self.errors / self.bits, self.weights)
        # With no error seen the bootstrap says zero, which the bits sent cannot support.
        return np.stack([low, np.maximum(high, 3 / (self.bits * len(self.errors)))])

    def ebno_at(self, target: float) -> float | None:
        """Where the curve falls through `target`, or None if it does not within the sweep."""
        ber = np.maximum(self.ber, 0.5 / (self.bits * self.weights.sum()))
        crossings = np.flatnonzero((ber[:-1] > target) & (ber[1:] <= target))
        if not len(crossings):
            return None
        around = [crossings[-1] + 1, crossings[-1]]
        return float(np.interp(np.log(target), np.log(ber[around]), self.ebno_db[around]))


def bootstrap(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The 95% interval [2, ...] of the weighted mean of `values` [channels, ...]."""
    rng, count = np.random.default_rng(0), len(values)
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count) * weights
        for _ in range(_RESAMPLES)
    )
    return np.percentile([draw @ values / draw.sum() for draw in draws], [2.5, 97.5], axis=0)


def measure(
    receivers: Sequence[Decoder],
    bank: ChannelBank,
    ebno_db: Sequence[float],
    jobs: Jobs,
    slots: int = 1,
    seed: int = 0,
    weights: np.ndarray | None = None,
    progress: Callable[[int], object] = lambda slots: None,
) -> list[Curve]:
    """Send `slots` slots of random bits over every channel of `bank`, at each Eb/N0.

    All receivers and points see the same bits and noise, so their differences are measured far
    more finely than the intervals suggest. `progress` is told of each batch of finished slots.
    """
    points = np.array(sorted({check_ebno(ebno) for ebno in ebno_db}))
    errors = np.zeros((len(receivers), len(bank), len(points)), int)
    batches = [(at, turn) for turn in range(slots) for at in range(0, len(bank), CHANNELS_PER_JOB)]
    results = jobs.map(
        functools.partial(
            _count_errors, receivers, bank[at : at + CHANNELS_PER_JOB], points, (seed, at, turn)
        )
        for at, turn in batches
    )
    for (at, _), result in zip(batches, results, strict=True):
        errors[:, at : at + CHANNELS_PER_JOB] += result["errors"]
        progress(result["errors"].shape[1])
    weights = np.ones(len(bank)) if weights is None else weights
    return [
        Curve(receiver.name, receiver.grid, points, counts, slots * receiver.grid.num_bits, weights)
        for receiver, counts in zip(receivers, errors, strict=True)
    ]


def wrong_bits(
    receivers: Sequence[Decoder], bank: ChannelBank, ebno_db: np.ndarray, seed: Sequence[int]
) -> list[np.ndarray]:
    """For each receiver, bool [channels, points, num_bits]: which bits of one slot it got wrong."""
    keep_freed_memory()
    rng = np.random.default_rng(seed)
    h = response_of(bank)
    noise, bit_seed = complex_noise(rng, h.shape), rng.integers(1 << 62)
    wrong = [np.empty((len(h), len(ebno_db), each.grid.num_bits), bool) for each in receivers]
    for label, grid in {str(each.grid): each.grid for each in receivers}.items():
        bits = np.random.default_rng(bit_seed).integers(2, size=(len(h), grid.num_bits), dtype="u1")
        clean = h * grid.map(bits)[:, None]
        for point, noise_var in enumerate(grid.noise_var(ebno_db)):
            y = noise * np.float32(np.sqrt(noise_var))
            y += clean
            for receiver, found in zip(receivers, wrong, strict=True):
                if str(receiver.grid) == label:
                    found[:, point] = (receiver(y, noise_var, h) > 0) != bits
    return wrong


def _count_errors(
    receivers: Sequence[Decoder], bank: ChannelBank, ebno_db: np.ndarray, seed: Sequence[int]
) -> Arrays:
    wrong = wrong_bits(receivers, bank, ebno_db, seed)
    return {"errors": np.stack([np.count_nonzero(each, axis=-1) for each in wrong])}
