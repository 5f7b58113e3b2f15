import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xrpose.mac import uplink
from xrpose.mac.adaptation import Adaptation
from xrpose.mac.beacon import Answer, Beacon
from xrpose.mac.detection import Detector
from xrpose.mac.lock import BeaconLock
from xrpose.mac.schedule import FRAME, LENGTHS, NO_MEMBER, NO_TURN, ROOM, Schedule
from xrpose.mac.slots import cut_slots
from xrpose.phy.qam import Qam

DETECTOR = Detector()
ANSWERS = st.builds(Answer, st.integers(0, 2**32 - 1), st.integers(0, 119), st.integers(-511, 511))


def noise(rng, *shape):
    return (rng.normal(size=(*shape, 2)) @ [1, 1j] * 0.5**0.5).astype(np.complex64)


@given(st.integers(0, 120), st.lists(ANSWERS, max_size=4), st.integers(0, 2**32 - 1))
def test_a_beacon_arrives_as_it_was_sent(members, answers, frame):
    rng = np.random.default_rng(members)
    schedule = Schedule(
        rng.choice([4, 3, NO_TURN, NO_MEMBER], members), rng.integers(4, size=members)
    )
    sent = Beacon(2**28 - 3, frame, members > 60, answers, schedule, rng.random(members) < 0.5)
    lock = BeaconLock()
    [got] = lock.receive(np.pad(sent.samples(), 700) + 0.1 * noise(rng, 4066), 1000)
    assert got[:4] == sent[:4] and abs(lock.start_of(frame) - 1700) <= 2
    np.testing.assert_array_equal([*got.schedule, got.acks], [*schedule, sent.acks])


def test_the_lock_follows_a_clock_and_sleeps_between_beacons():
    lock, rng, period, heard = BeaconLock(), np.random.default_rng(0), FRAME * (1 + 40e-6), 0
    for frame in range(30):
        beacon = Beacon(1, frame, False, [], Schedule(*np.zeros((2, 0), int)), np.zeros(0, bool))
        samples = 0.02 * noise(rng, FRAME)
        at = round(5000 + frame * period) - frame * FRAME
        samples[at : at + 2666] += beacon.samples() * np.exp(2j * np.pi * 0.03 * np.arange(2666))
        heard += len(lock.receive(samples, frame * FRAME))
    assert heard == 30 and lock.offset == pytest.approx(0.03 * 3.84e6, abs=100)
    assert abs(lock.start_of(32) - (5000 + 32 * period)) < 3 and len(lock.wanted(10**9)) < 3100


@given(st.integers(0, 4), st.integers(0, 816), st.integers(0, 119), st.integers(0, 9))
def test_a_packet_passes_only_with_its_key(mode, length, member, guess):
    rng = np.random.default_rng(length)
    payload = (rng.integers(2, size=816) * (np.arange(816) < length)).astype(np.uint8)
    sent = uplink.Packet(length % 16, length % 2 == 1, payload, uplink.size_for(length))
    burst = np.pad(uplink.modulate_packet(sent, 7, mode, member), (100, 30))
    samples = np.outer([1, 0.5j], burst).astype(np.complex64) + 0.01 * noise(rng, 2, len(burst))
    members = np.array([member, member])
    slots = cut_slots(samples, np.array([98, 98]), mode, members)
    got, other = DETECTOR(slots, mode, members, [7, 8], [guess, guess])
    assert got[:2] == sent[:2] and other is None and len(burst) - 130 == LENGTHS[mode] - 24
    np.testing.assert_array_equal(uplink.payloads_of([got])[0], payload)
    assert 10 * np.log10(slots.sinr[0]) == pytest.approx(
        10 * np.log10(1.25 * 0.2**2 / 1e-4), abs=1.3
    )


@pytest.mark.parametrize("order", [4, 16, 64])
def test_approximate_llrs_are_near_the_exact_ones(order):
    qam, rng = Qam(order), np.random.default_rng(0)
    energy = np.full(500, 5.0 * order, np.float32)
    matched = (rng.uniform(-1, 1, (500, 2)) * energy[:, None]).astype(np.float32)
    exact, rough = qam.llr(matched, energy), qam.approximate_llr(matched, energy)
    assert abs(exact - rough)[abs(exact) < 8].max() < 0.1 and (exact * rough > -1e-3).all()


@given(st.lists(st.none() | st.floats(-15, 40), max_size=120))
def test_grants_fit_the_frame_and_turns_are_fair(sinrs):
    adaptation, present = Adaptation(), np.array([x is not None for x in sinrs], bool)
    for member in np.flatnonzero(present):
        adaptation.start(member, sinrs[member])
    schedules = [adaptation.schedule(present) for _ in range(20)]
    for schedule in schedules:
        assert schedule.lengths.sum() <= ROOM and len(schedule.contention_slots) >= 1
        assert ((schedule.modes == NO_MEMBER) == ~present).all()
    turns = np.sum([schedule.modes[present] < NO_TURN for schedule in schedules], axis=0)
    assert not present.any() or (np.ptp(turns) <= 1 and turns.min() >= 4)
