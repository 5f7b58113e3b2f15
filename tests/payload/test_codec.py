import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from tests.payload import reference_transmitter as page
from xrpose import InputError
from xrpose.body import skeleton
from xrpose.imu import frame
from xrpose.imu.pose_decoder import PoseDecoder
from xrpose.inputs.motion import read_motion
from xrpose.payload import codec, fixed_length

seeds = st.integers(0, 2**32)
subsets = st.one_of(st.just([True] * 17), st.lists(st.booleans(), min_size=17, max_size=17))
SIX = [name.endswith(("pelvis", "head", "forearm", "shin")) for name in frame.SENSORS]
# The page's bounds, in degrees and m/s².
FRAME_BOUNDS, RESTATEMENT_BOUNDS = (0.552, 4.001), (2.21, 16.001)


@pytest.fixture(scope="module")
def demo():
    return read_motion("demo").imus()


def random_frames(count, seed, spread):
    rng = np.random.default_rng(seed)
    orientations = Rotation.random(17 * count, rng).as_matrix()
    return frame.join(orientations, rng.normal(0, spread, (count, 51)))


def shaken(frames, seed, degrees, spread):
    rng, (orientations, accelerations) = np.random.default_rng(seed), frame.split(frames)
    turns = skeleton.to_matrices(rng.normal(0, np.radians(degrees), accelerations.shape))
    return frame.join(orientations @ turns, rng.normal(accelerations, spread))


def only(frames, present):
    return np.where(np.asarray(present)[..., frame.SENSOR_OF_VALUE], frames, np.float32(np.nan))


def encode(frames, previous=None):
    restate = previous is not None
    return codec.encode(frames, previous if restate else frames, np.full(len(frames), restate))


def alone(frames):
    return codec.decode(encode(frames).bits)[0]


def errors(sent, received):
    """Of the sensors that are present, which must be the same ones."""
    present = frame.present(sent)
    assert (frame.present(received) == present).all()
    (a, felt), (b, found) = frame.split(sent.clip(-160, 160)), frame.split(received)
    chords = np.linalg.norm(a[present] - b[present], axis=(1, 2))
    return np.degrees(2 * np.arcsin(chords / 8**0.5)), abs(found - felt)[present]


def assert_within(sent, received, bounds):
    for found, bound in zip(errors(sent, received), bounds, strict=True):
        assert found.max(initial=0) <= bound


def assert_proper(frames):
    present = frame.present(frames)
    assert (np.isnan(frames) == ~present[:, frame.SENSOR_OF_VALUE]).all()
    orientations, accelerations = (each[present] for each in frame.split(frames))
    assert np.allclose(orientations @ orientations.swapaxes(1, 2), np.eye(3), atol=1e-5)
    assert (np.linalg.det(orientations) > 0).all() and (abs(accelerations) <= 160).all()


def text_of(payloads, row):
    return "".join(map(str, payloads.bits[row, : payloads.length[row]]))


def bits_of(text):
    return np.array([[int(bit) for bit in text.ljust(816, "0")]], np.uint8)


def test_a_transmitter_written_from_the_page_sends_the_same_bits(demo):
    rng, styles, identical = np.random.default_rng(0), set(), []
    cases = itertools.product((0, 1, 8, 90), (0, 2, 15, 200), (1, 0.9, 0.4))
    for seed, (degrees, spread, share) in enumerate(cases):
        start = rng.integers(len(demo) - 1)
        pair = shaken(demo[start : start + 2], seed, degrees, spread)
        previous, now = only(pair, rng.random((1 + seed % 2, 17)) < share)[:, None]

        text, *expected = page.transmit(now[0], previous[0])
        *decoded, has_previous = codec.decode(bits_of(text))
        np.testing.assert_allclose(np.vstack(decoded), expected, atol=2e-5)
        payloads = encode(now, previous)
        identical.append(text == text_of(payloads, 0))
        if share == 1:
            starts = [4, payloads.frame_length[0] + 6][: 1 + has_previous[0]]
            styles |= {text[at : at + 3].split("0")[0] for at in starts}

        reference = alone(previous)
        text, expected, _ = page.transmit(now[0], reference=reference[0])
        np.testing.assert_allclose(
            codec.decode_against(bits_of(text), reference)[0], expected, atol=2e-5
        )
        identical.append(text == text_of(codec.encode_against(now, reference), 0))
    # A value that lies halfway between two steps may round either way.
    assert np.mean(identical) > 0.95 and {"", "1"} <= styles


