import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from xrpose import ChannelBank, Medium, Receiver, ResourceGrid
from xrpose.channel.multipath import LATENCY
from xrpose.channel.noise import complex_noise, snr_at
from xrpose.channel.time_division import TimeDivision
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY
from xrpose.phy.sync import Synchronizer
from xrpose.phy.waveform import modulate

GRID = ResourceGrid()
BITS = np.random.default_rng(0).integers(2, size=(24, GRID.num_bits), dtype=np.uint8)
BURSTS = modulate(GRID.map(BITS))


def through(channel, ebno, bursts=BURSTS):
    pieces = []
    for number, burst in enumerate(bursts):
        channel.start_burst(number % 24, number / 1440)
        pieces.append(channel(burst, snr_at(ebno, GRID)))
    return np.hstack([*pieces, channel(np.zeros(100, np.complex64), snr_at(ebno, GRID))])


def wrong(bursts, rows=slice(None)):
    return np.mean((Receiver("fast", GRID)(bursts.y, bursts.noise_var) > 0) != BITS[rows])


def test_a_burst_fits_its_time_slot_and_full_scale():
    power = abs(BURSTS) ** 2
    assert (
        BURSTS.shape[1] == 2666
        and power.max() <= 1
        and not power[:, DEFAULT_NUMEROLOGY.occupied_length :].any()
    )
    assert power[:, : DEFAULT_NUMEROLOGY.preamble_length].mean() == pytest.approx(
        power[:, DEFAULT_NUMEROLOGY.preamble_length : DEFAULT_NUMEROLOGY.occupied_length].mean(),
        rel=0.01,
    )
    assert abs(modulate(np.ones((1, 14, 128), np.complex64))).max() <= 1


@given(st.lists(st.integers(0, 2 * DEFAULT_NUMEROLOGY.burst_length), max_size=4))
def test_cutting_the_stream_does_not_change_the_sync(bank, cuts):
    def bursts(pieces):
        sync = Synchronizer(16)
        return np.concatenate([found.y for piece in pieces for found in sync(piece)])

    air = TimeDivision(Medium(bank[:4], "slot", dc=0.1), carrier_offset=5e3, clock_ppm=-20)
    whole = air(BURSTS[:3].ravel(), 10)
    np.testing.assert_allclose(bursts(np.hsplit(whole, sorted(cuts))), bursts([whole]), atol=1e-2)


@pytest.mark.parametrize("antennas", [1, 2, 16])
@pytest.mark.parametrize(("offset", "ppm", "level"), [(12e3, 20, 1e-7), (-12e3, -20, 1e6)])
def test_sync_takes_every_impairment_at_any_level(antennas, offset, ppm, level):
    medium = Medium(ChannelBank.load(antennas=antennas), "slot", dc=1.0, int16=True)
    channel = TimeDivision(medium, carrier_offset=offset, clock_ppm=ppm, phase_noise=20)
    [found] = Synchronizer(antennas)(through(channel, 15) * np.float32(level))
    assert abs(found.start - DEFAULT_NUMEROLOGY.burst_length * np.arange(24) - LATENCY).max() < 8
    assert abs(found.carrier_offset - offset).max() < 900
    assert wrong(found) < (1e-2 if antennas == 1 else 2e-3)


def test_sync_measures_the_noise_and_costs_little_at_the_limit(bank):
    channel = TimeDivision(Medium(bank, "slot"), offset_spread=12e3)
    [found] = Synchronizer(16)(through(channel, -10))
    assert found.noise_var.mean() == pytest.approx(GRID.noise_var(-10), rel=0.06)
    assert len(found.y) == 24 and wrong(found) < 0.07  # Perfect CSI on a flat channel gives 0.049.


def test_a_lone_clean_burst_is_given_out_at_once():
    [found] = Synchronizer(1)([BURSTS[0]])
    assert abs(found.start[0]) <= 2 and wrong(found, [0]) == 0


@given(st.integers(300, 2600), st.integers(1, 2000))
def test_a_late_start_and_lost_samples_cost_only_the_bursts_that_they_hit(late, lost):
    x = np.delete(
        BURSTS[:5].ravel(),
        slice(
            2 * DEFAULT_NUMEROLOGY.burst_length + 600,
            2 * DEFAULT_NUMEROLOGY.burst_length + 600 + lost,
        ),
    )[late:]
    [found] = Synchronizer(1)([x])
    decided = Receiver("ls", GRID)(found.y, found.noise_var) > 0
    assert {1, 3, 4} <= {row for row in range(5) if (decided == BITS[row]).all(axis=1).any()}


def test_a_weak_user_is_found_between_strong_ones():
    noise = (
        complex_noise(np.random.default_rng(0), (1, 24 * DEFAULT_NUMEROLOGY.burst_length))
        * DEFAULT_NUMEROLOGY.amplitude
        / 8
    )
    [found] = Synchronizer(1)((BURSTS * np.resize([30, 1], (24, 1))).ravel() + noise)
    assert len(found.y) == 24 and wrong(found) == 0


def test_a_burst_that_starts_in_a_deep_fade_is_found():
    fading = np.pad(BURSTS, ((0, 0), (200, 0))) * np.linspace(
        0.05, 1.8, DEFAULT_NUMEROLOGY.burst_length + 200
    )
    assert len(Synchronizer(1)([fading.ravel()])[0].y) == 24


def test_a_null_in_the_preamble_does_not_mislead_the_tuning():
    through_null = (np.arange(DEFAULT_NUMEROLOGY.burst_length) - 280 + 350j) / 1400
    [found] = Synchronizer(1)([np.pad(BURSTS * through_null, ((0, 0), (200, 0))).ravel()])
    assert abs(found.carrier_offset).max() < 600 and wrong(found) < 0.01


def test_noise_tones_silence_and_nan_hold_next_to_no_bursts():
    noise = complex_noise(np.random.default_rng(0), (1, 1_000_000))[0]
    tone = np.exp(0.3j * np.arange(100_000)) + noise[:100_000] / 10
    narrow = signal.lfilter(np.ones(20), 1, noise[:200_000])
    sync = Synchronizer(1)
    for x in (noise, tone, narrow, np.zeros(10_000), np.full(10_000, np.nan), np.zeros(3000)):
        sync([x])
    assert sync.bursts <= 1
    assert wrong(sync([BURSTS[0]])[0], [0]) == 0


def test_data_that_resembles_the_preamble_does_not_move_its_end():
    burst = BURSTS[0].copy()
    burst[512:576] += 0.6 * burst[:64]  # Its correlation is then about 0.5, as by rare chance.
    [found] = Synchronizer(1)([np.pad(burst, 300)])
    assert abs(found.start - 300).max() <= 2
