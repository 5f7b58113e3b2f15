"""`xrpose air`, `station` and `headset` as separate processes on loopback."""

import itertools
import json
import re
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from tests.inputs.suits import mvn_pose
from tests.radios.cell_signals import beacons_in
from xrpose.body.skeleton import angle_errors
from xrpose.imu.pose_decoder import PoseDecoder
from xrpose.inputs.motion import load_motion, load_poses

XRPOSE = Path(sys.executable).with_name("xrpose")
MOTIONS = "waving", "walking", "jumping-jacks"


class Program:
    def __init__(self, folder, *arguments):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.process = subprocess.Popen([XRPOSE, *map(str, arguments)], cwd=folder, **streams)
        self._limit = threading.Timer(180, self.process.kill)  # It turns a hang into a failure.
        self._limit.start()

    def wait_for(self, pattern):
        seen = []
        for line in self.process.stdout:
            if found := re.search(pattern, line):
                return found
            seen.append(line)
        pytest.fail(f"no {pattern!r} in {''.join(seen)}")

    def end(self, request=None):
        if request:
            self.process.send_signal(request)
        with self.process.stdout:
            rest = "" if self.process.stdout.closed else self.process.stdout.read()
        self._limit.cancel()
        return self.process.wait(), rest


@pytest.fixture
def start(tmp_path):
    started = []

    def run(*arguments):
        started.append(Program(tmp_path, *arguments))
        return started[-1]

    yield run
    for program in started:
        if program.process.returncode is None:
            program.end(signal.SIGKILL)


def open_air(start, address="tcp://127.0.0.1:0"):
    air = start("air", "--zmq", address, "--antennas", 2)
    return air, ("--zmq", air.wait_for(r"tcp://127\.0\.0\.1:\d+")[0])


def worst_error(path, motion):
    """Of the unflagged poses against the looped motion, from wherever in it they fit best."""
    played = load_motion(motion)
    imus, lost = played.imus(0, len(played)), np.load(path)["lost"]
    clean, numbers, received = (
        PoseDecoder()(imus),
        np.flatnonzero(~lost),
        load_poses(path)[:][~lost],
    )
    assert len(numbers) >= 20
    ends = angle_errors(np.tile(received[-1], (len(clean), 1)), clean).mean(axis=1).argsort()
    first = min(
        ends[:40] - numbers[-1],
        key=lambda n: angle_errors(received, clean[(n + numbers) % len(clean)]).mean(),
    )
    # The pose model has a memory, so it must start where the station's did.
    fit = PoseDecoder()(imus[(first + np.arange(len(lost))) % len(imus)])
    return angle_errors(received, fit[~lost]).mean(axis=1).max()


def test_a_cell_outlives_a_killed_headset_and_a_killed_station(start, command, tmp_path):
    air, zmq = open_air(start)
    station = start("station", *zmq, "--out", "first")
    lines = [("headset", name, *zmq, "--loop", "--user", n) for n, name in enumerate(MOTIONS)]
    headsets = [start(*line) for line in lines]
    for headset in headsets:
        headset.wait_for(r"joined, mode .* acknowledged ([3-9]\d|\d{3})")
    headsets[1].end(signal.SIGKILL)
    headsets[1] = start(*lines[1])
    headsets[1].wait_for(r"acknowledged ([6-9]\d|\d{3})")
    station.wait_for(r"User 1 fell silent")
    station.end(signal.SIGKILL)
    station = start("station", *zmq, "--out", "second")
    station.wait_for(r"members 3, .* not full, frames ([2-9]\d\d|\d{4})")
    for headset in headsets:
        status, printed = headset.end(signal.SIGINT)
        assert status == 130 and " left, " in printed
    station.wait_for("members 0")
    status, printed = station.end(signal.SIGINT)
    assert status == 130 and "Traceback" not in printed
    assert air.end(signal.SIGTERM)[0] == 130

    assert command("recover", "first").returncode == 0
    people = {"user-0": 0, "user-1": 1, "user-2": 2}
    for run, expected in ("first", people | {"user-1-2": 1}), ("second", people):
        assert {path.name for path in (tmp_path / run).glob("user-*")} == set(expected)
        for name, user in expected.items():
            assert worst_error(tmp_path / run / name / "poses.npz", MOTIONS[user]) < 1
    assert worst_error(tmp_path / "second/user-0/poses.npz", MOTIONS[1]) > 5
    assert not any(
        "silent" in x for x in json.loads(Path(tmp_path, "second/report.json").read_text())["notes"]
    )


def test_a_file_waits_for_the_station_even_across_a_restart_of_the_air(start, tmp_path):
    air, zmq = open_air(start)
    headset = start("headset", "jumping-jacks", *zmq, "--duration", 0.5)
    headset.wait_for("searching")
    air.end(signal.SIGKILL)
    open_air(start, zmq[1])
    station = start("station", *zmq, "--mode", "qpsk-8")
    status, printed = headset.end()
    assert status == 0 and "30 frames: 30 acknowledged, 0 sent but not" in printed
    station.wait_for("members 0, .* frames 30,")
    station.end(signal.SIGINT)
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (report["frames"], report["frames_lost"]) == (30, 0)
    assert list(report["modes"]) == ["qpsk-8"] and report["settings"]["antennas"] == 2
    clean = PoseDecoder()(load_motion("jumping-jacks").imus(0, 30))
    assert angle_errors(load_poses(tmp_path / "out/poses.npz")[:], clean).mean(axis=1).max() < 1


def test_a_live_suit_is_sent_and_a_stopped_air_does_not_keep_anyone(start, tmp_path):
    air, zmq = open_air(start)
    station, headset = start("station", *zmq), start("headset", "mvn://127.0.0.1:0", *zmq)
    port, enough = int(headset.wait_for(r"suit at 127.0.0.1:(\d+)")[1]), threading.Event()

    def stream():
        with socket.socket(type=socket.SOCK_DGRAM) as suit:
            for sample in itertools.takewhile(lambda _: not enough.wait(0.01), itertools.count()):
                suit.sendto(mvn_pose(60, sample=sample), ("127.0.0.1", port))

    (thread := threading.Thread(target=stream)).start()
    try:
        headset.wait_for(r"acknowledged ([4-9]\d|\d{3})")
        air.process.send_signal(signal.SIGSTOP)
        assert headset.end(signal.SIGINT)[0] == station.end(signal.SIGINT)[0] == 130
    finally:
        enough.set()
        thread.join()
    left_elbow = np.load(tmp_path / "out/poses.npz")["poses"][-1, 54:57]
    assert np.degrees(np.linalg.norm(left_elbow)) == pytest.approx(60, abs=10)


def test_the_station_sends_its_beacons_to_the_simulated_usrp(usrp):
    script = '"$@" --usrp "$USRP_ARGS,recv_buff_size=200000"'
    line = XRPOSE, "station", "--freq", 2.45e9, "--gain", 10, "--duration", 0.5
    result, sent = usrp(np.zeros(4_000_000), "sh", "-c", script, "sh", *line)
    assert "no headset was heard" in result.stderr
    frames = [beacon.frame for beacon in beacons_in(sent[:3000])]
    assert frames and len(sent) < 30 * 3000  # None of the silence.
