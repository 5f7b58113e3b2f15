"""A second look at samples in which bursts collide, by successive interference cancellation."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xrpose.arrays import phasor
from xrpose.phy.coding import coding_of
from xrpose.phy.decoding import BurstDecoder, ReceivedBurst
from xrpose.phy.numerology import Numerology
from xrpose.phy.sync import Excerpt, Synchronizer
from xrpose.phy.waveform import modulate_bits

_MOST_ROUNDS = 12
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
        for _ in range(_MOST_ROUNDS):
            attempts = (self._new_in(view, decoded) for view in self._views(rest))
            if not (new := next(filter(None, attempts), None)):
                break
            for burst in sorted(new, key=lambda burst: burst.noise_var):
                cancel(rest, burst)
            decoded += new
        for burst in decoded:
            burst.sample += excerpt.start
        return decoded

    def _new_in(self, samples: np.ndarray, decoded: list[ReceivedBurst]) -> list[ReceivedBurst]:
        found = self._decoder(self._synchronizer.copy()(samples))
        return [x for x in found if x.header and not any(map(x.is_same, decoded))]

    def _views(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        yield samples
        if len(samples) > 1:
            for weights in preamble_beams(samples, self._numerology):
                yield weights @ samples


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
    energy = gram[0, 0].real
    # The ridge stands for the guard bands, where nothing was sent.
    inverse = np.linalg.inv(gram + np.eye(taps, dtype=np.float32) * (1e-4 * energy))
    dc = part.mean(axis=1, keepdims=True)
    for degree in range(_TIME_TERMS):
        # Legendre's polynomials are orthogonal, so each can be fitted to what the last has left.
        term = np.polynomial.Legendre.basis(degree)(times).astype(np.float32)
        rest, weight = part[:, fitted] - dc, 2 * degree + 1
        gains = (rest * term[fitted]) @ adjoint @ inverse * weight
        part -= (_shrunk(gains, gram, rest, weight) @ regressors.T) * term


def _shrunk(gains: np.ndarray, gram: np.ndarray, rest: np.ndarray, weight: int) -> np.ndarray:
    return gains


def preamble_beams(samples: np.ndarray, numerology: Numerology) -> Iterator[np.ndarray]:
    """Matrices [antennas, antennas], whose first rows each pick out one preamble from the others.

    As in second-order blind identification (Belouchrani et al., 1997), the beams are eigenvectors
    of the whitened correlation at a lag of one period. Two preambles have different eigenvalues
    unless their carriers and their times are the same, and data has none to speak of.
    """
    antennas, length = len(samples), numerology.period_length
    periods = samples[:, : samples.shape[1] // length * length].reshape(antennas, -1, length)
    periods = (periods - periods.mean(axis=2, keepdims=True)).swapaxes(0, 1)
    if len(periods) <= _WINDOW:
        return
    adjoints = periods.conj().swapaxes(1, 2)
    powers = sliding_window_view(periods @ adjoints, _WINDOW + 1, 0).mean(-1)
    lagged = sliding_window_view(periods[1:] @ adjoints[:-1], _WINDOW, 0).mean(-1)
    loading = 1e-4 * np.trace(powers, axis1=1, axis2=2).real.max() / antennas + 1e-30
    whiteners = np.linalg.inv(np.linalg.cholesky(powers + loading * np.eye(antennas)))
    repeating = whiteners @ lagged @ whiteners.conj().swapaxes(1, 2)
    scores = np.linalg.norm(repeating, axis=(1, 2))
    for _ in range(_MOST_WINDOWS):
        best = int(scores.argmax())
        scores[max(best - _WINDOW, 0) : best + _WINDOW + 1] = 0
        shares, vectors = np.linalg.eig(repeating[best].conj().T)
        chosen = [x for x in np.argsort(-abs(shares))[:_MOST_BEAMS] if abs(shares[x]) > _REPEATING]
        if not chosen:
            return
        for column in chosen:
            directions = np.linalg.qr(vectors[:, [column]], "complete")[0].conj().T
            directions[1:] *= _BESIDE_BEAM
            yield (directions @ whiteners[best]).astype(np.complex64)
