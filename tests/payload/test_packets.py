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
from xrpose.payload.packets import Packetizer, unpack
from xrpose.payload.quantizer import Quantizer
from xrpose.phy.framing import PACKET_BITS, PAYLOAD_BITS, Header, read_headers

seeds = st.integers(0, 2**32)


def random_frames(count, seed, spread=5.0):
    orientations = Rotation.random(17 * count, np.random.default_rng(seed)).as_matrix()
    return frame.join(orientations, np.random.default_rng(seed).normal(0, spread, (count, 51)))


def encode(frames, user=0, number=0, air_format=1):
    return Packetizer(air_format, 77)(frames, [user] * len(frames), number + np.arange(len(frames)))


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
    assert read_headers(packets) == [Header(1, user, each) for each in range(number, number + 20)]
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
    assert read_headers(bits) == [Header(1, 0, 0), None, Header(1, 0, 2)]


@given(st.binary(min_size=108, max_size=108), st.booleans())
def test_any_packet_with_a_good_crc_gives_rotations_or_is_another_version(body, ours):
    body = bytes([body[0] & 31 | (1 if ours else 5) << 5]) + body[1:]
    bits = np.unpackbits(np.frombuffer(body + zlib.crc32(body).to_bytes(4, "little"), np.uint8))
    found = fixed_length.decode(bits[None])
    assert read_headers(bits[None])[0].version == (1 if ours else 5)
    np.testing.assert_array_equal(frame.mark_absent(found), found)


@pytest.mark.parametrize(("air_format", "most"), [(1, 31), (2, 255)])
def test_a_user_that_a_packet_cannot_hold_is_refused(air_format, most):
    with pytest.raises(InputError, match=f"user must be from 0 to {most}, not {most + 2}"):
        encode(random_frames(1, 0), most + 2, air_format=air_format)


@given(seeds, st.integers(0, 255), st.integers(0, 2**24), st.sets(st.integers(0, 16)))
def test_format_2_carries_any_frame_with_its_header(seed, user, number, absent):
    frames = random_frames(3, seed)
    frames[:, np.isin(frame.SENSOR_OF_VALUE, list(absent))] = np.nan
    packets = encode(frames, user, number, air_format=2)
    for row, (header, arrival) in enumerate(
        zip(read_headers(packets), unpack(packets), strict=True)
    ):
        assert header[:4] == (2, user, (number + row) % 2**23, 77)
        assert (arrival.user, arrival.number, arrival.stream) == header[1:4]
        assert not packets[row, header.size :].any() and header.size <= 176 + 96 * (
            17 - len(absent)
        )
        np.testing.assert_allclose(arrival.imu[:153], frames[row, :153], atol=0.03)


def test_a_packet_restates_its_own_users_last_frame_if_that_came_just_before():
    frames = load_motion("jumping-jacks").imus(0, 200)[[20, 140, 21, 141, 23, 142]]
    packetizer = Packetizer()
    packets = [
        packetizer(frames[:3], [0, 1, 0], [5, 5, 6]),
        packetizer(frames[3:], [1, 0, 1], [6, 8, 7]),
    ]
    previous = [arrival.previous for arrival in unpack(np.vstack(packets))]
    assert [each is not None for each in previous] == [False, False, True, True, False, True]
    angles, _ = errors(frames[[0, 1, 3]], np.array([previous[row] for row in (2, 3, 5)]))
    assert angles.mean() < 0.36


def test_the_stream_number_changes_at_each_start():
    assert len({Packetizer().stream for _ in range(20)}) > 15
    packets = Packetizer(stream=1023)(random_frames(6, 0), [0, 1] * 3, [0, 0, 1, 1, 0, 0])
    assert [header.stream for header in read_headers(packets)] == [1023] * 4 + [1] * 2


@given(st.integers(0, 47), st.integers(0, 2**32))
def test_a_format_2_header_with_any_bit_changed_is_dropped(bit, seed):
    packets = encode(random_frames(1, seed), air_format=2)
    packets[0, bit] ^= 1
    assert unpack(packets) == [None]


@given(st.binary(min_size=108, max_size=108))
def test_any_format_2_header_and_payload_with_a_good_crc_gives_rotations(body):
    body = (bytes([body[0] & 31 | 2 << 5]) + body[1:])[: 18 + 6 * (body[0] >> 1 & 15)]
    octets = (body + zlib.crc32(body).to_bytes(4, "little")).ljust(112, b"\xff")
    [arrival] = unpack(np.unpackbits(np.frombuffer(octets, np.uint8))[None])
    if arrival is None:  # Stream 0 marks a request to a cell.
        assert body[4] % 4 == body[5] == 0
        return
    found = np.array([each for each in (arrival.imu, arrival.previous) if each is not None])
    np.testing.assert_array_equal(frame.mark_absent(found), found)
