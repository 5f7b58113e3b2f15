import csv
import itertools
import json
import math
import socket

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, xrpose
from hypothesis import given
from hypothesis import strategies as st
from pythonosc.osc_packet import OscPacket
from scipy.spatial.transform import Rotation

from xrpose.body import hands
from xrpose.body.generated import generate
from xrpose.body.skeleton import angle_errors
from xrpose.body.track import Track
from xrpose.imu.pose_decoder import PoseDecoder
from xrpose.imu.virtual import virtual_imus
from xrpose.outputs.bvh import write_bvh
from xrpose.outputs.vmc import VmcSender
from xrpose.sensing.alignment import Aligner
from xrpose.sensing.avatar import Avatar, State
from xrpose.sensing.beams.gestures import GESTURES, perform
from xrpose.sensing.beams.people import Person
from xrpose.sensing.beams.simulator import SweepSimulator
from xrpose.sensing.emg.simulated import simulated_arm

ARMS_UP = list(GESTURES).index("arms-up")


def results(folder):
    """The columns of states.csv, the arrays of poses.npz, and the report."""
    with open(folder / "out" / "states.csv") as file:
        header, *rows = csv.reader(file)
    report = json.loads((folder / "out" / "report.json").read_text())
    states = dict(zip(header, np.transpose(rows), strict=True))
    return states, np.load(folder / "out" / "poses.npz"), report


def write_arm(path, seconds):
    holds = [samples for samples, _ in itertools.islice(simulated_arm(5), 4)]
    np.savetxt(path, np.vstack(holds)[: round(seconds * 500)], delimiter=",")
    return "--right", path, "--grasp-model", "simulated", "--rate", 500


