"""The demodulator on samples that were impaired by code that shares nothing with the simulator."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import impairments as air
from xrpose import Demodulator, Modulator, Packetizer
from xrpose.inputs.motion import load_motion
from xrpose.phy.cancellation import cancel
from xrpose.phy.sync import Synchronizer

FRAMES, SPACING, LEAD = 8, 12_000, 2000
COUNT = FRAMES * SPACING
IMUS = load_motion("waving").imus(0, FRAMES)
TONES = (
    300e3,
    -1234e3,
    1860e3,
)  # The first is on a line of the preamble, the last in the guard band.


def noise(antennas, rng, count=COUNT, level_db=-20):
    return air.noise((antennas, count), level_db, rng)


def send(
    received,
    rng,
    user=0,
    mode="qpsk-14",
    offset=0.0,
    late=0,
    level_db=0,
    spacing=SPACING,
    imus=IMUS,
):
    """Add a user's bursts, each through new taps whose power is exactly its level."""
    modulator = Modulator(mode)
    packets = Packetizer(modulator.mode.air_format, 1)(imus, [user] * FRAMES, range(FRAMES))
    for frame, burst in enumerate(modulator(packets) / 0.19 * air.amplitude(level_db)):
        paths = air.rayleigh(len(received), rng)
        paths = paths._replace(gain=paths.gain / np.linalg.norm(paths.gain) * len(received) ** 0.5)
        paths.add(received, burst * air.tone(offset, len(burst)), LEAD + late + frame * spacing)
    return received


def scene(antennas, seed=0, **options):
    rng = np.random.default_rng(seed)
    return send(noise(antennas, rng), rng, **options), rng


def decode(samples, cuts=()):
    demodulator = Demodulator(antennas=len(samples), threads=1)
    found = [burst for piece in np.hsplit(samples, sorted(cuts)) for burst in demodulator(piece)]
    return [burst for burst in found + demodulator.finish() if burst.header]


def frames(bursts):
    return sorted((burst.user, burst.header.number) for burst in bursts)


def every_frame(users=1):
    return [(user, frame) for user in range(users) for frame in range(FRAMES)]


@settings(max_examples=25)
@given(
    st.floats(-150e3, 150e3) | st.sampled_from([47e3, 30e3, -60e3, 120e3, -150e3]),
    st.booleans(),
    st.sampled_from(["qpsk-14", "qam16-4", "convolutional"]),
)
def test_any_offset_and_either_sense_is_found_and_stated(offset, swapped, mode):
    x = scene(1, offset=offset, mode=mode)[0] + 1  # With DC as strong as the signal.
    bursts = decode(air.swap_iq(x) if swapped else x)
    assert frames(bursts) == every_frame()
    assert all(burst.mirrored == swapped for burst in bursts)
    assert np.median([burst.carrier_offset for burst in bursts]) == pytest.approx(offset, abs=300)


def test_each_user_has_a_carrier_of_their_own():
    x, rng = scene(1, offset=83e3)
    x += air.swap_iq(send(np.zeros_like(x), rng, user=1, offset=-131e3, late=4000))
    found = {(x.user, round(x.carrier_offset / 1e3), x.mirrored) for x in decode(x)}
    assert found == {(0, 83, False), (1, -131, True)}


@pytest.mark.parametrize("level_db", [-3, 20])
@pytest.mark.parametrize("mode", ["qpsk-14", "qam16-4"])
def test_tones_are_rejected_on_one_antenna(level_db, mode):
    x, _ = scene(1, mode=mode)
    x += sum(air.tone(hertz, COUNT) for hertz in TONES) * air.amplitude(level_db)
    assert set(frames(decode(x))) >= set(every_frame()[level_db < 0 :])


@pytest.mark.parametrize(
    ("hertz", "level_db"), [(-1234e3, 20), (420e3, 0), (420e3, -5), (1860e3, 5)]
)
def test_tones_are_rejected_where_the_air_is_never_silent(hertz, level_db):
    rng, x = np.random.default_rng(0), noise(1, np.random.default_rng(1), LEAD + 40 * 2666 + 100)
    for user in range(5):
        send(x, rng, user, late=user * 2666, spacing=5 * 2666)
    x += air.tone(hertz, x.shape[1]) * air.amplitude(level_db)
    assert len(decode(x[:, LEAD:])) >= 38