@pytest.mark.parametrize("style", page.STYLES)
@pytest.mark.parametrize("level", [0, 4, 7])
def test_every_style_decodes_as_the_page_says(demo, style, level):
    sensors = page.sensors_of(only(demo[100], np.arange(17) > 2))
    reference = alone(only(demo[98:99], np.arange(17) % 3 > 0))
    sensors = dict(list(sensors.items())[:9])  # So that the plain style fits at any level.
    text, expected = page.code_frame(sensors, page.sensors_of(reference[0]), style, level)
    decoded = codec.decode_against(bits_of(text), reference)[0]
    np.testing.assert_allclose(decoded, page.values_of(expected), atol=2e-5)


@pytest.mark.parametrize(
    "source", [("mocap/samples/13_29.bvh",), ("imu/awinda17", "npose@1:5")], ids=["cmu", "suit"]
)
@pytest.mark.parametrize("present", [[True] * 17, SIX], ids=["17", "6"])
def test_real_motion_takes_few_bits_and_gives_no_worse_a_pose(data, source, present):
    frames = only(read_motion(data / source[0], *source[1:]).imus(), present)
    received, zeros = alone(frames), [0] * len(frames)
    assert encode(frames).length.mean() < 520
    assert codec.encode_against(frames[1:], received[:-1]).length.mean() < 300
    assert errors(frames, received)[0].mean() < 0.33

    def pose_errors(coded):
        poses, uncoded = PoseDecoder()(coded), PoseDecoder()(frames)
        offsets = (poses - uncoded)[:, 72:]
        moves = np.linalg.norm(offsets[60:] - offsets[:-60], axis=1)
        return np.array([skeleton.angle_errors(poses, uncoded).mean(), moves.mean()])

    format_1 = fixed_length.decode(fixed_length.encode(frames, zeros, zeros)[0])
    assert (pose_errors(received) <= pose_errors(format_1)).all()


def test_a_restatement_with_room_is_as_accurate_as_the_frame(demo):
    frames, previous, has_previous = codec.decode((payloads := encode(demo[1:], demo[:-1])).bits)
    roomy = payloads.frame_length + 2 + codec.encode_against(demo[:-1], frames).length <= 816
    assert has_previous.all() and roomy.mean() > 0.8
    for sent, received in ((demo[1:], frames), (demo[:-1][roomy], previous[roomy])):
        assert_within(sent, received, (0.552, 1.001))
        assert errors(sent, received)[0].mean() < 0.33


@given(seeds, st.sampled_from([0, 3, 30, 1e4]), st.sampled_from([0, 3, 90]), subsets, subsets)
def test_any_two_frames_fit_within_the_bounds(seed, spread, degrees, present, present_before):
    whole = random_frames(40, seed, spread)
    frames, previous = only(whole, present), only(shaken(whole, seed, degrees, 1), present_before)
    payloads = encode(frames, previous)
    assert (payloads.frame_length <= payloads.length).all() and payloads.length.max() <= 816
    assert not (payloads.bits * (np.arange(816) >= payloads.length[:, None])).any()
    assert payloads.clipped == (abs(np.nan_to_num(frames)) > 160).sum()

    received, restated, has_previous = codec.decode(payloads.bits)
    assert (has_previous == (payloads.length > payloads.frame_length)).all()
    assert_within(frames, received, FRAME_BOUNDS)
    assert_within(only(previous, has_previous[:, None].repeat(17, 1)), restated, RESTATEMENT_BOUNDS)

    reference = alone(previous)
    bits = codec.encode_against(frames, reference).bits
    assert_within(frames, codec.decode_against(bits, reference), FRAME_BOUNDS)


def test_the_worst_frame_fits_whichever_sensor_it_or_its_reference_lacks():
    frames = random_frames(17, 0, 1e4)
    lacking = only(frames, ~np.eye(17, dtype=bool))
    for sent, reference in itertools.product((frames, lacking), (frames[::-1], lacking[::-1])):
        payloads = codec.encode_against(sent, reference)
        assert payloads.length.max() <= 813
        assert_within(sent, codec.decode_against(payloads.bits, reference), FRAME_BOUNDS)


def test_half_turns_keep_their_accuracy():
    turns = Rotation.create_group("O").as_matrix()[np.random.default_rng(0).integers(24, size=3400)]
    frames = frame.join(turns, np.random.default_rng(0).choice([-160, 0, 160], (200, 51)))
    assert_within(frames, alone(frames), FRAME_BOUNDS)


def test_the_frame_does_not_depend_on_its_restatement(demo):
    frames = shaken(demo[:200], 0, 3, 3)
    payloads = encode(frames, frames[::-1])
    cut = payloads.bits * (np.arange(816) < payloads.frame_length[:, None])
    assert (cut == encode(frames).bits).all() and not codec.decode(cut)[2].any()
    assert (codec.decode(cut)[0] == codec.decode(payloads.bits)[0]).all()


