import numpy as np
import pytest
import torch
from sionna.phy.fec.ldpc import LDPC5GEncoder

from xrpose.phy.ldpc import LdpcCode

SLOTS = [(2784, 2), (1624, 2), (1856, 4), (1392, 4), (1392, 6)]
MODES = [(k, n, bits) for k in range(176, 897, 48) for n, bits in SLOTS if 5 * k >= n]
# Both sides of each limit in the choice of graph and columns.
LIMITS = [(k, 2 * k, 2) for k in (12, 192, 193, 560, 561, 640, 641, 3824, 3825)]
LIMITS += [(292, 400, 8), (293, 400, 8), (670, 1000, 1), (671, 1000, 1), (3840, 15360, 6)]
# Graph 1 in each set of shifts, and with parity of the core left out.
HIGH_RATES = [(22 * size - 5, 24 * size, 4) for size in (16, 24, 20, 14, 18, 22, 26, 15)]
HIGH_RATES += [(700, 960, 6), (4000, 11992, 8), (8448, 25344, 2)]


def random_bits(k):
    return np.random.default_rng(k).integers(0, 2, (4, k), dtype=np.uint8)


def sionna_words(bits, n, bits_per_symbol=None):
    encoder = LDPC5GEncoder(bits.shape[1], n, bits_per_symbol, device="cpu")
    return encoder(torch.tensor(bits, dtype=torch.float32)).numpy()


@pytest.mark.parametrize(("k", "n", "bits_per_symbol"), MODES + LIMITS + HIGH_RATES)
def test_the_encoder_agrees_bit_for_bit(k, n, bits_per_symbol):
    bits = random_bits(k)
    words = LdpcCode(k, n, bits_per_symbol).encode(bits)
    np.testing.assert_array_equal(words, sionna_words(bits, n, bits_per_symbol))


@pytest.mark.parametrize("k", [240, 480, 720])
def test_low_rates_start_as_the_lowest_that_sionna_has(k):
    bits = random_bits(k)
    words = LdpcCode(k, 12 * k, 1).encode(bits)
    np.testing.assert_array_equal(words[:, : 5 * k], sionna_words(bits, 5 * k))
