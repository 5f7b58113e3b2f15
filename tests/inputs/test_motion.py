import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymotion.io.bvh import BVH
from pymotion.ops.skeleton import fk
from scipy.spatial.transform import Rotation

from xrpose import InputError
from xrpose.body import mannequin, skeleton
from xrpose.body.generated import ROUTINES, generate
from xrpose.body.render import BACKGROUND, render
from xrpose.body.resample import resample
from xrpose.body.skeleton import JOINT, JOINTS
from xrpose.body.track import Track
from xrpose.inputs.motion import load_poses
from xrpose.outputs.amass import write_amass
from xrpose.outputs.bvh import write_bvh

CMU_LIMBS = [
    ("UpLeg", "Leg", "hip", "knee"),
    ("Leg", "Foot", "knee", "ankle"),
    ("Arm", "ForeArm", "shoulder", "elbow"),
    ("ForeArm", "Hand", "elbow", "wrist"),
]


def positions(poses):
    return skeleton.joint_positions(skeleton.global_rotations(poses)) + poses[:, None, 72:]


def positions_by_pymotion(path):
    bvh = BVH()
    bvh.load(str(path))
    rotations, places, parents, offsets, *_ = bvh.get_data()
    joints = fk(rotations, places[:, 0], offsets, parents)[0].swapaxes(0, 1)
    return dict(zip(bvh.data["names"], joints, strict=True))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A few poses, and their BVH file."""
    poses, path = generate()[400:420], tmp_path_factory.mktemp("clip") / "clip.bvh"
    write_bvh(Track([poses]), path)
    return poses, path


@pytest.mark.parametrize("name", ["13_29.bvh", "49_02.bvh"])
def test_retargeting_keeps_the_files_limb_directions(data, name):
    path = data / "mocap" / "samples" / name
    ours, theirs = positions(load_poses(path)[:]), positions_by_pymotion(path)
    for side in ("Left", "Right"):
        for near, far, *joints in CMU_LIMBS:
            expected = (theirs[side + far] - theirs[side + near])[1::2]
            start, end = (ours[:, JOINT[f"{side.lower()}_{joint}"]] for joint in joints)
            a, b = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (end - start, expected))
            assert np.degrees(np.linalg.norm(a - b, axis=1)).max() < 0.05


def test_a_written_bvh_reads_back_here_and_in_pymotion(clip):
    poses, path = clip
    np.testing.assert_allclose(load_poses(path)[:], poses, atol=1e-4)
    theirs = positions_by_pymotion(path)
    in_metres = np.stack([theirs[name] for name in JOINTS], axis=1) / 100
    np.testing.assert_allclose(in_metres, positions(poses), atol=1e-4)


def test_amass_output_has_z_up(clip, tmp_path):
    poses, _ = clip
    write_amass(Track([poses]), tmp_path / "poses.npz")
    saved = np.load(tmp_path / "poses.npz")
    expected = Rotation.from_euler("x", 90, degrees=True).apply(positions(poses).reshape(-1, 3))
    found = positions(np.hstack([saved["poses"], saved["trans"]])).reshape(-1, 3)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert saved["mocap_framerate"] == 60


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text.replace("\n", " \n\n"),
        lambda text: "Take 3, second try\n" + text.upper(),
        lambda text: re.sub(r"\s*\{", "{", text).replace(" ", "\t").rstrip(),
    ],
)
def test_a_file_saved_another_way_gives_the_same_poses(clip, tmp_path, resave):
    (tmp_path / "other.bvh").write_bytes(resave(clip[1].read_text()).encode())
    np.testing.assert_array_equal(load_poses(tmp_path / "other.bvh")[:], load_poses(clip[1])[:])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("HIERARCHY", "", "not a BVH file"),
        ("Frames: 20", "Frames: 21", "holds 20 of its 21 frames"),
        ("Frames: 20", "Frames: 9000000", "limit of 24 hours"),
        ("Time: 0.01666667", "Time: 0", "Frame Time"),
        (" 0.0000", " nan", r"line \d+ is not 75 finite numbers"),
        ("Zrotation", "Wrotation", "CHANNELS"),
    ],
)
def test_a_damaged_file_is_refused_by_cause(clip, tmp_path, old, new, message):
    (tmp_path / "bad.bvh").write_text(clip[1].read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_poses(tmp_path / "bad.bvh")


@given(st.floats(0, 0.99), st.text("{}\n -.e0x", max_size=3), st.integers(0, 10**5))
def test_any_damage_gives_finite_poses_or_one_line(clip, where, inserted, removed):
    text, path = clip[1].read_text(), clip[1].with_name("damaged.bvh")
    at = int(where**2 * len(text))
    path.write_text(text[:at] + inserted + text[at + removed :])
    try:
        assert np.isfinite(load_poses(path)[:]).all()
    except InputError as error:
        assert "\n" not in str(error)


@given(st.sampled_from([24, 30, 59.94, 60, 100, 120.0005, 240]), st.integers(1, 50))
def test_resampling_follows_a_steady_turn_through_180_degrees(rate, chunk):
    def turning(time):
        poses = np.zeros((len(time), 75), np.float32)
        poses[:, :3] = Rotation.from_rotvec(np.outer(5 * time, [0, 1, 0])).as_rotvec()
        poses[:, 72] = time
        return poses

    poses = turning(np.arange(int(rate) + 1) / rate)
    chunks = (poses[at : at + chunk] for at in range(0, len(poses), chunk))
    found = np.vstack(list(resample(chunks, rate)))
    expected = turning(np.arange(len(found)) / 60)
    assert len(found) in (60, 61)
    assert skeleton.angle_errors(found, expected).max() < 0.01
    np.testing.assert_allclose(found[:, 72], expected[:, 72], atol=1e-4)


def test_angle_error_is_the_geodesic_one():
    turned = np.zeros((1, 75))
    turned[0, :3] = np.radians(100) * np.array([0.6, 0, 0.8])
    np.testing.assert_allclose(skeleton.angle_errors(turned, 0 * turned), 100)


@pytest.mark.parametrize("routine", ROUTINES)
def test_generated_motion_is_smooth_and_stays_on_the_floor(routine):
    poses = generate(routine)
    assert skeleton.angle_errors(np.roll(poses, 1, axis=0), poses).max() < 12
    soles = (mannequin.capsule_ends(poses)[..., 1] - mannequin.RADII).min(axis=(1, 2))
    assert (soles + poses[:, 73]).min() > -0.03 and (soles + poses[:, 73]).max() < 0.1


def test_the_walker_travels_at_a_walking_pace():
    poses = generate("walking")
    assert 0.8 < np.linalg.norm(np.diff(poses[:, [72, 74]], axis=0), axis=1).mean() * 60 < 1.6


def test_the_mannequin_is_as_tall_as_its_arms_are_wide():
    image = render(np.zeros(75), height=240, yaw_deg=0)
    body = (abs(image.astype(int) - BACKGROUND) > 60).any(axis=2)
    assert 165 < body.any(axis=1).sum() < 185 and 165 < body.any(axis=0).sum() < 185