def write_sweeps(path, count):
    sweeps = SweepSimulator(Person.numbered(601))(perform("arms-up", np.arange(count // 2) / 60))
    np.save(path, sweeps[:count].reshape(-1, 20, 50, 56))
    return path


def drain(aligner):
    return [dict(aligner.take()) for _ in range(aligner.due())]


@given(st.lists(st.booleans(), max_size=60))
def test_frames_do_not_depend_on_which_stream_comes_first(turns):
    aligner, frames = Aligner(0.2, clock=lambda: 0), []
    waiting = {"fast": list(np.arange(60) / 60), "slow": list(0.3 + np.arange(14) / 20)}
    for name in waiting:
        aligner.open(name)
    for name in [("fast", "slow")[turn] for turn in turns] + ["slow"] * 15 + ["fast"] * 61:
        times, waiting[name] = waiting[name][:1], waiting[name][1:]
        aligner.add(name, times, times) if times else aligner.close(name)
        frames += drain(aligner)
    assert aligner.finished and [frame["fast"] for frame in frames] == list(np.arange(60) / 60)
    assert [at for at, frame in enumerate(frames) if "slow" in frame] == list(range(18, 60, 3))


def test_a_silent_stream_is_left_behind_and_taken_back_even_with_a_restarted_clock():
    now, frames = [0.0], []
    aligner = Aligner(0.2, lambda: now[0])
    aligner.open("suit"), aligner.open("other")
    for tick in range(300):
        now[0] = tick / 60
        aligner.add("other", now, [tick])
        if not 60 <= tick < 180:
            aligner.add("suit", [(tick - 120 * (tick > 60)) / 60], [tick])
        frames += [(tick, frame) for frame in drain(aligner)]
    late = [tick - frame["other"] for tick, frame in frames]
    assert len(frames) >= 299 and max(late) <= 13 and max(late[80:]) <= 1
    assert all(frame.get("suit", tick) >= tick - 1 for tick, frame in frames[182:])
    assert sum("suit" in frame for _, frame in frames[180:]) > 110


def test_a_live_stream_with_a_slow_clock_does_not_delay_the_others_without_end():
    now, delays = [0.0], []
    aligner = Aligner(0.2, lambda: now[0])
    aligner.open("slow"), aligner.open("other")
    for tick in range(600):
        now[0] = tick / 60
        aligner.add("other", now, [tick])
        aligner.add("slow", [tick * 0.9 / 60], [tick])
        delays += [tick - frame["other"] for frame in drain(aligner)]
    assert len(delays) == 600 and max(delays) <= 13 and max(delays[200:]) == 0


@pytest.mark.parametrize("batch", [1, 8])
def test_a_suit_that_starts_late_loses_nothing_before_or_after_the_others_end(batch):
    clock, poses = [0.0], []
    aligner = Aligner(0.2, lambda: clock[0])
    for name in ("suit", "other"):
        aligner.open(name)
    for tick in range(300):
        clock[0] = tick / 60
        if tick >= 120:
            aligner.add("suit", [(tick - 120) / 60], [tick])
        if tick == 200:
            aligner.close("other")
        elif tick < 200 and tick % batch == 0:
            aligner.add("other", clock, [tick])
        poses += [frame.get("suit") for frame in drain(aligner)]
    assert poses[140:190] == list(range(poses[140], poses[140] + 50))
    assert poses[-90:] == list(range(210, 300))


def test_without_sweeps_a_suit_that_stops_leaves_a_still_body_and_no_reading():
    avatar, worn, frames = Avatar(), generate("waving"), []
    for tick in range(240):
        if tick < 60 or tick >= 200:
            avatar.update("pose", worn[tick])
        frames.append(avatar.step())
    poses, words = np.array([x[0] for x in frames]), [x[2].in_words() for x in frames]
    assert np.ptp(poses[100:200], axis=0).max() < 1e-6 and (poses[200:] == worn[200:240]).all()
    assert [x["body"] for x in words] == ["suit"] * 62 + ["none"] * 138 + ["suit"] * 40
    assert {x[key] for x in words for key in ("gesture", "left", "right")} == {"none"}


def test_no_gesture_is_reported_before_the_first_window_or_for_an_unreadable_one():
    avatar, seen = Avatar(), []
    for item in [None, None, np.eye(8)[ARMS_UP], None, np.full(8, np.nan), None]:
        if item is not None:
            avatar.update("gesture", item)
        seen.append(avatar.step()[2].in_words()["gesture"])
    assert seen == ["none", "none", "arms-up", "arms-up", "none", "none"]


def test_the_block_follows_one_body_by_its_time_tags_and_flags_the_rest():
    # Streams 0 and 1 of one user take turns. Both start half a second in.
    poses, tags = np.repeat(np.tile([0.1, 0.2], 30), 75), []
    for at in range(60):
        values = {"stream": at % 2, "time": 0.5 + at // 2 / 60 + 1e-4, "lost": at == 20}
        tags += [
            gr.python_to_tag((at, pmt.intern(key), pmt.to_pmt(value), pmt.PMT_F))
            for key, value in values.items()
        ]
    graph, fusion = gr.top_block(), xrpose.avatar_fusion()
    sink, states = blocks.vector_sink_f(75), blocks.vector_sink_f(5)
    graph.connect(blocks.vector_source_f(poses, vlen=75, tags=tags), fusion, sink)
    graph.connect((fusion, 2), states)
    graph.run()
    lost = [pmt.to_bool(tag.value) for tag in sink.tags() if str(tag.key) == "lost"]
    assert len(lost) == 60 and np.flatnonzero(lost).tolist() == [*range(30), 40]
    np.testing.assert_allclose(sink.data()[30 * 75 :], 0.1)
    bodies = [State(*row).in_words()["body"] for row in np.reshape(states.data(), (-1, 5))]
    assert bodies == ["none" if flag else "suit" for flag in lost]


def test_the_body_follows_the_suit_while_it_sends_and_the_gesture_in_between():
    avatar, worn, frames = Avatar(), generate("waving"), []
    for tick in range(300):
        avatar.update("gesture", np.eye(8)[ARMS_UP])
        if not 60 <= tick < 240:
            avatar.update("pose", worn[tick])
        frames.append(avatar.step()[0])
    frames = np.array(frames)
    assert (frames[:60] == worn[:60]).all() and (frames[242:] == worn[242:300]).all()
    assert angle_errors(frames[120:240], perform("arms-up", np.arange(120, 240) / 60)).max() < 1
    assert angle_errors(frames[61:240], frames[60:239]).max() < 12  # It glides there.


def test_a_pinch_brings_thumb_and_finger_together_and_a_fist_closes_the_hand():
    def tips(grasp):
        ends = hands.capsule_ends(np.zeros(75), np.tile(hands.CURLS[grasp], 2))
        return ends[-40:].reshape(2, 5, 4, 2, 3)[:, :, -1, 1]

    rest, pinch, fist = map(tips, range(3))
    np.testing.assert_allclose(fist[0] * (-1, 1, 1), fist[1], atol=1e-9)
    assert math.dist(*pinch[0, :2]) < 0.02 < 0.06 < math.dist(*rest[0, :2])
    assert (rest - fist)[0, 1:, 0].min() > 0.07


def test_vmc_carries_fingers_that_curl_downwards_in_unity():
    with socket.socket(type=socket.SOCK_DGRAM) as avatar:
        avatar.bind(("127.0.0.1", 0))
        avatar.settimeout(10)
        VmcSender(f":{avatar.getsockname()[1]}").send(np.zeros(75), curls=np.ones(10))
        bones = {}
        while len(bones) < 22 + 30:
            messages = [timed.message for timed in OscPacket(avatar.recv(1500)).messages]
            bones |= {m.params[0]: m.params[1:] for m in messages if "Bone" in m.address}
    for side, outwards in (("Left", -1), ("Right", 1)):
        bone = np.array(bones[f"{side}IndexIntermediate"][:3])
        bent = Rotation.from_quat(bones[f"{side}IndexProximal"][3:]).apply(bone)
        assert bone[0] * outwards > 0.03 and bent[1] < -0.03


def test_the_block_hands_over_to_gestures_when_the_sensors_go_blind_or_the_suit_ends():
    frames = virtual_imus(generate("waving")[:240])
    frames[60:180] = np.nan
    graph, poses, states = gr.top_block(), blocks.vector_sink_f(75), blocks.vector_sink_f(5)
    suit = blocks.vector_source_f(frames.ravel(), vlen=204), xrpose.pose_decoder()
    beams = xrpose.ppbp_source("arms-up", seconds=6), xrpose.gesture_recognizer()
    fusion = xrpose.avatar_fusion(patience=math.inf)
    graph.connect(*suit, fusion, poses)
    graph.connect(*beams, (fusion, 1))
    graph.connect((fusion, 2), states)
    graph.run()
    suit_share, gesture = np.reshape(states.data(), (-1, 5)).T[:2]
    assert suit_share[[0, 59, 100, 179, 182, 239, 300]].tolist() == [1, 1, 0, 0, 1, 1, 0]
    assert len(gesture) == pytest.approx(360, abs=2) and np.mean(gesture[30:] == ARMS_UP) > 0.9
    expected = PoseDecoder()(frames[:60])
    np.testing.assert_allclose(np.reshape(poses.data(), (-1, 75))[:60], expected, atol=1e-4)


def test_the_block_ends_when_its_output_is_no_longer_wanted():
    graph, sink = gr.top_block(), blocks.vector_sink_f(75)
    chain = xrpose.emg_source(), xrpose.grasp_classifier(), (fusion := xrpose.avatar_fusion(), 3)
    graph.connect(*chain)
    graph.connect(fusion, blocks.head(300, 100), sink)
    graph.run()
    assert len(sink.data()) == 7500


def test_sense_follows_an_unseen_person_and_both_hands(command, tmp_path):
    assert command("sense", "--person", 600).returncode == 0
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert report["gesture_accuracy"] > 0.75 and report["frames"] == pytest.approx(1920, abs=3)
    assert "simulated" in (tmp_path / "out" / "report.html").read_text()
    with open(tmp_path / "out" / "states.csv") as file:
        rows = list(csv.DictReader(file))
    assert {row["gesture"] for row in rows} == {*GESTURES, "none"}
    assert (
        {row["left"] for row in rows} == {row["right"] for row in rows} == {*hands.GRASPS, "none"}
    )


def test_sense_with_semg_alone_acts_out_nothing(command, tmp_path):
    result = command("sense", *write_arm(tmp_path / "arm.csv", 4))
    states, arrays, report = results(tmp_path)
    assert result.returncode == 0 and "gesture" not in result.stdout
    assert report["gesture_accuracy"] is None and np.ptp(arrays["poses"][:, :66], 0).max() < 1e-6
    assert {*states["body"], *states["gesture"], *states["left"]} == {"none"}
    # The first window ends after 0.3 s.
    assert np.flatnonzero(states["right"] == "none").tolist() == list(range(18))
    assert np.flatnonzero(arrays["lost"]).tolist() == list(range(18))


@pytest.mark.parametrize(("sweeps", "seconds"), [(160, 3), (460, 1)])
def test_sense_neither_loops_nor_cuts_a_recording_to_another(command, tmp_path, sweeps, seconds):
    inputs = write_sweeps(tmp_path / "a.npy", sweeps), *write_arm(tmp_path / "arm.csv", seconds)
    assert command("sense", *inputs).returncode == 0
    states, arrays, _ = results(tmp_path)
    time = states["time"].astype(float)
    assert time[-1] == pytest.approx(3, abs=0.15)
    for column, end in (("gesture", sweeps / 154), ("right", seconds)):
        measured = time[states[column] != "none"]
        assert measured[-1] == pytest.approx(end, abs=0.15) and np.diff(measured).max() < 0.02
    assert set(states["gesture"]) == {"none", "arms-up"}
    assert (arrays["lost"] == (states["gesture"] == "none")).all()


def test_sense_flags_the_body_once_a_suit_has_ended(command, tmp_path):
    write_bvh(Track([generate()[:60]]), tmp_path / "suit.bvh")
    assert command("sense", "--imu", "suit.bvh", *write_arm(tmp_path / "a.csv", 2)).returncode == 0
    states, arrays, _ = results(tmp_path)
    assert set(states["body"][:60]) == {"suit"} and not arrays["lost"][:60].any()
    assert {*states["body"][60:], *states["gesture"]} == {"none"} and arrays["lost"][60:].all()


def test_sense_simulates_beside_real_data_only_what_is_named_and_says_so(command, tmp_path):
    result = command("sense", "arms-up", *write_arm(tmp_path / "arm.csv", 2))
    states, *_ = results(tmp_path)
    assert "sweeps are simulated" in result.stderr and set(states["left"]) == {"none"}
    assert states["gesture"][-10] == "arms-up" and len(states["time"]) == pytest.approx(120, abs=3)


def test_sense_repeats_a_lone_recording_on_request_and_says_so(command, tmp_path):
    result = command("sense", write_sweeps(tmp_path / "a.npy", 160), "--duration", 3)
    assert "--duration repeats it" in result.stderr
    assert results(tmp_path)[0]["gesture"][170] == "arms-up"


def test_sense_ends_and_fails_if_a_live_suit_never_sends(command):
    result = command("sense", "--imu", "mvn://127.0.0.1:0", "--duration", 1)
    assert result.returncode == 1 and "nothing was measured" in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--right", "a.csv"], "needs --grasp-model"),
        (["--right", "a.csv", "--rate", 500, "--grasp-model", "simulated"], "a.csv: No such file"),
        (["--right", "a", "--rate", 500, "--grasp-model", "simulated", "--fist", 5], "its labels"),
        (["arms-down"], "arms-down: No such file"),
    ],
)
def test_sense_refuses_in_one_line(command, options, cause):
    result = command("sense", *options)
    assert result.returncode == 1 and cause in result.stderr and result.stderr.count("\n") == 1
