import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from xrpose import InputError
from xrpose.imu import frame
from xrpose.inputs.motion import load_motion
from xrpose.payload import fixed_length
from xrpose.payload.quantizer import Quantizer
from xrpose.phy.framing import PACKET_BITS, PAYLOAD_BITS, read_headers

seeds = st.integers(0, 2**32)


def random_frames(count, seed, spread=5.0):
    orientations = Rotation.random(17 * count, np.random.default_rng(seed)).as_matrix()
    return frame.join(orientations, np.random.default_rng(seed).normal(0, spread, (count, 51)))


def encode(frames, user=0, number=0):
    return fixed_length.encode(frames, np.full(len(frames), user), number + np.arange(len(frames)))[
        0
    ]


def errors(sent, received):
    (a, felt), (b, found) = frame.split(sent), frame.split(received)
    turns = Rotation.from_matrix((a.swapaxes(2, 3) @ b).reshape(-1, 3, 3))
    return np.degrees(turns.magnitude()), found - felt


def test_real_motion_beats_the_papers_8_bits_in_half_the_room(data):
    frames, paper = load_motion(data / "mocap/samples/13_29.bvh").imus(), Quantizer(8, 2784)
    angles, accelerations = errors(frames, fixed_length.decode(encode(frames)))
    assert paper.payload_bits == 2 * PAYLOAD_BITS and angles.mean() < 0.35
    assert accelerations.std() < frame.split(paper.decode(paper.encode(frames)) - frames)[1].std()


@given(seeds, st.sampled_from([0, 0.1, 3, 30, 1e4]), st.integers(0, 23), st.integers(0, 2**23 - 21))
def test_any_frame_comes_back_with_its_header(seed, spread, user, number):
    frames = random_frames(20, seed, spread)
    packets = encode(frames, user, number)
    assert read_headers(packets) == [(1, user, each) for each in range(number, number + 20)]
    angles, accelerations = errors(frames.clip(-160, 160), fixed_length.decode(packets))
    assert angles.mean() < 0.36 and angles.max() < 1.2
    assert abs(accelerations).max() <= min(0.02 + spread / 10, 2.9)


@given(st.sets(st.integers(0, 203)))
def test_absent_sensors_stay_absent(holes):
    frames = random_frames(1, 0)
    frames[0, list(holes)] = np.nan
    assert (frame.present(fixed_length.decode(encode(frames))) == frame.present(frames)).all()


@given(st.sets(st.integers(0, PACKET_BITS - 1), min_size=1))
def test_a_damaged_packet_is_dropped(flips):
    bits = encode(random_frames(3, 0))
    bits[1, list(flips)] ^= 1
    assert read_headers(bits) == [(1, 0, 0), None, (1, 0, 2)]


@given(st.binary(min_size=108, max_size=108), st.booleans())
def test_any_packet_with_a_good_crc_gives_rotations_or_is_another_version(body, ours):
    body = bytes([body[0] & 31 | (1 if ours else 5) << 5]) + body[1:]
    bits = np.unpackbits(np.frombuffer(body + zlib.crc32(body).to_bytes(4, "little"), np.uint8))
    found = fixed_length.decode(bits[None])
    assert read_headers(bits[None])[0].version == (1 if ours else 5)
    np.testing.assert_array_equal(frame.mark_absent(found), found)


def test_a_user_that_a_packet_cannot_hold_is_refused():
    with pytest.raises(InputError, match="user must be from 0 to 31, not 33"):
        encode(random_frames(1, 0), user=33)
