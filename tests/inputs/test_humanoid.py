"""BVH skeletons of many conventions, written here with SciPy's rotations, are read with no map."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from xrpose.body import skeleton
from xrpose.body.skeleton import JOINT, JOINTS, OFFSETS, PARENTS
from xrpose.errors import InputError
from xrpose.inputs.motion import load_poses
from xrpose.inputs.rest_pose import LIMBS

FRAMES = 12
TOES = ("left_foot", "right_foot")


def stepping():
    """Poses of a person who steps, swings the arms and turns."""
    poses, wave = np.zeros((FRAMES, 25, 3)), np.sin(np.linspace(0, 2 * np.pi, FRAMES))
    poses[:, 0, 1], poses[:, 24, 1], poses[:, 24, 2] = 0.7 + wave, 0.95, np.arange(FRAMES) / 50
    poses[:, JOINT["spine2"], 1] = poses[:, JOINT["head"], 0] = 0.2 * wave
    for side, sign in skeleton.SIDES:
        poses[:, JOINT[f"{side}_hip"], 0] = -0.3 + 0.4 * sign * wave
        poses[:, JOINT[f"{side}_knee"], 0] = 0.6 - 0.4 * sign * wave
        poses[:, JOINT[f"{side}_shoulder"], 2] = -sign * (0.9 + 0.3 * wave)
        poses[:, JOINT[f"{side}_elbow"], 1] = -sign * (0.8 + 0.4 * wave)
        poses[:, JOINT[f"{side}_wrist"], 2] = 0.3 * wave
    return poses.reshape(FRAMES, 75)


class Rig:
    """Each joint's parent, and its rotations and positions in the world."""

    def __init__(self, poses):
        self.joints = {"dummy": (None, Rotation.identity(FRAMES), np.zeros((FRAMES, 3)))}
        for index, (name, parent) in enumerate(zip(JOINTS, PARENTS, strict=True)):
            turn = Rotation.from_rotvec(poses[:, 3 * index : 3 * index + 3])
            offset = OFFSETS[index] if index else poses[:, 72:]
            self.add(name, JOINTS[parent] if index else "dummy", offset, turn)
        self.truth = np.stack([self.joints[name][2] for name in JOINTS], axis=1)

    def add(self, name, parent, offset, turn=None):
        _, turns, places = self.joints[parent]
        self.joints[name] = parent, turns * turn if turn else turns, places + turns.apply(offset)

    def hang(self, name, parent):
        self.joints[name] = parent, *self.joints[name][1:]

    def children(self, name):
        return [child for child, (parent, *_) in self.joints.items() if parent == name]

    def remove(self, *names):
        for name in names:
            for child in self.children(name):
                self.hang(child, self.joints[name][0])
            del self.joints[name]

    def add_twist_joints(self):
        for near, far in LIMBS.items():
            self.add(f"{JOINTS[near]}_twist", JOINTS[near], OFFSETS[far] / 2)
            self.hang(JOINTS[far], f"{JOINTS[near]}_twist")

    def add_extras(self):
        chains = [("tail", "pelvis", (0, -0.1, -0.2)), ("sword", "right_hand", (0, 0, 0.3))]
        for side, sign in skeleton.SIDES:
            chains.append((f"{side}_braid", "head", (0.05 * sign, -0.3, -0.05)))
            chains += [(f"{side}_{x}", f"{side}_wrist", (0.04 * sign, 0, x / 99)) for x in range(4)]
        for name, parent, offset in chains:
            for link in range(3):
                self.add(f"{name}_{link}", f"{name}_{link - 1}" if link else parent, offset)

    def write(self, path, rename=None, z_up=False, unit=100, reverse=False, axes=None):
        """`axes` gives a joint's own axes, and so the rest pose. Names are numbers by default."""
        world = Rotation.from_euler("x", 90 * z_up, degrees=True)
        lines, columns = ["HIERARCHY"], []

        def visit(name, parent_turns, parent_places):
            _, turns, places = self.joints[name]
            turns = world * turns * (axes(name) if axes else world.inv())
            places = world.apply(places) * unit
            offsets = parent_turns.inv().apply(places - parent_places)
            title = rename(name) if rename else f"bone {len(lines)}"
            lines.append(f"{'JOINT' if columns else 'ROOT'} {title} {{")
            lines.append("OFFSET {:.7f} {:.7f} {:.7f}".format(*offsets[0]))
            lines.append("CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation")
            columns.extend([offsets, (parent_turns.inv() * turns).as_euler("ZXY", degrees=True)])
            for child in self.children(name)[:: -1 if reverse else 1]:
                visit(child, turns, places)
            lines.append("}")

        visit("dummy", Rotation.identity(FRAMES), 0)
        lines += ["MOTION", f"Frames: {FRAMES}", f"Frame Time: {1 / 60}"]
        np.savetxt(path, np.hstack(columns), "%.7f", header="\n".join(lines), comments="")
        return path


