import functools
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import xrpose
from xrpose import InputError
from xrpose.channel.cell_air import CellAir
from xrpose.channel.places import Place
from xrpose.inputs.motion import load_motion

RATE = 3.84e6
place = functools.cache(Place.load)


def power(x):
    return np.mean(abs(x) ** 2)


@pytest.fixture(scope="module")
def burst():
    packets = xrpose.Packetizer()(load_motion("waving").imus(0, 1), users=[0], numbers=[0])
    return xrpose.Modulator()(packets)[0]


def test_the_noise_is_thermal():
    assert CellAir(place(), 1).noise_dbm == pytest.approx(
        10 * np.log10(1.380649e-23 * 290 * RATE * 1e3) + 7, abs=0.01
    )


@pytest.mark.parametrize("name", ["hall", "munich"])
def test_the_samples_have_the_stated_snr(name, burst):
    air = CellAir(place(name), 4, headset_dbm=60, station_dbm=50)
    for person in range(4):
        at = air.now + 20_000
        air.send_up(person, air.headset_time(person, at), burst)
        air.send_down(at, burst)
        up = air.receive_station(24_000)
        down = air.receive_headset(person, air.headset_time(person, at - 20_000), 24_000)
        for y, snr_db in (up, air.snr_db), (down, air.downlink_snr_db):
            measured = 10 * np.log10(power(y[..., 20_600:22_600]) / power(y[..., :19_000]))
            assert measured == pytest.approx(snr_db(person, at / RATE), abs=0.4)


def test_the_modem_finds_opposite_carrier_offsets(burst):
    air = CellAir(place(), 1, headset_dbm=10, clock_ppm=3)
    air.send_up(0, air.headset_time(0, 1000), burst)
    air.send_down(1000, burst)
    [up] = xrpose.Demodulator(antennas=4)(air.receive_station(9000))
    [down] = xrpose.Demodulator(antennas=1)(
        air.receive_headset(0, air.headset_time(0, 0), 9000)[None]
    )
    offset = air.clock_ppm(0) * 3500
    assert abs(offset) > 1000
    assert (up.carrier_offset, -down.carrier_offset) == pytest.approx((offset, offset), abs=50)
    assert (up.sample, down.sample) == pytest.approx((1000, 1000), abs=2)


def test_a_round_trip_takes_twice_the_distance_whatever_the_clock():
    """Munich's first route has a line of sight. A wide pulse's centre gives the time of arrival."""
    air, at = CellAir(place("munich"), 1, headset_dbm=80, station_dbm=80), 200_000
    while np.cos(air.position(0, at / RATE)[2] - np.pi) < 0:
        at += 4_000_000
    pulse, own = np.hanning(17), air.headset_time(0, at)
    air.send_down(at, pulse)
    down = air.receive_headset(0, own - 50, 150)
    # Far from now, so the headset's clock has drifted, but the station need not run up to there.
    air._medium.now = at - 50
    air.send_up(0, own, pulse)
    up = air.receive_station(150)[0]
    there, back = (np.average(np.arange(150), weights=abs(y) ** 2) - 58 for y in (down, up))
    x, y, _ = air.position(0, at / RATE)
    distance = np.linalg.norm(np.subtract(air.place.station, (x, y, 1.5)))
    assert (there + back) / 2 == pytest.approx(distance / 299_792_458 * RATE, abs=0.15)
    assert abs(there - back) <= 1.01


def test_clocks_drift_by_their_ppm():
    air = CellAir(place(), 32)
    starts, ends = (np.array([air.headset_time(p, t) for p in range(32)]) for t in (0, 10**9))
    ppm = (ends - starts - 10**9) / 1e3
    np.testing.assert_allclose(ppm, [air.clock_ppm(p) for p in range(32)], atol=2e-3)
    assert starts.min() >= 0 and len(set(starts)) == 32 and 15 < abs(ppm).max() <= 20


