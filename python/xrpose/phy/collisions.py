"""A second look at samples in which bursts collide, by successive interference cancellation."""

import itertools
from collections.abc import Iterator

import numpy as np

from xrpose.arrays import phasor
from xrpose.phy.cancellation import cancel
from xrpose.phy.decoding import BurstDecoder, ReceivedBurst
from xrpose.phy.modes import Mode
from xrpose.phy.sync import Bursts, Excerpt, Synchronizer

_MOST_ROUNDS = 12
_STRETCH = 256  # Samples over which power is measured.
_SHORTEST = 3  # Stretches that a burst fills.
# Cancelling leaves up to this share of a burst's power. Noise stays below so many times its floor.
_RESIDUE, _NOISE = 0.01, 1.6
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

    def __call__(self, excerpt: Excerpt) -> list[ReceivedBurst]:
        """The bursts whose packets are whole. The excerpt's samples are used up."""
        rest, decoded = excerpt.samples, list[ReceivedBurst]()
        explained = _RESIDUE * _powers(rest) + _NOISE * excerpt.floor
        for _ in range(_MOST_ROUNDS):
            attempts = (self._new(groups, decoded) for groups in self._searches(excerpt))
            if not (new := next(filter(None, attempts), None)):
                break
            for burst in sorted(new, key=lambda burst: burst.noise_var):
                cancel(rest, burst)
            decoded += new
            if np.convolve(_powers(rest) > explained, np.ones(_SHORTEST)).max() < _SHORTEST:
                break
        for burst in decoded:
            burst.sample += excerpt.start
        for one, other in itertools.permutations(decoded, 2):
            one.collided |= one.sample < other.end and other.sample < one.end
        return decoded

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
