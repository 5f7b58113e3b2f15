"""A second look at samples in which bursts collide, by successive interference cancellation."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xrpose.arrays import phasor
from xrpose.phy.coding import coding_of
from xrpose.phy.decoding import BurstDecoder, ReceivedBurst
from xrpose.phy.numerology import Numerology
from xrpose.phy.sync import Bursts, Excerpt, Synchronizer
from xrpose.phy.waveform import modulate_bits

_MOST_ROUNDS = 12
_RESIDUE = 0.02
# The taps that are fitted before the first path and after the prefix, and the terms in time.
_MORE_TAPS, _TIME_TERMS = 6, 3
# Beams: the periods over which a preamble is sought, and how much of a beam's power must repeat.
_WINDOW, _REPEATING = 3, 0.45
_MOST_WINDOWS, _MOST_BEAMS = 3, 3
# The other directions are kept this far down: unseen by the search, but there for the detector.
_BESIDE_BEAM = 0.03


class CollisionResolver:
    """Decodes what it can in an excerpt, subtracts that, and searches what is left.

    Args:
        synchronizer: one that has taken no samples.
    """

    def __init__(
        self, synchronizer: Synchronizer, decoder: BurstDecoder, numerology: Numerology
    ) -> None:
        self._synchronizer, self._decoder, self._numerology = synchronizer, decoder, numerology

    def __call__(self, excerpt: Excerpt) -> list[ReceivedBurst]:
        """The bursts whose packets are whole. The excerpt's samples are used up."""
        rest, decoded = excerpt.samples, list[ReceivedBurst]()
        before = _levels(rest, self._numerology)
        for _ in range(_MOST_ROUNDS):
            levels = _levels(rest, self._numerology)
            loud = levels > _RESIDUE * before + 1.5 * levels.min() * (levels.min() < before.min() / 2 or levels.min() < levels.max() / 2)
            if not loud.any():
                break
            sifted = self._synchronizer.sift(excerpt)
            new = self._new(sifted, decoded) or self._new(self._synchronizer.copy()(rest), decoded) or self._new([_retuned(x) for x in sifted if x.mode], decoded)
            if not new:
                break
            for burst in sorted(new, key=lambda burst: burst.noise_var):
                cancel(rest, burst)
            decoded += new
        for burst in decoded:
            burst.sample += excerpt.start
        return decoded

    def _new(self, groups: list[Bursts], decoded: list[ReceivedBurst]) -> list[ReceivedBurst]:
        new = []
        for burst in self._decoder(groups):
            if burst.header and not any(map(burst.is_same, decoded + new)):
                new.append(burst)
        return new


def _retuned(found):
    numerology = found.mode.numerology
    errors = np.array([-4, -3, -2, -1, 1, 2, 3, 4]) * 0.035 * numerology.spacing
    rows = np.arange(len(found.y)).repeat(len(errors))
    errors = np.resize(errors, len(rows))
    times = np.arange(numerology.symbols) * (numerology.symbol_length / numerology.sample_rate)
    many = Bursts(found.mode, *(np.asarray(column)[rows] for column in found[1:]))
    turned = many.y * phasor(-np.outer(errors, times))[:, None, :, None]
    return many._replace(y=turned, carrier_offset=many.carrier_offset + errors, signal=many.signal.tolist())


def _levels(samples, numerology):
    length = numerology.period_length
    periods = samples[:, : samples.shape[1] // length * length].reshape(len(samples), -1, length)
    return np.convolve(periods.var(axis=2).sum(axis=0), np.ones(_WINDOW + 1), "valid")


def cancel(samples: np.ndarray, burst: ReceivedBurst) -> None:
    """Subtract a whole packet's burst from `samples` [antennas, n].

    Its channel is fitted by least squares, as taps that are polynomials in time. The preamble is
    left out of the fit, since another user's may lie on it.
    """
    mode, numerology = burst.mode, burst.mode.numerology
    taps, length = numerology.prefix + 2 * _MORE_TAPS, numerology.occupied_length
    sent = modulate_bits(mode, *coding_of(mode).encode(burst.packet[None]))[0, :length]
    sent *= phasor(np.arange(length) * (burst.carrier_offset / numerology.sample_rate))
    delayed = sliding_window_view(np.pad(sent.conj() if burst.mirrored else sent, taps - 1), taps)
    first = burst.sample - _MORE_TAPS
    part = samples[:, max(first, 0) : first + len(delayed)]
    regressors = np.ascontiguousarray(delayed[max(-first, 0) :][: part.shape[1]])
    fitted = slice(numerology.preamble_length + min(first, 0), None)
    times = np.linspace(-1, 1, len(regressors[fitted]))
    times = (np.arange(len(regressors)) - fitted.start) * (times[1] - times[0]) - 1
    adjoint = regressors[fitted].conj()
    gram = regressors[fitted].T @ adjoint
    dc = part.mean(axis=1, keepdims=True)
    for degree in range(_TIME_TERMS):
        # Legendre's polynomials are orthogonal, so each can be fitted to what the last has left.
        term = np.polynomial.Legendre.basis(degree)(times).astype(np.float32)
        rest = (part[:, fitted] - dc) * term[fitted]
        gains = _wiener_taps(rest @ adjoint, gram / (2 * degree + 1), rest, degree)
        part -= (gains @ regressors.T) * term


def _wiener_taps(correlations, gram, rest, degree) -> np.ndarray:
    energy, count = gram[0, 0].real, rest.shape[1]
    identity = np.eye(len(gram), dtype=np.float32)
    # The ridge stands for the guard bands, where nothing was sent.
    first = correlations @ np.linalg.inv(gram + identity * (0.02 * energy))
    explained = np.vdot(correlations, first).real / (2 * degree + 1)
    noise = max(np.vdot(rest, rest).real - explained, 1e-3 * explained, 1e-30) * (2 * degree + 1) / rest.size
    error = noise / energy
    powers = (abs(first) ** 2).mean(axis=0) / error
    ridge = energy / np.maximum(powers - 1.5, 0.02)
    return correlations @ np.linalg.inv(gram + np.diag(ridge.astype(np.float32)))