def test_absent_sensors_cost_nothing(demo):
    lengths = [encode(only(demo, np.arange(17) < count)).length.mean() for count in range(17)]
    assert lengths[0] == 2 + 3 + 1 + 2  # Three fields, and an empty run.
    assert lengths[3] < lengths[6] < lengths[12] < lengths[16]


@pytest.mark.parametrize("size", [1, 40, 64])
def test_an_extension_is_skipped(demo, size):
    payloads = encode(demo[101:102], demo[100:101])
    text, end = text_of(payloads, 0), payloads.frame_length[0]
    extended = text[:end] + f"1{size - 1:06b}" + "1" * size + text[end + 1 :]
    np.testing.assert_equal(codec.decode(bits_of(extended)), codec.decode(payloads.bits))


def test_the_worst_frame_leaves_room_for_the_longest_extension():
    sensors = page.sensors_of(random_frames(1, 0, 1e4)[0])
    assert len(page.code_frame(sensors, {}, "plain", 7)[0]) + 1 + 6 + 64 <= 816


def test_errors_do_not_accumulate_along_a_chain(demo):
    # In a random order, since large changes would amplify an error fastest.
    frames = demo[(rng := np.random.default_rng(0)).integers(len(demo), size=3000)]
    sender = receiver = alone(frames[:1])
    received = []
    for now in frames[:, None]:
        bits = codec.encode_against(now, sender).bits
        sender, receiver = codec.decode_against(bits, sender), codec.decode_against(bits, receiver)
        # The receiver's arithmetic differs from the sender's in the last place.
        receiver = np.nextafter(receiver, rng.choice(np.float32([-200, 200]), receiver.shape))
        received.append(receiver)
    assert_within(frames, np.vstack(received), FRAME_BOUNDS)
    assert abs(receiver - sender).max() < 1e-3


@given(arrays(np.float32, (3, 204), elements=st.floats(width=32)), seeds, st.floats(0, 1))
def test_any_floats_encode(floats, seed, share):
    chosen = np.random.default_rng(seed).random((3, 204)) < share**4
    frames = np.where(chosen, floats, random_frames(3, seed, 5))
    *decoded, _ = codec.decode(encode(frames, frames[::-1]).bits)
    against = codec.decode_against(codec.encode_against(frames, frames[::-1]).bits, frames[::-1])
    assert_proper(np.vstack([*decoded, against]))
    touched = ~frame.present(np.where(chosen, np.nan, frames))
    assert (frame.present(decoded[0]) | touched).all()
    assert not (frame.present(decoded[0]) & ~frame.present(frames)).any()


def test_a_sensor_without_a_rotation_is_absent_as_in_format_1():
    frames = random_frames(1, 0, 5)
    frames[0, :9], frames[0, 9:18], frames[0, 20], frames[0, 170] = (
        0,
        -frames[0, 9:18],
        np.nan,
        np.inf,
    )
    format_1 = fixed_length.decode(fixed_length.encode(frames, [0], [0])[0])
    assert (frame.present(alone(frames)) == frame.present(format_1)).all()
    assert frame.present(format_1).sum() == 13


@given(seeds, st.sampled_from([0, 0.001, 0.02, 0.5, 0.98, 1]), st.booleans())
def test_any_bits_decode_to_rotations_or_absent_sensors(demo, seed, share, damaged):
    bits = (np.random.default_rng(seed).random((100, 816)) < share).astype(np.uint8)
    if damaged:
        bits ^= encode(demo[1:101], demo[:100]).bits
    frames, previous, has_previous = codec.decode(bits)
    assert_proper(np.vstack([frames, previous, codec.decode_against(bits, previous)]))
    assert np.isnan(previous[~has_previous]).all()


def test_no_frames_give_no_payloads(demo):
    assert codec.decode(encode(demo[:0]).bits)[0].shape == (0, 204)


def test_arrays_of_the_wrong_shape_are_refused(demo):
    bits = encode(demo[:2]).bits
    for call in (
        lambda: codec.encode(demo[:2], demo[:3], np.ones(2, bool)),
        lambda: codec.encode(demo[:2], demo[:2], np.ones(3, bool)),
        lambda: codec.encode(demo[0], demo[0], np.ones(1, bool)),
        lambda: codec.encode_against(demo[:2], demo[:1]),
        lambda: codec.decode(bits[:, :808]),
        lambda: codec.decode_against(bits, demo[:1]),
    ):
        with pytest.raises(InputError, match="must have the shape"):
            call()
