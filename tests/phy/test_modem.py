import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from xrpose import Demodulator, InputError, Modulator, Numerology, ResourceGrid, _kernels, find_mode
from xrpose.phy.framing import append_crc
from xrpose.phy.waveform import modulate

GRID = ResourceGrid()
FORMAT_1 = Modulator("convolutional")
WIDE = Numerology(60e3, 256, 12, (10, 11), prefix=32, periods=6, time_slots=30)
NARROW = Numerology(15e3, 64, 24, (3, 3), prefix=12, periods=12, time_slots=4)
TAPS = np.array([[1, 0, 0.4j, 0, -0.2], [0.3, -0.8j, 0, 0.1, 0]])


def packets(count):
    """Of users 0, 1, 2 and so on, with random payloads."""
    bodies = np.random.default_rng(0).integers(2, size=(count, 864), dtype=np.uint8)
    bodies[:, :8] = np.unpackbits(32 + np.arange(count, dtype=np.uint8)[:, None] % 32, axis=1)
    return append_crc(bodies)


def through_taps(bursts, numerology, noise_var, offset=0.0, taps=TAPS):
    """A channel of the test's own, after 500 samples of silence. The noise is per subcarrier."""
    x = np.pad(bursts.ravel(), (500, 1000))
    y = np.array([signal.lfilter(row, 1, x) for row in taps])
    noise = np.random.default_rng(1).normal(size=(*y.shape, 2)) @ [1, 1j] * (noise_var / 2) ** 0.5
    turn = np.exp(2j * np.pi * offset / numerology.sample_rate * np.arange(len(x)))
    return (y * turn + numerology.amplitude * noise).astype(np.complex64)


@pytest.mark.parametrize(
    "numerology", [Numerology(), WIDE, NARROW], ids=["default", "wide", "narrow"]
)
def test_packets_come_back_with_their_time_user_snr_and_offset(numerology):
    grid, sent = ResourceGrid(numerology=numerology), packets(6)
    samples = through_taps(
        Modulator(find_mode("convolutional", grid))(sent), numerology, 0.05, offset=4e3
    )
    found = Demodulator(grid, 2, "ls")(samples)
    assert [burst.user for burst in found] == list(range(6))
    np.testing.assert_array_equal([burst.packet for burst in found], sent)
    starts = 500 + numerology.burst_length * np.arange(6)
    np.testing.assert_allclose([burst.sample for burst in found], starts, atol=3)
    snr = 10 * np.log10(np.mean((abs(TAPS) ** 2).sum(axis=1)) / 0.05)
    np.testing.assert_allclose([burst.snr_db for burst in found], snr, atol=1)
    np.testing.assert_allclose([burst.carrier_offset for burst in found], 4e3, atol=250)


@pytest.mark.parametrize(
    "numerology", [Numerology(), WIDE, NARROW], ids=["default", "wide", "narrow"]
)
def test_the_modulator_agrees_with_numpys_fft(numerology):
    grid = ResourceGrid(qam=16, numerology=numerology)
    slots = grid.map(np.random.default_rng(0).integers(2, size=(3, grid.num_bits), dtype=np.uint8))
    symbols = np.fft.ifft(np.fft.ifftshift(slots, 2), norm="ortho") * numerology.amplitude
    expected = np.concatenate([symbols[..., -numerology.prefix :], symbols], 2).reshape(3, -1)
    found = modulate(slots, numerology)[:, numerology.preamble_length : numerology.occupied_length]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@given(st.lists(st.integers(0, 60 * 2666), max_size=3), st.integers(1, 3))
@settings(max_examples=8)
def test_neither_pieces_nor_threads_change_the_result(cuts, threads):
    taps = np.tile(TAPS, (8, 1))
    samples = through_taps(FORMAT_1(packets(60)), GRID.numerology, 0.5, taps=taps)
    whole = Demodulator(GRID, 16, "ls", threads=1)(samples)
    demodulate = Demodulator(GRID, 16, "ls", threads=threads)
    pieces = [burst for piece in np.hsplit(samples, sorted(cuts)) for burst in demodulate(piece)]
    assert [burst.sample for burst in pieces] == [burst.sample for burst in whole]
    assert len(whole) == 60 and all(
        map(np.array_equal, *([x.llr for x in y] for y in (pieces, whole)))
    )


