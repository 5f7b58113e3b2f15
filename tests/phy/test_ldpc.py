import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from xrpose import _kernels
from xrpose.errors import InputError
from xrpose.phy.ldpc import BITS_PER_SYMBOL, LIFTING_SETS, LdpcCode, _base_graphs

SLOTS = [(2784, 2), (1624, 2), (1856, 4), (1392, 4), (1392, 6)]


@st.composite
def codes(draw):
    k, bits_per_symbol = draw(st.integers(12, 3000)), draw(st.sampled_from(BITS_PER_SYMBOL))
    rate = draw(st.floats(0.05, 0.8))
    return LdpcCode(k, (int(k / rate) // bits_per_symbol + 1) * bits_per_symbol, bits_per_symbol)


def random_bits(code, rows):
    return np.random.default_rng(code.k).integers(2, size=(rows, code.k), dtype=np.uint8)


def signs(code, bits):
    return 2 * code.encode(bits).astype(np.float32) - 1


def through_awgn(code, bits, ebno_db):
    mean = 4 * code.k / code.n * 10 ** (ebno_db / 10)
    noise = np.random.default_rng(1).standard_normal((len(bits), code.n), np.float32)
    return signs(code, bits) * mean + noise * (2 * mean) ** 0.5


def loss(code, llr, bits):
    return (code.decode(llr) != bits).any(1).mean()


def test_the_tables_have_the_standards_sizes():
    assert len(LIFTING_SETS) == 51
    for graph, entries, last in ((1, 316, [45, 67]), (2, 197, [41, 51])):
        assert len(_base_graphs()[graph]) == entries
        assert _base_graphs()[graph][-1, :2].tolist() == last


@settings(max_examples=60, deadline=None)
@given(codes(), st.floats(-4, 8))
def test_clean_words_decode_at_any_scale(code, exponent):
    bits = random_bits(code, 2)
    assert loss(code, signs(code, bits) * 10**exponent, bits) == 0


@settings(max_examples=30, deadline=None)
@given(codes())
def test_the_code_is_linear(code):
    bits = random_bits(code, 2)
    first, second = code.encode(bits)
    np.testing.assert_array_equal(code.encode(bits[:1] ^ bits[1:])[0], first ^ second)


def test_the_word_is_systematic_but_for_two_columns_and_repeats_the_buffer():
    code = LdpcCode(176, 2784, 1)
    bits = random_bits(code, 3)
    words = code.encode(bits)
    assert (code.base_graph, code.lifting) == (2, 30)
    np.testing.assert_array_equal(words[:, :116], bits[:, 60:])
    buffer = 116 + 42 * 30
    np.testing.assert_array_equal(words[:, buffer:], words[:, :-buffer])


@pytest.mark.parametrize("bits_per_symbol", BITS_PER_SYMBOL)
def test_the_interleaver_writes_rows_and_reads_columns(bits_per_symbol):
    plain, code = LdpcCode(500, 1392, 1), LdpcCode(500, 1392, bits_per_symbol)
    bits = random_bits(code, 1)
    rows = plain.encode(bits).reshape(bits_per_symbol, -1)
    np.testing.assert_array_equal(code.encode(bits)[0], rows.T.ravel())


# The limits are the Eb/N0 at which BPSK's capacity equals the rate.
@pytest.mark.parametrize(
    ("k", "n", "limit_db"), [(896, 2688, -0.50), (896, 1792, 0.19), (1500, 2000, 1.63)]
)
def test_nine_words_in_ten_arrive_within_a_decibel_of_shannons_limit(k, n, limit_db):
    code = LdpcCode(k, n, 2)
    bits = random_bits(code, 400)
    assert loss(code, through_awgn(code, bits, limit_db + 1), bits) < 0.1
    assert loss(code, through_awgn(code, bits, limit_db - 0.5), bits) > 0.9


@pytest.mark.parametrize(("n", "bits_per_symbol"), SLOTS)
def test_no_mode_loses_a_word_well_above_its_threshold(n, bits_per_symbol):
    for k in range(176, 897, 48):
        code = LdpcCode(k, n, bits_per_symbol)
        bits = random_bits(code, 50)
        assert loss(code, through_awgn(code, bits, 3.5), bits) == 0


def test_repeated_bits_add_up():
    code = LdpcCode(176, 8 * 1376, 2)
    bits = random_bits(code, 100)
    assert loss(code, through_awgn(code, bits, 1.5), bits) < 0.03


@pytest.mark.parametrize("scale", [1e-3, 0.5, 2, 1e6])
def test_llrs_need_no_calibration(scale):
    code = LdpcCode(896, 2784, 2)
    bits = random_bits(code, 200)
    assert loss(code, through_awgn(code, bits, 0.7) * scale, bits) < 0.05


def test_nan_is_an_erasure_and_infinity_a_certainty():
    code = LdpcCode(800, 2784, 2)
    bits = random_bits(code, 20)
    llr = signs(code, bits) * np.inf
    llr[np.random.default_rng(0).random(llr.shape) < 0.6] = np.nan
    assert loss(code, llr, bits) == 0
    assert not code.decode(np.full((1, code.n), np.nan)).any()


def test_a_few_certain_but_wrong_bits_are_corrected():
    code = LdpcCode(800, 2784, 2)
    bits = random_bits(code, 50)
    llr = through_awgn(code, bits, 4)
    llr[:, ::200] = -1e6 * signs(code, bits)[:, ::200]
    assert loss(code, llr, bits) == 0


@settings(max_examples=50, deadline=None)
@given(arrays(np.float32, (2, 240), elements=st.floats(width=32)))
def test_any_llrs_give_bits_that_depend_on_their_row_alone(llr):
    code = LdpcCode(100, 240, 4)
    bits = code.decode(llr)
    assert bits.max() <= 1
    np.testing.assert_array_equal(code.decode(llr[::-1]), bits[::-1])


def test_threads_share_a_code_and_a_pickled_one_is_the_same():
    code = LdpcCode(896, 1856, 4)
    llr = through_awgn(code, random_bits(code, 100), 1)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(pickle.loads(pickle.dumps(code)).decode, [llr] * 4))
    np.testing.assert_array_equal(results, [code.decode(llr)] * 4)


def test_no_rows_give_no_rows():
    code = LdpcCode(176, 1392, 6)
    assert code.decode(code.encode(np.zeros((0, 176), np.uint8))).shape == (0, 176)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ((5, 100, 2), "12 <= k < n"),
        ((200, 200, 2), "12 <= k < n"),
        ((200, 600, 3), "not 3"),
        ((200, 602, 4), "do not fill"),
        ((8449, 12000, 2), "holds 8448"),
        ((3841, 20000, 2), "holds 3840"),
    ],
)
def test_impossible_sizes_are_refused(sizes, message):
    with pytest.raises(InputError, match=message):
        LdpcCode(*sizes)


@pytest.mark.parametrize("shape", [(176,), (2, 88), (1, 1, 1392)])
def test_wrong_shapes_are_refused(shape):
    code = LdpcCode(176, 1392, 6)
    for call in (code.encode, code.decode):
        with pytest.raises(InputError, match="shape"):
            call(np.zeros(shape))


@pytest.mark.parametrize("entries", [[], [(0, -1, 0)], [(1, 0, 0)], [(r, 0, 0) for r in range(4)]])
def test_the_kernel_refuses_a_malformed_graph(entries):
    with pytest.raises(ValueError, match="no LDPC code"):
        _kernels.LdpcCode(100, 300, 2, 10, 10, entries)
