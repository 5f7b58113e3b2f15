import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from xrpose import ChannelBank, Receiver, ResourceGrid
from xrpose.channel.frequency_domain import complex_noise, frequency_response
from xrpose.channel.medium import Impairments, SampleChannel
from xrpose.channel.multipath import LATENCY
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
        pieces.append(channel(burst, GRID.noise_var(ebno)))
    return np.hstack([*pieces, channel(np.zeros(100, np.complex64), GRID.noise_var(ebno))])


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


def test_taps_agree_with_the_frequency_domain_channel(bank):
    x, errors = GRID.map(BITS[:1])[0][:, DEFAULT_NUMEROLOGY.used_subcarriers], []
    for index in range(20):
        one = bank[index : index + 1]
        y = SampleChannel(one)(BURSTS[0], 0.0)[
            :, LATENCY + DEFAULT_NUMEROLOGY.preamble_length - 2 :
        ][:, : 14 * 152]
        windows = np.roll(y.reshape(16, 14, 152)[..., 24:], -2, axis=2)
        found = (
            np.fft.fftshift(np.fft.fft(windows, norm="ortho"), 2)[
                ..., DEFAULT_NUMEROLOGY.used_subcarriers
            ]
            / DEFAULT_NUMEROLOGY.amplitude
        )
        # With prefixes, symbols are 152/128 as far apart, and the first is 600 samples in.
        start = np.exp(2j * np.pi * one.doppler[:, None] * 610 / 3.84e6).astype(np.complex64)
        h = frequency_response(one.gain * start, one.delay, one.doppler * np.float32(152 / 128))
        expected = h[0][..., DEFAULT_NUMEROLOGY.used_subcarriers] * x
        errors.append(np.mean(abs(found - expected) ** 2))
    assert np.median(errors) < 10**-3.3 and max(errors) < 10**-2.5


def test_a_tone_gets_the_paths_doppler_shift_the_carrier_offset_and_the_clocks():
    path = ChannelBank(
        np.ones((1, 1, 1), np.complex64), np.float32([[1.1e-6]]), np.float32([[250]])
    )
    tone = np.exp(2j * np.pi * 1e6 / 3.84e6 * np.arange(40_000)).astype(np.complex64)
    y = SampleChannel(path, Impairments(carrier_offset=-3000, clock_ppm=20))(tone, 0.0)[0, 100:]
    phase = np.unwrap(np.angle(y * tone[: len(y)].conj()).astype(float))
    line = np.polyfit(np.arange(len(y)), phase, 1, full=True)
    assert line[0][0] * 3.84e6 / (2 * np.pi) == pytest.approx(250 - 3000 + 20, abs=0.5)
    assert line[1][0] / len(y) < 1e-4


@given(st.lists(st.integers(0, 2 * DEFAULT_NUMEROLOGY.burst_length), max_size=4))
def test_cutting_the_stream_changes_neither_channel_nor_sync(bank, cuts):
    def channel():
        return SampleChannel(bank[:4], Impairments(5e3, 0, -20, 10, 0.1))

    def bursts(pieces):
        sync = Synchronizer(16)
        return np.concatenate([found.y for piece in pieces if (found := sync(piece))])

    x, cut = BURSTS[:3].ravel(), channel()
    whole, pieces = channel()(x, 0.1), [cut(piece, 0.1) for piece in np.split(x, sorted(cuts))]
    np.testing.assert_allclose(np.hstack(pieces), whole, atol=2e-3)
    np.testing.assert_allclose(bursts(np.hsplit(whole, sorted(cuts))), bursts([whole]), atol=1e-2)


@pytest.mark.parametrize("antennas", [1, 2, 16])
@pytest.mark.parametrize(("offset", "ppm", "level"), [(12e3, 20, 1e-7), (-12e3, -20, 1e6)])
def test_sync_takes_every_impairment_at_any_level(antennas, offset, ppm, level):
    impairments = Impairments(offset, 0, ppm, phase_noise=20, dc=1.0, int16=True)
    channel = SampleChannel(ChannelBank.load(antennas=antennas), impairments)
    found = Synchronizer(antennas)(through(channel, 15) * np.float32(level))
    assert abs(found.start - DEFAULT_NUMEROLOGY.burst_length * np.arange(24) - LATENCY).max() < 8
    assert abs(found.carrier_offset - offset).max() < 900
    assert wrong(found) < (1e-2 if antennas == 1 else 2e-3)


def test_sync_measures_the_noise_and_costs_little_at_the_limit(bank):
    found = Synchronizer(16)(through(SampleChannel(bank, Impairments(offset_spread=12e3)), -10))
    assert found.noise_var.mean() == pytest.approx(GRID.noise_var(-10), rel=0.06)
    assert len(found.y) == 24 and wrong(found) < 0.07  # Perfect CSI on a flat channel gives 0.049.


def test_a_lone_clean_burst_is_given_out_at_once():
    found = Synchronizer(1)([BURSTS[0]])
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
    found = Synchronizer(1)([x])
    decided = Receiver("ls", GRID)(found.y, found.noise_var) > 0
    assert {1, 3, 4} <= {row for row in range(5) if (decided == BITS[row]).all(axis=1).any()}


def test_a_weak_user_is_found_between_strong_ones():
    noise = (
        complex_noise(np.random.default_rng(0), (1, 24 * DEFAULT_NUMEROLOGY.burst_length))
        * DEFAULT_NUMEROLOGY.amplitude
        / 8
    )
    found = Synchronizer(1)((BURSTS * np.resize([30, 1], (24, 1))).ravel() + noise)
    assert len(found.y) == 24 and wrong(found) == 0


def test_a_burst_that_starts_in_a_deep_fade_is_found():
    fading = np.pad(BURSTS, ((0, 0), (200, 0))) * np.linspace(
        0.05, 1.8, DEFAULT_NUMEROLOGY.burst_length + 200
    )
    assert len(Synchronizer(1)([fading.ravel()]).y) == 24


def test_a_null_in_the_preamble_does_not_mislead_the_tuning():
    through_null = (np.arange(DEFAULT_NUMEROLOGY.burst_length) - 280 + 350j) / 1400
    found = Synchronizer(1)([np.pad(BURSTS * through_null, ((0, 0), (200, 0))).ravel()])
    assert abs(found.carrier_offset).max() < 600 and wrong(found) < 0.01


def test_noise_tones_silence_and_nan_hold_next_to_no_bursts():
    noise = complex_noise(np.random.default_rng(0), (1, 1_000_000))[0]
    tone = np.exp(0.3j * np.arange(100_000)) + noise[:100_000] / 10
    narrow = signal.lfilter(np.ones(20), 1, noise[:200_000])
    sync = Synchronizer(1)
    for x in (noise, tone, narrow, np.zeros(10_000), np.full(10_000, np.nan), np.zeros(3000)):
        sync([x])
    assert sync.bursts <= 1
    assert wrong(sync([BURSTS[0]]), [0]) == 0