def test_more_preambles_than_time_slots_are_all_given():
    stubs = FORMAT_1(packets(30))[:, :1200]
    found = Demodulator(GRID, 1, "ls")([np.pad(stubs.ravel(), (0, 3000))])
    assert len(found) == 30 and {burst.header for burst in found} == {None}


@pytest.mark.parametrize("noise_var", [0.01, 0.1, 0.8])
def test_the_channel_estimate_and_the_sinr_match_the_taps(noise_var):
    used = GRID.numerology.used_subcarriers
    response = np.fft.fftshift(np.fft.fft(TAPS, 128), 1)[:, used]
    found = Demodulator(GRID, 2)(through_taps(FORMAT_1(packets(8)), GRID.numerology, noise_var))
    sinr = 10 * np.log10(np.mean(abs(response) ** 2, axis=1).sum() / noise_var)
    assert np.mean([burst.sinr_db for burst in found]) == pytest.approx(sinr, abs=0.3)
    # Timing and carrier turn the phases, and each antenna has its own scale.
    estimate = np.mean([abs(burst.channel[:, :, used]).mean(axis=1) for burst in found], axis=0)
    estimate *= abs(response).mean(axis=1, keepdims=True) / estimate.mean(axis=1, keepdims=True)
    assert np.std(estimate - abs(response)) < 0.01 + 0.05 * noise_var**0.5


def test_snr_and_sinr_see_interference_that_the_preamble_missed():
    samples = through_taps(FORMAT_1(packets(1)), GRID.numerology, 0.01)
    samples[:, 1500:] += np.random.default_rng(2).normal(size=(2, samples.shape[1] - 1500)) * 0.1
    [burst] = Demodulator(GRID, 2)(samples)
    assert burst.disturbed and burst.snr_db < 6 and burst.sinr_db == pytest.approx(9.7, abs=0.7)


def test_a_damaged_burst_has_its_sinr_from_the_pilots():
    samples = through_taps(FORMAT_1(packets(12)), GRID.numerology, 3.0)
    damaged = [burst.sinr_db for burst in Demodulator(GRID, 2)(samples) if burst.header is None]
    assert len(damaged) > 5 and np.mean(damaged) == pytest.approx(-1.9, abs=0.4)


@given(st.integers(1, 16), st.integers(0, 300))
def test_channels_are_split_as_numpy_splits_them(channels, count):
    rows = np.arange(2.0 * channels * count, dtype=np.float32).view(np.complex64)
    streams = list(np.zeros((channels, count), np.complex64))
    _kernels.deinterleave(rows, streams)
    np.testing.assert_array_equal(streams, rows.reshape(count, channels).T)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Numerology(subcarriers=100), "subcarriers must be one of"),
        (lambda: Numerology(symbols=20), "does not fit a time slot"),
        (
            lambda: Modulator(
                find_mode(grid=ResourceGrid(numerology=Numerology(subcarriers=64, time_slots=4)))
            ),
            "too few",
        ),
        (lambda: FORMAT_1(np.zeros((1, 800))), r"must be \[n, 896\]"),
        (lambda: FORMAT_1(-np.ones((1, 896))), "must each be 0 or 1"),
        (lambda: Modulator()(packets(1)), "takes packets of air format 2"),
        (lambda: Numerology(subcarriers=128.0), "must be integers"),
        (lambda: Numerology(amplitude=1), "amplitude must be from"),
        (lambda: find_mode("qam16-4", ResourceGrid("1P")), "has its own grid"),
        (lambda: Demodulator(GRID, 2)([np.zeros(5), np.zeros(6)]), "a row for each antenna"),
        (lambda: Demodulator(GRID, 2)(np.zeros((3000, 2))), "a row for each antenna"),
        (lambda: Demodulator(ResourceGrid(numerology=WIDE), receiver="fast"), "no fast receiver"),
    ],
)
def test_what_cannot_work_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_modem_needs_no_gnu_radio_and_importing_blocks_leaves_blas_alone():
    script = """
import sys, threadpoolctl, xrpose
xrpose.Demodulator(xrpose.ResourceGrid())
assert not {"gnuradio.gr", "pmt"} & set(sys.modules)
threads = lambda: {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
from gnuradio import blocks, gr, xrpose
graph, source = gr.top_block(), xrpose.motion_source(repeat=True)
graph.connect(source, blocks.null_sink(816))
before = threads()
graph.start()
during = threads()
graph.stop(), graph.wait()
assert (before, during, threads()) == ({2}, {1}, {2})
"""
    variables = {**os.environ, "OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], env=variables, check=True, timeout=120)
