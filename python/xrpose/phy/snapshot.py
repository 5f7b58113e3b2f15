"""What one frame's raw samples show, given where its bursts lie."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from xrpose.phy import background, clipping, spectra
from xrpose.phy.background import TINY
from xrpose.phy.burst_power import burst_power
from xrpose.phy.decoding import ReceivedBurst
from xrpose.phy.numerology import Numerology
from xrpose.phy.spectra import BLOCK

_LARGEST_SAMPLE = 1e7  # Above any converter's integers. Larger ones count as not numbers.
_ENOUGH_BLOCKS = 16
_LOUD = 2.5  # Times the floor. A block of noise varies by a tenth.
_ROUNDING = 1e-6  # Times the floor. With less beside it, the antennas are copies of one.
_PARTS = 6  # Of a snapshot, in which tones must last.
NEGLIGIBLE = 0.01  # Times the bursts' power.


class Span(NamedTuple):
    """A burst's first sample, the first after its preamble, and the first after it."""

    start: int
    data: int
    end: int
    burst: ReceivedBurst

    @classmethod
    def of(cls, burst: ReceivedBurst, origin: int) -> "Span":
        start = burst.sample - origin
        return cls(start, start + burst.mode.numerology.preamble_length, burst.end - origin, burst)

    @property
    def cycles(self) -> float:
        """Its carrier's offset in the samples, in cycles a sample."""
        offset = self.burst.carrier_offset / self.burst.mode.numerology.sample_rate
        return -offset if self.burst.mirrored else offset

    @property
    def whole(self) -> bool:
        """Whether it passed its CRC."""
        return self.burst.header is not None


@dataclass
class Reading:
    """Powers are means over the good antennas, without DC and tones, and with full scale at 1.

    Attributes:
        faults: "nan", "silent", "weak" or "noisy" for each bad antenna.
        level: the power of the burst of median SNR, of those that passed their CRC if any did.
        rough: whether noise or interference could hide half as much again.
        loudest: all the power in the loudest three blocks, tones too.
        wideband: the power of steady interference that the antennas share.
        narrowband: that of other lasting interference, which leaves most frequencies free.
        probed_blocks, loud_blocks: how many show what else is on the air, and how many are loud.
        loud: the power that those have above the floor.
        during, between: the spectra of the bursts and of the blocks clear of them.
        steady: a spectrum that is flat but for the tones.
        stretches, excess: without bursts, the loud blocks' spectrum, and its rise over the others'.
        correlation: of the loud blocks, or if there are neither those nor bursts, of any.
        clipped, squareness, examined: of the strongest burst or stretch, and its samples.
        bursts, whole, overlapping: how many were found, passed, and begin within another.
    """

    faults: dict[int, str] = field(default_factory=dict)
    level: float | None = None
    rough: bool = False
    loudest: float = 0.0
    noise: float = 0.0
    wideband: float = 0.0
    narrowband: float = 0.0
    probed_blocks: int = 0
    loud_blocks: int = 0
    loud: float = 0.0
    during: np.ndarray | None = None
    between: np.ndarray | None = None
    steady: np.ndarray | None = None
    stretches: np.ndarray | None = None
    excess: np.ndarray | None = None
    correlation: np.ndarray | None = None
    clipped: float = 0.0
    squareness: float = 0.0
    examined: int = 0
    bursts: int = 0
    whole: int = 0
    overlapping: int = 0


