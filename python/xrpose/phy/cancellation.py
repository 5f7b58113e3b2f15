"""Takes a decoded burst out of the samples that it was found in."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xrpose.arrays import phasor
from xrpose.phy.coding import coding_of
from xrpose.phy.decoding import ReceivedBurst
from xrpose.phy.waveform import modulate, modulate_bits

_MORE_TAPS = 6  # Before the first path, and after the prefix.
_CHUNK = 128  # Samples over which the carrier's error is measured.


def cancel(samples: np.ndarray, burst: ReceivedBurst) -> None:
    """Subtract a burst whose packet is whole from `samples` [antennas, n].

    The burst is made again, and its channel is fitted as taps that are quadratics in time. The
    preamble is left out of the fit, since another user's may lie on it.
    """
    if not burst.header or burst.header.version != burst.mode.air_format:
        return  # It cannot be made again.
    numerology = burst.mode.numerology
    taps, first = numerology.prefix + 2 * _MORE_TAPS, burst.sample - _MORE_TAPS
    delayed = sliding_window_view(np.pad(as_sent(burst), taps - 1), taps)[max(-first, 0) :]
    part = samples[:, max(first, 0) : max(first, 0) + len(delayed)]
    regressors = np.ascontiguousarray(delayed[: part.shape[1]])
    start = numerology.preamble_length + _MORE_TAPS + min(first, 0)
    fitted = slice(start, start + (len(regressors) - start) // _CHUNK * _CHUNK)
    adjoint = regressors[fitted].conj()
    gram, dc = regressors[fitted].T @ adjoint, part.mean(axis=1, keepdims=True)
    steps = np.arange(len(regressors), dtype=np.float32)
    carrier = phasor(steps * _carrier_error(part[:, fitted] - dc, adjoint))
    times = (steps - start) * np.float32(2 / len(adjoint)) - 1
    # Legendre's polynomials are orthogonal, so each can be fitted to what the last has left.
    for polynomial in (
        np.float32(1),
        times * np.float32(3**0.5),
        (3 * times**2 - 1) * np.float32(5**0.5 / 2),
    ):
        term = carrier * polynomial
        rest = (part[:, fitted] - dc) * term[fitted].conj()
        part -= (_wiener_taps(rest, adjoint, gram) @ regressors.T) * term


def as_sent(burst: ReceivedBurst) -> np.ndarray:
    """At the carrier offset and in the spectral sense that it was received with.

    Of a damaged burst only the preamble is known, and the rest is zeros.
    """
    mode, sizes = burst.mode, burst.mode.numerology
    if burst.header:
        [sent] = modulate_bits(mode, *coding_of(mode).encode(burst.packet[None]))
    else:
        [sent] = modulate(np.zeros((1, *sizes.slot_shape), np.complex64), sizes)
    sent = sent[: sizes.occupied_length]
    sent *= phasor(np.arange(len(sent)) * (burst.carrier_offset / sizes.sample_rate))
    return sent.conj() if burst.mirrored else sent


def _carrier_error(received: np.ndarray, adjoint: np.ndarray) -> np.float32:
    """In turns a sample, from the phase of the strongest tap in successive chunks."""
    correlations = received @ adjoint
    tap = int((abs(correlations) ** 2).sum(axis=0).argmax())
    products = (correlations[:, tap].conj() @ received) * adjoint[:, tap]
    chunks = products.reshape(-1, _CHUNK).sum(axis=1)
    frequencies = np.fft.fftfreq(1024)
    return np.float32(frequencies[abs(np.fft.fft(chunks, len(frequencies))).argmax()] / _CHUNK)


def _wiener_taps(received: np.ndarray, adjoint: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """Taps [antennas, n], each shrunk by its share of noise, lest it take other users with it."""
    correlations, energy = received @ adjoint, gram[0, 0].real
    # The ridge stands for the guard bands, where nothing was sent.
    rough = np.linalg.solve(gram.T + np.diag(np.full(len(gram), 0.02 * energy)), correlations.T)
    explained = np.vdot(correlations.T, rough).real
    noise = (
        max(np.vdot(received, received).real - explained, 1e-3 * explained, 1e-30) / received.size
    )
    snr = (abs(rough) ** 2).mean(axis=1) * (energy / noise)
    ridge = np.diag(energy / np.maximum(snr - 3, 0.02))
    return np.linalg.solve(gram.T + ridge, correlations.T).T.astype(np.complex64)
