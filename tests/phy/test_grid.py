import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xrpose import InputError, Receiver, ResourceGrid

grids = st.builds(ResourceGrid, st.sampled_from(["2P", "1P"]), st.sampled_from([4, 16, 64]))


def random_bits(grid, count, seed=0):
    return np.random.default_rng(seed).integers(2, size=(count, grid.num_bits), dtype=np.uint8)


@pytest.mark.parametrize(("pilots", "bits", "rows"), [("2P", 2784, [2, 11]), ("1P", 3016, [2])])
def test_layout_is_the_papers(pilots, bits, rows):
    grid = ResourceGrid(pilots)
    x = grid.map(random_bits(grid, 64))
    assert (grid.num_bits, x.shape, x.dtype) == (bits, (64, 14, 128), np.complex64)
    empty = [*range(5), 64, *range(122, 128)]
    assert not x[:, :, empty].any()
    np.testing.assert_allclose(abs(np.delete(x, empty, axis=2)), 1, atol=1e-6)
    assert np.flatnonzero((x == x[0]).all(axis=(0, 2))).tolist() == rows


def test_bits_fill_subcarriers_first_with_the_mapping_of_ts_38_211():
    grid = ResourceGrid(qam=16)
    bits = random_bits(grid, 1)
    b = 1 - 2.0 * bits[0, :8].reshape(2, 4).T
    expected = (b[0] * (2 - b[2]) + 1j * b[1] * (2 - b[3])) / np.sqrt(10)
    np.testing.assert_allclose(grid.map(bits)[0, 0, 5:7], expected, atol=1e-6)


def test_pilot_symbols_have_a_low_peak():
    power = abs(np.fft.ifft(ResourceGrid().pilot_values[[2, 11]], 1024)) ** 2
    assert 10 * np.log10(power.max() / power.mean()) < 6


@given(grids, st.integers(0, 3), st.integers(0, 2**32), st.sampled_from(["ls", "perfect"]))
def test_a_clean_slot_gives_its_bits_back(grid, count, seed, name):
    bits, gain = random_bits(grid, count, seed), np.exp(1j * seed)
    y = grid.map(bits)[:, None] * gain
    llr = Receiver(name, pickle.loads(pickle.dumps(grid)))(y, 1e-3, np.full_like(y, gain))
    assert llr.dtype == np.float32
    np.testing.assert_array_equal(llr > 0, bits)


def test_noise_counts_the_pilots_energy():
    assert ResourceGrid("2P").noise_var(3) == pytest.approx(14 / 12 / (2 * 10**0.3))
    assert ResourceGrid("1P", 64).noise_var(0) == pytest.approx(14 / 13 / 6)


@pytest.mark.parametrize("settings", [{"pilots": "3P"}, {"qam": 8}])
def test_unknown_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        ResourceGrid(**settings)


def test_the_package_imports_with_numpy_alone():
    check = "import sys, xrpose; assert not {'onnxruntime', 'scipy', 'gnuradio'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize("kind", [bool, np.int64, np.float64])
def test_bits_of_any_type_or_layout_map_alike(kind):
    grid = ResourceGrid(qam=16)
    bits = np.random.default_rng(0).integers(2, size=(3, grid.num_bits), dtype=np.uint8)
    slots = grid.map(np.asfortranarray(bits, kind))
    assert slots.dtype == np.complex64 and (slots == grid.map(bits)).all()
