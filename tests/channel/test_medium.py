import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xrpose import (
    Channel,
    ChannelBank,
    Demodulator,
    InputError,
    Medium,
    Modulator,
    ResourceGrid,
    find_mode,
)
from xrpose.channel.frequency_domain import frequency_response
from xrpose.channel.multipath import LATENCY, Paths
from xrpose.channel.noise import noise_var_at
from xrpose.channel.time_division import TimeDivision
from xrpose.experiments.coded_batch import ideal_slots
from xrpose.imu.frame import AT_REST
from xrpose.payload.packets import Packetizer
from xrpose.phy.numerology import Numerology
from xrpose.phy.waveform import modulate

RATE = 3.84e6
GRID = ResourceGrid()
SLOTS = GRID.map(np.random.default_rng(0).integers(2, size=(3, GRID.num_bits), dtype=np.uint8))
BURSTS = modulate(SLOTS)
WIRE = ChannelBank(np.ones((1, 1, 1), np.complex64), *np.zeros((2, 1, 1), np.float32))
WIDE = Numerology(spacing=60e3, subcarriers=256, guards=(11, 12), prefix=48, time_slots=32)


def tones(times):
    """A signal that is known between its samples too."""
    return np.exp(2j * np.pi * np.multiply.outer(times, [-0.41, -0.13, 0.02, 0.3])).sum(axis=-1) / 2


def test_the_sum_is_what_the_paths_levels_delays_carriers_and_clocks_predict(bank):
    radios = [(3, 0, 0, 0, 0), (10, -6, 37.3, 9e3, 400), (500, 4, 211.75, -40e3, -150)]
    medium, n = Medium(bank), np.arange(400, 9000)
    for radio in radios:
        medium.add(*radio).send(tones(np.arange(10_000)))
    expected = 0
    for index, level_db, delay, carrier, ppm in radios:
        gain = bank.gain[index].astype(complex)
        gain *= 10 ** (level_db / 20) / np.sqrt((abs(gain) ** 2).sum() / 16)
        left = n - delay - LATENCY - bank.delay[index, :, None].astype(float) * RATE
        turns = (carrier * left + bank.doppler[index, :, None] * (n - int(delay))) / RATE
        expected += gain @ (tones(left * (1 + ppm * 1e-6)) * np.exp(2j * np.pi * turns))
    error = medium.receive(9000)[:, n] - expected
    assert np.mean(abs(error) ** 2) < 10**-3.3 * np.mean(abs(expected) ** 2)


@pytest.mark.parametrize("doppler", [300, 3e3, -40e3])
def test_a_lone_paths_doppler_shift_is_a_carrier_offset(doppler):
    medium, n = (
        Medium(ChannelBank(WIRE.gain, WIRE.delay, WIRE.doppler + doppler)),
        np.arange(50, 3000),
    )
    medium.add(0).send(tones(np.arange(4000)))
    error = medium.receive(3000)[0, n] - tones(n - LATENCY) * np.exp(
        2j * np.pi * doppler * n / RATE
    )
    assert np.mean(abs(error) ** 2) < 10**-3.3


def test_slot_scaling_agrees_with_the_frequency_domain_channel(bank):
    used, errors = GRID.numerology.used_subcarriers, []
    for index in range(20):
        one = bank[index : index + 1]
        medium = Medium(one, "slot")
        medium.add(0).send(BURSTS[0])
        y = medium.receive(2666)[:, LATENCY + 512 - 2 :][:, : 14 * 152]
        windows = np.roll(y.reshape(16, 14, 152)[..., 24:], -2, axis=2)
        found = np.fft.fftshift(np.fft.fft(windows, norm="ortho"), 2) / 0.2
        # With prefixes, symbols are 152/128 as far apart, and the first is 600 samples in.
        start = np.exp(2j * np.pi * one.doppler[:, None] * 610 / RATE).astype(np.complex64)
        h = frequency_response(one.gain * start, one.delay, one.doppler * np.float32(152 / 128))
        errors.append(np.mean(abs(found - h[0] * SLOTS[0])[..., used] ** 2))
    assert np.median(errors) < 10**-3.3 and max(errors) < 10**-2.5


@pytest.mark.parametrize("normalize", ["slot", "paths"])
def test_the_ideal_receiver_has_the_true_channel(bank, normalize):
    medium = Medium(bank, normalize)
    senders = [medium.add(i, delay=i * 2666.3, carrier_offset=(i - 1) * 12e3) for i in range(3)]
    for sender, burst in zip(senders, BURSTS, strict=True):
        sender.send(burst)
    y, h = ideal_slots(medium.receive(3 * 2666), senders, GRID.numerology)
    assert np.mean(abs(y - h * SLOTS[:, None]) ** 2) < 1e-3 * np.mean(abs(y) ** 2)


@pytest.mark.parametrize("transmitters", [1, 5])
def test_the_snr_is_a_bursts_power_over_noise_that_is_added_once(transmitters):
    def received(snr_db):
        medium = Medium(WIRE)
        for index in range(transmitters):
            medium.add(0, delay=index * 2666).send(BURSTS[0])
        return medium.receive(100_000, snr_db)[0]

    clean = received(None)
    signal = np.mean(abs(clean[LATENCY : LATENCY + 2640]) ** 2)
    noise = np.mean(abs(received(7) - clean) ** 2)
    assert 10 * np.log10(signal / noise) == pytest.approx(7, abs=0.06)