@pytest.mark.parametrize("antennas", [2, 4, 16])
def test_a_jammer_with_echoes_is_nulled_and_followed(antennas):
    x, rng = scene(antennas)
    air.add_interferer(x, air.noise((COUNT,), 20, rng), COUNT // 2 - 4000, rng)
    assert len(decode(x)) >= FRAMES - 1


@pytest.mark.parametrize(
    ("name", "rate", "antennas"),
    [("wifi/dot11n_6.5mbps.dat", 20e6, 2), ("nbiot/V16-beacon-NB-IoT-uplink.sigmf-data", 640e3, 1)],
)
def test_real_signals_are_rejected(data, name, rate, antennas):
    x, rng = scene(antennas)
    signal = air.capture(data / "iq" / name, rate, 7e5, 40 * COUNT)
    loudest = np.reshape(signal, (40, -1))[np.reshape(abs(signal), (40, -1)).mean(1).argmax()]
    air.add_interferer(x, 10 * loudest, COUNT, rng)
    assert frames(decode(x)) == every_frame()


BROKEN = {
    "noise": lambda good, rng: noise(1, rng, level_db=40),
    "huge": lambda good, rng: noise(1, rng, level_db=500),
    "nan": lambda good, rng: np.nan,
    "inf": lambda good, rng: np.inf,
    "some nan": lambda good, rng: np.where(rng.random(COUNT) < 0.01, np.nan, good),
    "zeros": lambda good, rng: 0,
    "stuck": lambda good, rng: 30 + 5j,
    "clicks": lambda good, rng: noise(1, rng, level_db=40) * (rng.random(COUNT) < 1e-3),
    "crackle": lambda good, rng: noise(1, rng, level_db=30) * (np.arange(COUNT) % 1700 < 300),
    "swapped": lambda good, rng: air.swap_iq(good),
    "late": lambda good, rng: np.roll(good, 700),
    "detuned": lambda good, rng: good * air.tone(5e3, COUNT),
    "copy": lambda good, rng: good,
}


@pytest.mark.parametrize("fault", BROKEN)
@pytest.mark.parametrize(("antennas", "bad"), [(2, 0), (2, 1), (4, 2)])
def test_a_broken_antenna_does_no_harm(fault, antennas, bad):
    x, rng = scene(antennas, offset=9e3)
    x[bad] = BROKEN[fault](x[bad - 1], rng)
    assert frames(decode(x)) == every_frame()


@pytest.mark.parametrize("hertz", [5e3, 20e3])
def test_an_antenna_with_its_own_oscillator_does_no_harm_to_a_weak_burst(hertz):
    x, _ = scene(2, level_db=-17)
    x[1] *= air.tone(hertz, COUNT)
    assert len(decode(x)) >= len(decode(x[:1])) >= FRAMES - 2


def test_two_radios_of_format_1_with_the_same_header_are_both_given():
    x, rng = scene(4, mode="convolutional", offset=3e3)
    send(x, rng, mode="convolutional", offset=-5e3, late=1500, imus=IMUS[::-1])
    assert frames(decode(x)) == sorted(2 * every_frame())


def test_a_lone_burst_beside_a_broken_antenna_comes_at_the_finish():
    x = scene(2)[0][:, :5000]
    x[1] = np.nan
    assert frames(decode(x)) == [(0, 0)]


@settings(max_examples=12)
@given(st.integers(0, 2640) | st.sampled_from([0, 64, 128]), st.floats(-10, 10), st.integers(0, 9))
def test_two_users_are_separated_whatever_their_overlap(late, level_db, seed):
    x, rng = scene(4, seed, offset=4e3)
    bursts = decode(send(x, rng, user=1, offset=-7e3, late=late, level_db=level_db))
    assert len(set(frames(bursts))) == len(bursts) >= 2 * FRAMES - 1


@pytest.mark.parametrize("step", [0, 70, 800, 2000])
def test_four_users_are_separated(step):
    rng = np.random.default_rng(step)
    x = noise(8, rng, 2 * COUNT)
    for user, level_db in enumerate([-10, 0, -7, -3]):
        offset = rng.uniform(-12e3, 12e3)
        send(x, rng, user, offset=offset, late=user * step, level_db=level_db, spacing=2 * SPACING)
    assert frames(decode(x)) == every_frame(4)


def test_a_weak_user_is_found_under_a_strong_one_on_one_antenna():
    x, rng = scene(1, level_db=10)
    bursts = decode(send(x, rng, user=1, offset=5e3, late=900))
    assert frames(bursts) == every_frame(2)
    assert [burst.collided for burst in bursts] == [burst.user == 1 for burst in bursts]


@settings(max_examples=8)
@given(st.lists(st.integers(0, COUNT), max_size=12))
def test_cutting_the_stream_changes_nothing_under_interference(cuts):
    x, rng = scene(4)
    send(x, rng, user=1, offset=5e3, late=900, level_db=-8)
    air.add_interferer(x, air.noise((COUNT,), 20, rng), COUNT, rng)
    assert frames(decode(x, cuts)) == every_frame(2)


@pytest.mark.parametrize("swapped", [False, True])
def test_cancelling_a_burst_leaves_the_noise(swapped):
    x = scene(2, offset=-47e3, level_db=10)[0][:, :SPACING]
    x = air.swap_iq(x) if swapped else x
    [burst] = decode(x)
    burst.carrier_offset += 900
    cancel(x, burst)
    assert np.mean(abs(x[:, burst.sample : burst.end]) ** 2) == pytest.approx(0.01, rel=0.15)


def test_a_stuck_antenna_gets_no_second_look():
    x, synchronizer = scene(2, offset=5e3)[0], Synchronizer(2)
    x[1] = 3 + 3j
    [found] = synchronizer(x)
    assert len(found.y) == FRAMES and not found.disturbed[2:].any()  # Once the filter is in place.


@pytest.mark.parametrize("antennas", [1, 16])
@pytest.mark.parametrize("level_db", [-20, 0, 20])
def test_clean_air_gets_no_second_look(antennas, level_db):
    synchronizer = Synchronizer(antennas)
    [found] = synchronizer(scene(antennas, level_db=level_db, offset=5e3)[0], last=True)
    assert len(found.y) == FRAMES and not found.disturbed.any() and not synchronizer.excerpts