def read_snapshot(
    samples: np.ndarray, spans: Sequence[Span], faults: Mapping[int, str], numerology: Numerology
) -> Reading:
    """Measure complex64 [antennas, whole blocks], which it overwrites.

    Args:
        faults: as last seen. They hold if there is no burst to judge the antennas by.
    """
    spans, damaged = sorted(spans, key=lambda x: x.start), _zero_damaged(samples)
    silent = _silent_antennas(samples)
    reading = Reading(
        dict.fromkeys(np.flatnonzero(silent).tolist(), "silent") | dict.fromkeys(damaged, "nan"),
        bursts=len(spans),
        whole=sum(span.whole for span in spans),
        overlapping=sum(b.start < a.end - BLOCK // 2 for a, b in itertools.pairwise(spans)),
    )
    if silent.all():
        return reading
    view = _View(samples[~silent] if silent.any() else samples, spans, numerology)
    numbers, span = np.flatnonzero(~silent).tolist(), _typical(spans, samples.shape[1])
    power = burst_power(view.samples, span.burst, span.start) if span else None
    if power and power.seen.max() > TINY:
        bad = background.bad_antennas(view.covariance, power.seen, power.at_most, NEGLIGIBLE)
        likely, seen, at_most = np.delete(power, list(bad), axis=1).mean(axis=1).tolist()
        reading.level, reading.rough = likely, at_most > 1.5 * seen
    else:
        bad = {i: faults[x] for i, x in enumerate(numbers) if faults.get(x) in ("weak", "noisy")}
    if 0 < len(bad) < len(numbers):
        reading.faults = {numbers[i]: fault for i, fault in bad.items()} | reading.faults
        view = _View(np.delete(view.samples, list(bad), axis=0), spans, numerology)
    _read_levels(view, reading)
    _read_loud_stretches(view, reading)
    stretch = _strongest_stretch(view, spans)
    reading.clipped = float(clipping.flat_tops(stretch).max())
    reading.squareness = clipping.squareness(stretch[spectra.power_of(stretch).argmax()])
    reading.examined = stretch.shape[1]
    return reading


class _View:
    """The samples in blocks and as spectra.

    Attributes:
        inside, idle: which blocks lie within a burst's symbols, and which clear of every burst.
        crowded: whether most are not idle.
        totals, powers: [antennas, blocks], with and without the bins that are not `free` of tones.
        covariance: of the background, from the quiet blocks or else from the preambles' `residues`.
            It leaves out narrow signals.
        floor: the background's power with them.
    """

    def __init__(self, samples: np.ndarray, spans: Sequence[Span], numerology: Numerology) -> None:
        self.samples, self.blocks = samples, samples.reshape(len(samples), -1, BLOCK)
        _remove_dc(self.blocks)
        self.inside, self.idle = _classify(self.blocks.shape[1], spans, numerology)
        self.crowded, enough = self.idle.mean() < 0.5, self.idle.sum() >= _ENOUGH_BLOCKS
        self.bins = spectra.transform(self.blocks)
        self.totals = spectra.power_of(self.bins)
        usable = self.idle if enough else np.ones_like(self.idle)
        order = np.cumsum(usable) * _PARTS // (usable.sum() + 1)
        parts = self.spectra(usable & (order == np.unique(order[usable])[:, None]))
        spectrum = parts.mean(axis=0)
        self.between = spectrum if enough else None
        self.free = free = spectra.free_of_tones(parts)
        self.steady = np.where(free, np.sort(spectrum)[BLOCK // 2], spectrum)
        self.clean = self.bins if free.all() else self.bins.compress(free, axis=2)
        self.powers = self.totals if free.all() else spectra.power_of(self.clean)
        quiet = np.flatnonzero(usable)[background.quietest(self.powers[:, usable], 1.5)]
        values, self.residues = self.clean[:, quiet[: _ENOUGH_BLOCKS * 2]], np.empty(0)
        within = [x for x in spans if x.start >= 0 and x.data <= samples.shape[1]]
        if self.crowded and within:
            ends, offsets = [x.data for x in within], [x.cycles for x in within]
            bins = background.preamble_residues(samples, ends, offsets, free)
            powers = spectra.power_of(bins)
            calm, self.residues = background.quietest(powers, _LOUD), powers.mean(axis=0)
            # The idle blocks of a crowded frame may all hold bursts that were missed.
            if not enough or self.residues[calm].mean() < self.powers[:, quiet].mean() / 2:
                values = bins[:, calm]
        wide = background.without_narrow_signals(values)
        calm = background.quietest(spectra.power_of(wide), _LOUD)  # Each hop splatters.
        self.covariance = background.covariances(wide[:, calm])
        self.floor = float(np.mean(abs(values) ** 2))

    def spectra(self, chosen: np.ndarray) -> np.ndarray:
        """For each row of `chosen`, the mean over the antennas and its blocks."""
        parts, used = self.bins.view(np.float32), chosen.any(axis=0)
        if used.mean() < 0.5:  # Otherwise weights are cheaper than a copy.
            parts, chosen = parts[:, used], chosen[:, used]
        weights = (chosen / chosen.sum(axis=1, keepdims=True)).astype(np.float32)
        sums = np.mean([weights @ np.square(antenna) for antenna in parts], axis=0, dtype=float)
        return np.asarray(sums[:, ::2] + sums[:, 1::2])


def _typical(spans: Sequence[Span], length: int) -> Span | None:
    """The burst of median SNR among those that lie wholly in the samples."""
    any_whole = any(x.whole for x in spans)
    within = [x for x in spans if x.whole == any_whole and x.start >= 0 and x.end <= length]
    within.sort(key=lambda x: x.burst.noise_var)
    return within[(len(within) - 1) // 2] if within else None


def _read_levels(view: _View, reading: Reading) -> None:
    reading.loudest = float(np.convolve(view.totals.mean(axis=0), np.ones(3) / 3).max())
    reading.between, reading.steady = view.between, view.steady
    reading.noise = wide = float(background.floors(view.covariance).mean())
    total, rest = view.floor, wide
    if view.crowded:  # A difference of periods has notches, so look over the bursts themselves.
        bins = view.clean[:, :: max(view.clean.shape[1] // _ENOUGH_BLOCKS, 1)]
        total, rest = (
            float(np.mean(abs(x) ** 2)) for x in (bins, background.without_narrow_signals(bins))
        )
    if total > 2 * rest:
        reading.narrowband = float((total - rest) * view.free.mean())
    shared = background.unshared(view.covariance).mean() < 0.4 * wide
    if shared and (noise := background.beside_jammer(view.covariance)) > _ROUNDING * wide:
        reading.noise = noise
        if not (view.crowded and reading.overlapping):  # Then the other bursts are what is shared.
            reading.wideband = wide - noise
    if view.inside.any():
        [reading.during] = view.spectra(view.inside[None])


def _read_loud_stretches(view: _View, reading: Reading) -> None:
    power, idle, floor = view.powers.mean(axis=0), view.idle, max(view.floor, reading.narrowband)
    threshold = max(_LOUD * floor, NEGLIGIBLE * (reading.level or power.max() / 10))
    loud = idle & (power > threshold)
    if power[loud].sum() < 0.04 * floor * idle.sum():  # Narrow noise has such peaks by chance.
        loud[:] = False
    probes, weights = power[idle], np.ones(idle.sum())
    hits = loud[idle]
    if view.residues.size and not reading.overlapping:
        # Each preamble stands for its burst. A strong burst's phase noise is left in its residue.
        each = (~idle).sum() / len(view.residues)
        probes, weights = np.r_[probes, view.residues], np.r_[weights, [each] * len(view.residues)]
        hits = np.r_[hits, view.residues > max(threshold, 3 * NEGLIGIBLE * power.max())]
    reading.probed_blocks, reading.loud_blocks = round(weights.sum()), round(weights[hits].sum())
    if reading.loud_blocks:
        reading.loud = float(np.average(probes[hits], weights=weights[hits])) - floor
    if loud.any() and not reading.level:
        quiet = view.spectra(~loud[None])[0] if not loud.all() else floor
        [reading.stretches] = view.spectra(loud[None])
        counted = view.free | (reading.stretches > 2 * quiet)  # A strong tone wavers.
        reading.excess = (reading.stretches - quiet).clip(0) * counted
    if loud.sum() >= 4 or (idle.any() and not reading.level):
        chosen = np.flatnonzero(loud if loud.any() else idle)[: 2 * _ENOUGH_BLOCKS]
        samples = view.blocks[view.powers[:, chosen].sum(axis=1).argmax(), chosen]
        reading.correlation = spectra.autocorrelation(samples.ravel(), view.free)


def _zero_damaged(samples: np.ndarray) -> list[int]:
    """Clear the samples that are not numbers, or all where most are. Returns those antennas."""
    with np.errstate(all="ignore"):
        damaged = np.flatnonzero(~(spectra.power_of(samples) < _LARGEST_SAMPLE**2))
        for antenna in damaged:
            bad = ~(abs(samples[antenna]) < _LARGEST_SAMPLE)
            samples[antenna, bad if bad.mean() < 0.02 else slice(None)] = 0
    return list(damaged.tolist())


def _silent_antennas(samples: np.ndarray) -> np.ndarray:
    """Those that are stuck at a constant, or too faint to compute with."""
    silent = spectra.power_of(samples) <= TINY
    for antenna in np.flatnonzero(samples[:, 0] == samples[:, -1]):
        silent[antenna] |= (samples[antenna] == samples[antenna, 0]).all()
    return np.asarray(silent)


def _remove_dc(blocks: np.ndarray) -> None:
    """By the median of the blocks' means, which bursts do not move."""
    means = blocks @ np.full(BLOCK, 1 / BLOCK, np.complex64)
    real, imag = (np.sort(part)[:, means.shape[1] // 2] for part in (means.real, means.imag))
    blocks -= (real + 1j * imag)[:, None, None]


def _classify(
    count: int, spans: Sequence[Span], numerology: Numerology
) -> tuple[np.ndarray, np.ndarray]:
    inside, idle = np.zeros(count, bool), np.ones(count, bool)
    margin = BLOCK // 4
    for start, data, end, _ in spans:
        inside[max(-(-data // BLOCK), 0) : max(end // BLOCK, 0)] = True
        idle[max((start - margin) // BLOCK, 0) : max((end + margin) // BLOCK + 1, 0)] = False
    if spans:  # A burst that the stream's start or end has cut is not found.
        edge = numerology.burst_length // BLOCK + 1
        idle[:edge] = idle[-edge:] = False
    return inside, idle


def _strongest_stretch(view: _View, spans: Sequence[Span]) -> np.ndarray:
    """The symbols of the strongest burst, or else the loudest blocks: [antennas, n]."""
    power = view.totals.mean(axis=0)
    if within := [x for x in spans if x.data >= 0 and x.end <= view.samples.shape[1]]:
        span = max(within, key=lambda x: power[(x.data + x.end) // 2 // BLOCK])
        return view.samples[:, span.data : span.end].copy()
    loudest = np.argsort(power)[-8:]
    loudest = loudest[power[loudest] >= power.max() / 2]
    return view.blocks.take(loudest, axis=1).reshape(len(view.blocks), -1)