def test_phase_noise_has_its_linewidth_also_across_silence():
    medium, starts = Medium(WIRE), np.arange(1500) * 200
    sender = medium.add(0, phase_noise=100)
    for start in starts:
        sender.send(np.ones(60), at=start)
    y = medium.receive(starts[-1] + 200)[0, starts + LATENCY + 30]
    assert np.angle(y[1:] / y[:-1]).var() == pytest.approx(2 * np.pi * 100 * 200 / RATE, rel=0.1)


@given(st.lists(st.integers(0, 7998), max_size=5), st.sampled_from(["slot", "paths"]))
def test_cutting_the_streams_changes_nothing(bank, cuts, normalize):
    def received(cuts):
        medium, parts = Medium(bank[:4], normalize, dc=0.1), []
        senders = [medium.add(1, -3, 5.5, 5e3, -200, 50), medium.add(2), medium.add(3, 0, 0, 0, 90)]
        for piece in np.split(BURSTS.ravel(), sorted(cuts)):
            for sender in senders:
                sender.send(piece)
            ready = min(sender.settled for sender in senders)
            parts.append(medium.receive(max(ready - medium.now, 0), 10))
        return np.hstack([*parts, medium.receive(8200 - medium.now, 10)])

    np.testing.assert_allclose(received(cuts), received([]), atol=1e-4)


def test_only_samples_on_the_air_go_through_a_channel(bank, monkeypatch):
    filtered, through = [], Paths.__call__
    monkeypatch.setattr(Paths, "__call__", lambda *a: filtered.append(len(a[1])) or through(*a))
    medium = Medium(bank)
    senders = [medium.add(index) for index in range(64)]
    senders[0].send(np.r_[np.zeros(9000), BURSTS[0], np.zeros(9000)])
    senders[1].send(BURSTS[0], at=10**6)
    medium.receive(30_000)
    assert sum(filtered) == 2640


@pytest.mark.parametrize("ppm", [0, 500, -500])
def test_the_past_cannot_be_changed(ppm):
    medium = Medium(WIRE)
    sender = medium.add(0, delay=100, clock_ppm=ppm)
    medium.receive(20_000)
    with pytest.raises(InputError, match="too late"):
        sender.send([1], at=sender.earliest - 1)
    sender.send([1], at=sender.earliest)
    y = medium.receive(100)[0]
    assert abs(y).argmax() in range(LATENCY, 2 * LATENCY + 2) and 0.9 < sum(abs(y) ** 2) < 1.01


@pytest.mark.parametrize(
    "wrong", [{"channel": 1}, {"delay": -1}, {"level_db": np.nan}, {"clock_ppm": 1e6}]
)
def test_a_bad_setting_is_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Medium(WIRE).add(**{"channel": 0, **wrong})


def test_a_user_keeps_an_evolving_channel_until_the_hold_is_over():
    gain = np.arange(1, 101, dtype=np.complex64).reshape(-1, 1, 1)
    bank = ChannelBank(gain, np.zeros((100, 1), np.float32), np.full((100, 1), 1, np.float32))
    air, seen = TimeDivision(Medium(bank, None), hold=1), []
    for time in (0, 0.25, 1):
        air.start_burst(0, time)
        seen.append(air(np.r_[np.ones(50), np.zeros(50)])[0, 30])
    assert seen[1] / seen[0] == pytest.approx(1j, abs=1e-3)
    assert abs(abs(seen[2]) - abs(seen[0])) > 0.5


@pytest.mark.parametrize("numerology", [GRID.numerology, WIDE])
def test_two_radios_are_decoded_at_their_own_times_offsets_and_levels(numerology):
    grid, length = ResourceGrid(numerology=numerology), numerology.burst_length
    mode = find_mode(grid=grid)
    packets = Packetizer(mode.air_format, 1)(np.array([AT_REST, AT_REST]), [0, 1], [7, 7])
    medium = Medium(ChannelBank.load(antennas=4), "slot", numerology=numerology)
    radios = [(5, 0, 500.5, 8e3, 20), (9, -6, 900 + length, -5e3, -20)]
    for radio, burst in zip(radios, Modulator(mode)(packets), strict=True):
        medium.add(*radio).send(burst)
    found = Demodulator(grid, 4, "ls")(medium.receive(3 * length, 15))
    np.testing.assert_array_equal([burst.packet for burst in found], packets)
    for burst, (_, level_db, delay, carrier, _) in zip(found, radios, strict=True):
        assert burst.sample == pytest.approx(delay + LATENCY, abs=6)
        assert burst.carrier_offset == pytest.approx(carrier, abs=600)
        assert burst.snr_db == pytest.approx(
            level_db - 10 * np.log10(noise_var_at(15, numerology)), abs=1
        )


def test_the_grids_channel_follows_the_numerology():
    path = ChannelBank(WIRE.gain, np.float32([[1e-6]]), np.float32([[200]]))
    _, h = Channel(path, numerology=WIDE)(np.ones((1, 14, 256), np.complex64), 0)
    turns = 200 * np.arange(14)[:, None] / 60e3 - 1e-6 * 60e3 * (np.arange(256) - 128)
    np.testing.assert_allclose(h[0, 0], np.exp(2j * np.pi * turns), atol=1e-4)
