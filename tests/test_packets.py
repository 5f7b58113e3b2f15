import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from xrpose.air import packet
from xrpose.air.rate_matching import CODED_BITS, RateMatcher
from xrpose.air.timeline import LONGEST_GAP, Timeline
from xrpose.imu import frame
from xrpose.imu.quantizer import Quantizer
from xrpose.inputs.motion import load_motion

seeds = st.integers(0, 2**32)


def random_frames(count, seed, spread=5.0):
    orientations = Rotation.random(17 * count, np.random.default_rng(seed)).as_matrix()
    return frame.join(orientations, np.random.default_rng(seed).normal(0, spread, (count, 51)))


def encode(frames, user=0, number=0):
    return packet.encode(frames, np.full(len(frames), user), number + np.arange(len(frames)))[0]


def errors(sent, received):
    (a, felt), (b, found) = frame.split(sent), frame.split(received)
    turns = Rotation.from_matrix((a.swapaxes(2, 3) @ b).reshape(-1, 3, 3))
    return np.degrees(turns.magnitude()), found - felt


def test_real_motion_beats_the_papers_8_bits_in_half_the_room(data):
    frames, paper = load_motion(data / "mocap/samples/13_29.bvh").imus(), Quantizer(8, 2784)
    angles, accelerations = errors(frames, packet.decode(encode(frames)).frames)
    assert paper.payload_bits == 2 * packet.PAYLOAD_BITS and angles.mean() < 0.35
    assert accelerations.std() < frame.split(paper.decode(paper.encode(frames)) - frames)[1].std()


@given(seeds, st.sampled_from([0, 0.1, 3, 30, 1e4]), st.integers(0, 23), st.integers(0, 2**23 - 21))
def test_any_frame_comes_back_with_its_header(seed, spread, user, number):
    frames = random_frames(20, seed, spread)
    found = packet.decode(encode(frames, user, number))
    assert found.users == [user] * 20 and found.numbers == list(range(number, number + 20))
    angles, accelerations = errors(frames.clip(-160, 160), found.frames)
    assert angles.mean() < 0.36 and angles.max() < 1.2
    assert abs(accelerations).max() <= min(0.02 + spread / 10, 2.9)


@given(st.sets(st.integers(0, 203)))
def test_absent_sensors_stay_absent(holes):
    frames = random_frames(1, 0)
    frames[0, list(holes)] = np.nan
    assert (frame.present(packet.decode(encode(frames)).frames) == frame.present(frames)).all()


@given(st.sets(st.integers(0, packet.PACKET_BITS - 1), min_size=1))
def test_a_damaged_packet_is_dropped(flips):
    bits = encode(random_frames(3, 0))
    bits[1, list(flips)] ^= 1
    assert packet.decode(bits).rows == [0, 2]


@given(st.binary(min_size=108, max_size=108), st.booleans())
def test_any_packet_with_a_good_crc_gives_rotations_or_is_another_version(body, ours):
    body = bytes([body[0] & 31 | (1 if ours else 5) << 5]) + body[1:]
    bits = np.unpackbits(np.frombuffer(body + zlib.crc32(body).to_bytes(4, "little"), np.uint8))
    found = packet.decode(bits[None])
    assert (len(found.rows), found.other_versions) == (ours, not ours)
    np.testing.assert_array_equal(frame.mark_absent(found.frames), found.frames)


@given(st.sampled_from([2784, 3016, 9048]), seeds)
def test_rate_matching_undoes_itself(slot_bits, seed):
    words = np.random.default_rng(seed).integers(2, size=(2, CODED_BITS), dtype=np.uint8)
    matcher = RateMatcher(slot_bits)
    soft = matcher.combine((matcher.spread(words) - 0.5).astype(np.float32) * 1e6)
    assert ((soft > 128) == words).all() and abs(soft - 128.0).mean() == pytest.approx(40, abs=1)


def test_gaps_are_blended_or_held_and_restarts_are_not_filled():
    def turned(degrees):
        turn = Rotation.from_euler("y", degrees, degrees=True).as_matrix()
        return frame.join(np.tile(turn, (17, 1, 1)), np.zeros(51))[0]

    timeline = Timeline()
    assert len(timeline.before(3, 2**23 - 1, turned(0))) == 0
    np.testing.assert_allclose(timeline.before(3, 1, turned(20)), [turned(10)], atol=1e-6)
    assert timeline.before(3, 1, turned(20)) is None
    np.testing.assert_array_equal(timeline.before(3, 102, turned(90)), [turned(20)] * 100)
    for restart in (0, LONGEST_GAP + 2):
        assert len(timeline.before(3, restart, turned(0))) == 0
    assert timeline.lost == 101