def test_the_channel_is_reciprocal_and_the_carriers_run_on():
    """The oscillators' phases cancel in the product of both directions, which leaves h squared."""
    air = CellAir(place(), 1, headset_dbm=60, station_dbm=60)
    start, steady = air.headset_time(0, 100), np.ones(20_000)
    air.send_up(0, start, steady)
    air.send_down(100, steady)
    up = air.receive_station(20_000)[0, 200:]
    down = air.receive_headset(0, start + 100, 19_800)
    assert np.percentile(abs(abs(up / down) - 1), 99) < 0.02
    step = np.exp(2j * np.pi * air.clock_ppm(0) * 3500 / RATE)
    for y, turn in (up, step), (down, 1 / step):
        assert abs(y[1:] / y[:-1] / turn - 1).max() < 0.15  # Where the held delay steps.
    h = air._radios[0].walker.taps(2148 / RATE, 0, 1)[1].sum()
    assert abs(np.angle(up[2000] * down[2000] / h**2)) < 0.2


def busy_air():
    air = CellAir(place(), 2, interferers=["noise:+3"])
    x = np.random.default_rng(0).normal(size=5000)
    for person, at in enumerate((100, 4000)):
        air.send_up(person, air.headset_time(person, at), x)
        air.send_down(at, x)
    return air


@settings(max_examples=25, deadline=None)
@given(st.lists(st.integers(0, 10_000), max_size=8))
def test_cuts_and_skips_change_nothing(cuts):
    whole, cut, edges = busy_air(), busy_air(), [0, *sorted(cuts), 10_000]
    parts = [cut.receive_station(count) for count in np.diff(edges)]
    np.testing.assert_allclose(np.hstack(parts), whole.receive_station(10_000), atol=1e-7)
    start = whole.headset_time(1, 0)
    heard = whole.receive_headset(1, start, 10_000)
    for index, (first, last) in enumerate(itertools.pairwise(edges)):
        if index % 3 != 1:
            part = cut.receive_headset(1, start + first, last - first)
            np.testing.assert_array_equal(part, heard[first:last])


def test_a_persons_air_does_not_depend_on_the_others():
    few, many, other = CellAir(place(), 2), CellAir(place(), 9), CellAir(place(), 2, seed=1)
    assert few.snr_db(1, 3) == many.snr_db(1, 3) != other.snr_db(1, 3)


def test_late_transmissions_are_dropped_and_counted(burst):
    air, quiet = CellAir(place(), 2), CellAir(place(), 2)
    starts = [air.headset_time(person, 0) for person in (0, 1)]
    for each in air, quiet:
        each.receive_station(1000)
        each.receive_headset(0, starts[0], 1000)
    air.send_up(0, starts[0] + 900, burst)
    air.send_down(900, burst)
    assert air.late == 2
    np.testing.assert_array_equal(air.receive_station(3000), quiet.receive_station(3000))
    for person, hears in enumerate((False, True)):
        y, noise = (x.receive_headset(person, starts[person] + 1000, 2000) for x in (air, quiet))
        assert (y != noise).any() == hears


def test_old_downlink_samples_are_forgotten(burst):
    air = CellAir(place(), 1)
    for frame in range(200):
        air._medium.now = frame * 64_000
        air.send_down(air.now + 64_000, burst)
    assert len(air._downlink) <= 62


def test_an_interferers_level_is_over_the_noise():
    noise = power(CellAir(place(), 1).receive_station(20_000))
    levels = [
        power(CellAir(place(), 1, seed, interferers=["noise:+20"]).receive_station(5000)) / noise
        for seed in range(20)
    ]
    assert 10 * np.log10(np.mean(levels)) == pytest.approx(20, abs=1.5)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda air: CellAir(air.place, 129),
        lambda air: CellAir(air.place, 1, headset_dbm=np.nan),
        lambda air: air.snr_db(-1, 0),
        lambda air: air.send_down(0, np.ones((2, 5))),
        lambda air: [air.receive_headset(0, 0, 10) for _ in range(2)],
    ],
)
def test_misuse_is_refused(misuse):
    with pytest.raises(InputError):
        misuse(CellAir(place(), 1))
