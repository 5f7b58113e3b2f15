"""A second look at samples in which bursts collide, by successive interference cancellation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from xrpose.arrays import phasor
from xrpose.phy.cancellation import cancel
from xrpose.phy.decoding import BurstDecoder, ReceivedBurst
from xrpose.phy.modes import Mode
from xrpose.phy.sync import Bursts, Excerpt, Synchronizer

_MOST_ROUNDS = 12
_STRETCH = 256  # Samples over which power is measured.
_SHORTEST = 2  # Stretches that a burst fills.
# Cancelling leaves up to this share of a burst's power. Noise stays below so many times its floor.
_RESIDUE, _NOISE = 0.01, 1.5
# In subcarriers: the errors of carrier offset that another user's preamble may have caused.
_CARRIER_ERRORS = np.array([-4, -3, -2, -1, 1, 2, 3, 4]) * 0.035
_MOST_RETUNED = 2


class CollisionResolver:
    """Decodes what it can in an excerpt, subtracts that, and searches what is left.

    Args:
        synchronizer: one that has taken no samples.
    """

    def __init__(self, synchronizer: Synchronizer, decoder: BurstDecoder) -> None:
        self._synchronizer, self._decoder = synchronizer, decoder

    def __call__(self, excerpt: Excerpt, known: Sequence[ReceivedBurst]) -> list[ReceivedBurst]:
        """The whole packets in it, besides those `known`. The excerpt's samples are used up."""
        rest, start = excerpt.samples, excerpt.start
        if rest.shape[1] < _SHORTEST * _STRETCH:
            return []
        explained = _RESIDUE * _powers(rest) + _NOISE * excerpt.floor
        decoded = [replace(burst, sample=burst.sample - start) for burst in known]
        new = []
        for burst in decoded:
            if not burst.disturbed:  # Nothing lies under it.
                rest[:, max(burst.sample, 0) : max(burst.end, 0)] = 0
            elif burst.sample >= 0 and burst.end <= rest.shape[1]:
                new.append(burst)
        for _ in range(_MOST_ROUNDS):
            for burst in sorted(new, key=lambda burst: burst.noise_var):
                cancel(rest, burst)
            if np.convolve(_powers(rest) > explained, np.ones(_SHORTEST)).max() < _SHORTEST:
                break
            attempts = (self._new(groups, decoded) for groups in self._searches(excerpt))
            if not (new := next(filter(None, attempts), [])):
                break
            decoded += new
        return [
            replace(
                burst, sample=burst.sample + start, collided=sum(map(burst.overlaps, decoded)) > 1
            )
            for burst in decoded[len(known) :]
        ]

    def _searches(self, excerpt: Excerpt) -> Iterator[list[Bursts]]:
        """Each is tried only if the one before has given nothing."""
        samples = excerpt.samples
        yield (sifted := self._synchronizer.sift(excerpt))
        yield self._synchronizer.copy()(samples)
        yield [_retuned(found, found.mode) for found in sifted if found.mode]
        if len(samples) > 1:  # One of them may be broken in a way that no filter mends.
            for half in np.array_split(np.arange(len(samples)), 2):
                yield self._synchronizer.copy()(
                    samples * np.isin(np.arange(len(samples)), half)[:, None]
                )

    def _new(self, groups: list[Bursts], decoded: list[ReceivedBurst]) -> list[ReceivedBurst]:
        new = list[ReceivedBurst]()
        for burst in self._decoder(groups):
            if burst.header and not any(map(burst.is_same, decoded + new)):
                new.append(burst)
        return new


def _powers(samples: np.ndarray) -> np.ndarray:
    """Of each stretch, without DC and summed over antennas."""
    stretches = samples[:, : samples.shape[1] // _STRETCH * _STRETCH].reshape(
        len(samples), -1, _STRETCH
    )
    parts = stretches.view(np.float32)
    return np.einsum("asn,asn->s", parts, parts) / _STRETCH - (
        abs(stretches.mean(axis=2)) ** 2
    ).sum(0)


def _retuned(found: Bursts, mode: Mode) -> Bursts:
    """The clearest slots, once for each error that their carriers may have."""
    numerology = mode.numerology
    rows = np.arange(len(found.y))[:_MOST_RETUNED].repeat(len(_CARRIER_ERRORS))
    errors = np.resize(_CARRIER_ERRORS * numerology.spacing, len(rows))
    times = np.arange(numerology.symbols) * (numerology.symbol_length / numerology.sample_rate)
    many = found.take(rows)
    turned = many.y * phasor(-np.outer(errors, times))[:, None, :, None]
    return many._replace(y=turned, carrier_offset=many.carrier_offset + errors)