def limb_error(poses, rig):
    """The largest angle in degrees between a limb and the rig's."""
    limbs = [
        places[:, list(LIMBS.values())] - places[:, list(LIMBS)]
        for places in (Rig(np.array(poses, float)).truth, rig.truth)
    ]
    ours, theirs = (x / np.linalg.norm(x, axis=2, keepdims=True) for x in limbs)
    return np.degrees(np.linalg.norm(ours - theirs, axis=2).max())


def any_axes(name):
    return Rotation.random(random_state=sum(name.encode()))


@settings(max_examples=25, phases=[Phase.generate], deadline=None, derandomize=True)
@given(
    missing=st.sets(
        st.sampled_from([TOES, ("neck",), ("spine1",), ("left_collar", "right_collar")])
    ),
    additions=st.sets(st.sampled_from(["add_twist_joints", "add_extras"])),
    style=st.fixed_dictionaries(
        {
            "rename": st.sampled_from([None, "Take 1 {} bone".format]),
            "z_up": st.booleans(),
            "unit": st.sampled_from([1, 39.37, 1000]),
            "reverse": st.booleans(),
            "axes": st.sampled_from([None, any_axes]),
        }
    ),
)
def test_any_convention_gives_the_same_body(tmp_path_factory, missing, additions, style):
    rig = Rig(truth := stepping())
    rig.remove(*(name for names in sorted(missing) for name in names))
    for addition in sorted(additions):
        getattr(rig, addition)()
    poses = load_poses(rig.write(tmp_path_factory.mktemp("rig") / "rig.bvh", **style))[:]
    assert limb_error(poses, rig) < 0.01
    np.testing.assert_allclose(poses[:, 72:], truth[:, 72:], atol=0.04)
    # Which of the spine's joints is missing cannot be known.
    errors = np.delete(skeleton.angle_errors(poses, truth), JOINT["spine1"], axis=1)
    assert errors.max() < (30 if style["axes"] else 0.01)


@pytest.mark.parametrize("droop", [45, 90])
def test_the_arms_may_slant_or_hang_at_rest(tmp_path, droop):
    def axes(name):
        arm = name.endswith(("shoulder", "elbow", "wrist", "hand"))
        return Rotation.from_euler("z", arm * (droop if "left" in name else -droop), degrees=True)

    poses = load_poses(Rig(stepping()).write(tmp_path / "rig.bvh", axes=axes))[:]
    assert skeleton.angle_errors(poses, stepping()).max() < 0.01


@pytest.mark.parametrize("axes", [None, any_axes])
def test_known_names_under_a_dummy_root_need_no_standing_rest_pose(tmp_path, axes):
    rig = Rig(stepping())
    poses = load_poses(rig.write(tmp_path / "rig.bvh", rename=str, axes=axes))[:]
    assert limb_error(poses, rig) < 3


def test_a_body_that_lies_on_the_floor_is_not_stood_up(tmp_path, capsys):
    lying = stepping()
    lying[:, :3], lying[:, 73], lying[:, 74] = (1.5, 0, 0), 0.4, 3
    rig = Rig(lying)
    assert limb_error(load_poses(rig.write(tmp_path / "rig.bvh"))[:], rig) < 0.01
    assert "+Y is taken" in capsys.readouterr().err


def test_names_on_the_wrong_side_are_overruled_aloud(tmp_path, capsys):
    rig = Rig(stepping())
    path = rig.write(tmp_path / "rig.bvh", lambda x: x.replace("left", "R").replace("right", "L"))
    assert limb_error(load_poses(path)[:], rig) < 0.01
    assert "named left are on the body's right" in capsys.readouterr().err


def test_without_toes_or_bent_knees_only_names_tell_left_from_right(tmp_path):
    poses = stepping()
    poses[:, 12:18] = 0
    rig = Rig(poses)
    rig.remove(*TOES)
    with pytest.raises(InputError, match="do not tell left from right, so give a --map"):
        load_poses(rig.write(tmp_path / "rig.bvh"))
    path = rig.write(tmp_path / "rig.bvh", lambda x: x.replace("left", "L").replace("right", "R"))
    assert limb_error(load_poses(path)[:], rig) < 0.01


def test_a_skeleton_without_arms_is_refused(tmp_path):
    rig = Rig(stepping())
    rig.remove(*JOINTS[16:])
    with pytest.raises(InputError, match="no two legs and two arms"):
        load_poses(rig.write(tmp_path / "rig.bvh"))
