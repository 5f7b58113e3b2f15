"""Impaired samples for the monitor's tests, made without the simulator."""

import numpy as np
from scipy import signal

from xrpose import Demodulator, Modulator
from xrpose.phy.framing import Header, make_packets
from xrpose.phy.monitor import Monitor
from xrpose.report.diagnosis import diagnose

RATE, FRAME = 3.84e6, 64_000
LEVEL = -30  # dBFS


def amplitude(db):
    return 10 ** (db / 20)


def bursts(users=1, frames=4, mode="qpsk-14", first=0, level=LEVEL):
    """One antenna's samples, with each user in a time slot of its own."""
    modulator, rng = Modulator(mode), np.random.default_rng(first)
    headers = [Header(2, first + user, n, 1, 464) for n in range(frames) for user in range(users)]
    sent = modulator(make_packets(headers, rng.integers(0, 2, (len(headers), 816), np.uint8)))
    sent = sent / np.mean(abs(sent[:, : modulator.mode.numerology.occupied_length]) ** 2) ** 0.5
    x = np.zeros((frames, FRAME), complex)
    x[:, : users * sent.shape[1]] = sent.reshape(frames, -1)
    return np.r_[np.zeros(700), x.ravel()] * amplitude(level)


def noise(shape, level, seed=0):
    parts = np.random.default_rng(seed).normal(size=(*np.atleast_1d(shape), 2))
    return parts.view(complex)[..., 0] * amplitude(level) / 2**0.5


def shifted(x, hertz):
    return x * np.exp(2j * np.pi * hertz / RATE * np.arange(x.shape[-1]))


def tone(length, hertz, level):
    return shifted(np.full(length, amplitude(level)), hertz)


def swept(hertz, level):
    """A carrier with this frequency at each sample."""
    return np.exp(2j * np.pi * np.cumsum(hertz) / RATE) * amplitude(level)


def faded(x, antennas, seed=0):
    """Through three Rayleigh paths to each antenna."""
    taps = np.zeros((antennas, 14), complex)
    taps[:, [0, 3, 13]] = noise((antennas, 3), 0, seed + 100) * np.sqrt([0.6, 0.3, 0.1])
    return np.array([signal.lfilter(row, 1, x) for row in taps])


def noisy(x, level=LEVEL - 20):
    return x + noise(x.shape, level)


def clipped(x, rail=1.0):
    return x.real.clip(-rail, rail) + 1j * x.imag.clip(-rail, rail)


def observe(x, sent=None, **options):
    """The survey, the diagnosis and the monitor. Without the count `sent`, half count as lost."""
    x = np.atleast_2d(x).astype(np.complex64)
    demodulator, monitor = Demodulator(antennas=len(x), receiver="ls", threads=1), Monitor(len(x))
    found = []
    for at in range(0, x.shape[1], 50_000):
        piece = x[:, at : at + 50_000]
        found += (new := demodulator(piece))
        monitor.take_bursts(new, monitor.take_samples(piece))
    found += (new := demodulator.finish())
    monitor.take_bursts(new, x.shape[1])
    monitor.measure(ended=True)
    whole = sum(burst.header is not None for burst in found)
    counts = dict.fromkeys(("other_version", "other_mode", "overflows", "test_patterns"), 0)
    counts |= {
        "delivered": whole,
        "concealed": whole if sent is None else sent - whole,
        "failed_crc": len(found) - whole - demodulator.merger.replaced,
        "collisions": monitor.collisions,
    }
    survey = monitor.survey(**options)
    return survey, diagnose(survey, counts, monitor.numerology), monitor
