"""The LDPC decoder's reach and speed, beside Sionna's at its defaults.

Sionna decodes one set of words, at an SNR where it loses a fifth or so. The gap is how much more
SNR this decoder needs to lose as many of the same words, with the same channels and noise.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import torch
from sionna.phy.fec.ldpc import LDPC5GDecoder, LDPC5GEncoder

from xrpose.formats.rows import aligned
from xrpose.phy.ldpc import LdpcCode
from xrpose.phy.qam import Qam

# Sionna has no rates below 1/5.
CODES = [(896, 2784, 2), (800, 1624, 2), (896, 1856, 4), (896, 1392, 6), (320, 1392, 4)]
CHANNELS = {"AWGN": None, "fading": (0.5, 0.3, 0.2)}
SUBCARRIERS = 116
# Decibels from the SNR of the comparison.
CLEAN, HOPELESS = 6, -6
BATCH = 20


class Words:
    """Random code words in QAM, with fixed noise and a receiver that knows the channel.

    Args:
        taps: the powers of Rayleigh taps a sample apart, drawn for each word and scaled to unit
            power, or None for no fading.
    """

    def __init__(self, code: LdpcCode, taps: tuple[float, ...] | None, count: int) -> None:
        rng, self.qam = np.random.default_rng(0), Qam(2**code.bits_per_symbol)
        self.bits = rng.integers(2, size=(count, code.k), dtype=np.uint8)
        symbols = self.qam.map(code.encode(self.bits).reshape(count, -1, code.bits_per_symbol))
        self.symbols = symbols.view(np.float32).reshape(count, -1, 2)
        self.noise = rng.standard_normal(self.symbols.shape, np.float32) * 0.5**0.5
        self.power = np.ones(symbols.shape, np.float32)
        if taps:
            gains = rng.standard_normal((count, 2 * len(taps))).view(complex) * np.sqrt(taps)
            power = np.abs(np.fft.fft(gains, SUBCARRIERS)) ** 2
            power /= power.mean(1, keepdims=True)
            self.power *= power[:, np.arange(symbols.shape[1]) % SUBCARRIERS]

    def llr(self, snr_db: float) -> np.ndarray:
        energy = self.power * 10 ** (snr_db / 10)
        matched = self.symbols * energy[..., None] + self.noise * np.sqrt(energy)[..., None]
        return self.qam.llr(matched, energy).reshape(len(self.bits), -1)

    def loss(self, decoded: np.ndarray) -> float:
        return (decoded != self.bits).any(1).mean()


def snr_for(loss: float, code: LdpcCode, words: Words) -> float:
    """The lowest SNR at which no more than this share of the words is lost, by bisection."""
    snr_db, step = 5.0, 8.0
    while step > 0.003:
        snr_db += step if words.loss(code.decode(words.llr(snr_db))) > loss else -step
        step /= 2
    return snr_db


def in_batches(call: Callable, rows: np.ndarray) -> tuple[np.ndarray, float]:
    """The results, and the CPU microseconds for each row."""
    call(rows[:BATCH])
    start = time.process_time()
    results = [call(rows[first : first + BATCH]) for first in range(0, len(rows), BATCH)]
    seconds = time.process_time() - start
    return np.concatenate(results), seconds / len(rows) * 1e6


def compare(code: LdpcCode, channel: str, count: int) -> list[str]:
    words = Words(code, CHANNELS[channel], count)
    snr_db = snr_for(0.05 if channel == "AWGN" else 0.15, code, words)
    llr = words.llr(snr_db)
    peer = LDPC5GDecoder(
        LDPC5GEncoder(code.k, code.n, code.bits_per_symbol, device="cpu"), device="cpu"
    )
    decoded, peer_time = in_batches(lambda rows: peer(torch.tensor(rows)).numpy(), llr)
    gap = snr_for(words.loss(decoded), code, words) - snr_db
    times = [in_batches(code.decode, words.llr(snr_db + off))[1] for off in (0, CLEAN, HOPELESS)]
    return [
        f"{code.k}, {code.n}, {2**code.bits_per_symbol}-QAM, {channel}",
        f"{snr_db:.1f}",
        f"{words.loss(decoded):.0%}",
        f"{gap:+.2f}",
        f"{peer_time / times[0]:.0f}",
        *(f"{each:.1f}" for each in (*times, in_batches(code.encode, words.bits)[1])),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--words", type=int, default=300, help="for each code and channel")
    count = parser.parse_args().words
    torch.set_num_threads(1)
    header = ["k, n", "SNR, dB", "Sionna loses", "gap, dB", "times as fast"]
    header += ["µs there", f"at {CLEAN:+} dB", f"at {HOPELESS:+} dB", "to encode"]
    rows = [compare(LdpcCode(*sizes), channel, count) for sizes in CODES for channel in CHANNELS]
    print(aligned([header, *rows]))


if __name__ == "__main__":
    main()
