import itertools
import json
import shutil
import socket
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.inputs.suits import SimulatedPort, Streamer, Tracker, mvn_datagram, mvn_pose
from xrpose import InputError
from xrpose.body import skeleton
from xrpose.imu import frame
from xrpose.imu.calibration import HeldPose
from xrpose.inputs import live as live_module
from xrpose.inputs.live import LiveInput
from xrpose.inputs.mvn import Mvn
from xrpose.inputs.sampler import Sampler
from xrpose.inputs.slimevr import SlimeVr
from xrpose.inputs.udp import Port

HIP, THIGH, SHIN = "A0:B1:C2:D3:E4:05", "A0:B1:C2:D3:E4:6E", "A0:B1:C2:D3:E4:F5"
TRACKERS = {HIP: "hip", THIGH.replace(":", "").lower(): "left_thigh"}
FOREARM, LEFT_THIGH = frame.SENSORS.index("left_forearm"), frame.SENSORS.index("left_thigh")
EMPTY = np.full(frame.FRAME_SIZE, np.nan)


def capture(suit, devices, seconds, pose=None, **port):
    """The frames of each tick in simulated time, and the tick at which they began."""
    how = HeldPose.parse(pose) if pose else suit.calibration
    frames = Sampler(suit, SimulatedPort(devices, **port), how).frames()
    ticks = list(itertools.islice(frames, round(60 * seconds)))
    first = sum(each is None for each in ticks)
    return np.array([EMPTY] * first + ticks[first:]), first


def forearm_swings(frames):
    x, _, z = frame.split(frames)[0][:, FOREARM, :, 0].T
    return np.degrees(np.arctan2(z, x))


def thigh_lifts(frames):
    _, y, z = frame.split(frames)[0][:, LEFT_THIGH, :, 1].T
    return np.degrees(np.arctan2(-z, y))


def swinging(sample, **options):
    return [mvn_pose(sample / 2, sample=sample, **options)]


def ramp(now):
    """Still for 2 s, and then 20° a second."""
    return 20 * max(now - 2, 0)


@pytest.mark.parametrize("stream", [{}, {"kind": b"01", "up": "y"}])
def test_mvn_quaternions_and_euler_angles_arrive_in_our_axes(stream):
    push = mvn_datagram(b"21", [struct.pack(">i9f", 1, *[0] * 6, 1, 2, 3)])
    # Lying on its side, which must not be taken for a stream with Y up.
    pose = mvn_pose(60, body=(-80, 0, 0), **stream)
    orientations, accelerations = frame.split(
        capture(Mvn(), [Streamer(lambda n: [pose, push])], 1 / 60)[0]
    )
    lying, swung = skeleton.to_matrices(np.radians([[0, 0, -80], [0, -60, 0]]))
    np.testing.assert_allclose(orientations[0, [0, FOREARM]], [lying, lying @ swung], atol=1e-3)
    np.testing.assert_allclose(accelerations[0, frame.PELVIS], [2, 3, 1])


@pytest.mark.parametrize("paused", [[], [mvn_pose(14.5, sample=29)]])
def test_a_paused_mvn_gives_empty_frames_at_once_even_if_it_repeats_itself(paused):
    frames, _ = capture(Mvn(), [Streamer(lambda n: paused if 30 <= n < 60 else swinging(n))], 1.5)
    assert np.flatnonzero(np.isnan(frames).all(axis=1)).tolist() == list(range(31, 60))
    np.testing.assert_allclose(forearm_swings(frames)[60:], np.arange(60, 90) / 2, atol=1e-3)


@pytest.mark.parametrize("rate", [20, 240])
def test_mvn_loses_nothing_at_other_rates(rate):
    assert np.isfinite(capture(Mvn(), [Streamer(swinging, rate)], 0.6)[0][3:]).all()


@pytest.mark.parametrize(("room", "lost"), [(1000, []), (60, list(range(90, 150)))])
def test_a_stall_keeps_its_motion_as_far_as_the_buffer_did(room, lost):
    frames, _ = capture(Mvn(), [Streamer(swinging)], 3, stall=(0.49, 2.5), room=room)
    errors = abs(forearm_swings(frames) - np.arange(180) / 2)
    assert np.flatnonzero(np.isnan(errors)).tolist() == lost and np.nanmax(errors) < 1.01


@pytest.mark.parametrize(
    ("streamed", "chosen", "used", "notice"),
    [
        ([2], None, 2, "using MVN's character 2"),
        ([2, 1], None, 1, "character 2 is not used"),
        ([0, 1], 1, 1, "character 0 is not used"),
    ],
)
def test_one_mvn_character_is_used_and_the_others_named(streamed, chosen, used, notice, capsys):
    streamer = Streamer(lambda n: [mvn_pose(10 * c, sample=n, character=c) for c in streamed])
    frames, first = capture(Mvn(chosen), [streamer], 0.2)
    np.testing.assert_allclose(forearm_swings(frames[first:]), 10 * used, atol=1e-3)
    assert first < 4 and notice in capsys.readouterr().err


@pytest.mark.parametrize(
    ("datagram", "chosen", "message"),
    [
        (mvn_pose(0, up="y"), None, "with Y up"),
        (mvn_pose(0, up="y", body=(-90, 0, 0)), None, "with Y up"),
        (mvn_pose(0, kind=b"05"), None, "streams Unity 3D but no usable pose"),
        (mvn_pose(0), 3, "streams character 0, and not character 3"),
    ],
    ids=["y-up", "y-up-lying", "unity", "character"],
)
def test_an_mvn_stream_that_cannot_be_used_is_refused_by_name(datagram, chosen, message):
    with pytest.raises(InputError, match=message):
        capture(Mvn(chosen), [Streamer(lambda n: [datagram])], 6)


@pytest.mark.parametrize("other", [("10.0.0.2", 5000), ("10.0.0.1", 5001)])
def test_a_second_mvn_on_one_port_is_named_and_never_mixed_in(other, capsys):
    suit, swings = Mvn(), []
    for sample in range(90):
        now = sample / 60
        if sample < 30:
            suit.receive(mvn_pose(10, sample=sample), ("10.0.0.1", 5000), now)
        if sample >= 60:  # The first again, after a restart.
            suit.receive(mvn_pose(10, sample=sample - 60), ("10.0.0.1", 5002), now)
        suit.receive(mvn_pose(50, sample=sample), other, now + 0.005)
        swings.append(forearm_swings(suit.calibration(suit.latest.at(now + 0.01)))[0])
    np.testing.assert_allclose(swings[:30] + swings[60:], 10, atol=1e-3)
    assert (
        np.isnan(swings[35:60]).all() and f"another MVN, at {other[0]}" in capsys.readouterr().err
    )


def test_the_default_countdown_takes_seven_seconds_and_keeps_trackers_connected(capsys):
    trackers = [Tracker(HIP), Tracker(THIGH), Tracker(SHIN, echo=False)]
    frames, first = capture(SlimeVr(TRACKERS), trackers, 8, "npose")
    assert first == 1 + 7 * 60 and (frame.present(frames[first:]).sum(axis=1) == 2).all()
    assert all(not each.hang_ups and each.heartbeats >= 15 for each in trackers)
    lines = capsys.readouterr().err.replace("xrpose: ", "").splitlines()
    assert lines[:2] == [f"tracker {SHIN} is not in the --map", "npose in 5 s"]
    assert lines[6:8] == ["hold still", "calibrated"] and "(pelvis, left_thigh)" in lines[8]


def test_the_named_seconds_alone_are_the_held_pose():
    thigh = Tracker(THIGH, lambda now: 0 if 0.5 < now < 1.02 else 60)
    frames, first = capture(SlimeVr(TRACKERS), [Tracker(HIP), thigh], 1.5, "npose@0.5:1")
    assert first == 61 and thigh_lifts(frames)[-1] == pytest.approx(60, abs=0.01)


@pytest.mark.parametrize("protocol", [21, 22])
def test_accelerations_of_old_and_new_firmware_agree(protocol):
    thigh = Tracker(THIGH, ramp, lambda now: (3, 1) if now > 2 else (0, 0), protocol)
    frames, _ = capture(SlimeVr(TRACKERS), [Tracker(HIP), thigh], 3, "npose@0:1")
    np.testing.assert_allclose(frame.split(frames)[1][-1, LEFT_THIGH], [1, 0, 3], atol=1e-4)


def test_a_tracker_may_rest_in_silence_for_two_seconds_but_not_fall_silent_in_motion():
    hip, thigh = Tracker(HIP, echo=False), Tracker(THIGH, lambda t: ramp(t) if t < 3 else None)
    present = frame.present(capture(SlimeVr(TRACKERS), [hip, thigh], 4, "npose@0:1")[0])
    assert 2 < np.flatnonzero(present[:, frame.PELVIS])[-1] / 60 < 2.3
    assert 2.98 < np.flatnonzero(present[:, LEFT_THIGH])[-1] / 60 < 3.1


def test_trackers_that_hang_up_in_a_long_stall_come_back_and_nothing_stale_is_given():
    trackers = [Tracker(HIP), Tracker(THIGH, ramp)]
    frames, _ = capture(SlimeVr(TRACKERS), trackers, 8, "npose@0:1", stall=(2.5, 6.5), room=120)
    errors = abs(thigh_lifts(frames) - [ramp((tick + 1) / 60) for tick in range(480)])
    assert trackers[1].hang_ups == 1 and np.nanmax(errors) < 1.5
    assert np.isfinite(errors[61:180]).all() and np.isnan(frames[185:390]).all()
    assert (frame.present(frames[-10:]).sum(axis=1) == 2).all()


def test_a_restarted_tracker_has_lost_its_heading_and_counts_as_missing(capsys):
    def lift(now):
        if now == 3:
            thigh.restart()
        return ramp(now)

    thigh = Tracker(THIGH, lift)
    frames, _ = capture(SlimeVr(TRACKERS), [Tracker(HIP), thigh], 4, "npose@0:1")
    assert np.isnan(thigh_lifts(frames)).tolist().index(True, 61) == 181
    assert np.isnan(thigh_lifts(frames)[-1]) and f"{THIGH} restarted" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (TRACKERS, f"{THIGH} .left_thigh. gave no reading .* heard are {HIP}, {SHIN}"),
        ({THIGH: "pelvis"}, f"{THIGH} .pelvis. gave no reading"),
        ({}, f"needs a --map .* heard are {HIP}, {SHIN}"),
        ({HIP: "head"}, "no tracker for the pelvis"),
        ({HIP: "pelvis", SHIN: "hips"}, "has pelvis twice"),
        ({"my hip": "pelvis"}, "must be MAC or MAC/N"),
    ],
)
def test_a_tracker_map_that_does_not_fit_is_refused(names, message):
    with pytest.raises(InputError, match=message):
        capture(SlimeVr(names), [Tracker(HIP), Tracker(SHIN)], 8, "npose")


def test_an_extension_in_a_compact_packet_is_read():
    slime, sender = SlimeVr({HIP: "hip", f"{HIP}/1": "left_thigh"}), ("127.0.0.1", 1)
    slime.receive(*Tracker(HIP).step(0, []), sender, 0)
    slime.receive(struct.pack(">iqB7h", 23, 1, 1, 0, 0, 0, 32767, 128, 0, 256), sender, 0)
    quaternions, accelerations = slime.latest.at(0)
    np.testing.assert_allclose(quaternions[0, LEFT_THIGH], [1, 0, 0, 0], atol=1e-4)
    np.testing.assert_allclose(accelerations[0, LEFT_THIGH], [0, -1, 2])


@given(
    st.sampled_from([1, 3, 4, 14, 15, 16, 17, 23, 100]), st.binary(max_size=90), st.integers(0, 3)
)
def test_any_datagram_gives_unit_quaternions_or_nothing(kind, body, count):
    slime, sender = SlimeVr(TRACKERS), ("127.0.0.1", 1)
    slime.receive(*Tracker(HIP).step(0, []), sender, 0)
    for protocol, datagram in (
        (slime, struct.pack(">iq", kind, 1) + body),
        (Mvn(), mvn_datagram(b"01", [b"\0\0\0\1" + body] * count)),
        (Mvn(), mvn_datagram(b"02", [b"\0\0\0\1" + body] * count)),
    ):
        try:
            protocol.receive(datagram, sender, 0)
        except struct.error:
            continue
        assert not (abs(np.linalg.norm(protocol.latest.at(0).quaternions, axis=2) - 1) > 0.1).any()


@pytest.mark.parametrize(
    ("url", "names", "message"),
    [
        ("xsens://:1", None, "must be mvn://"),
        ("slimevr://:0", None, "needs --calibrate"),
        ("mvn://:0", "map.json", "takes no --map"),
        ("mvn://:0?actor=1", None, "character=N"),
    ],
)
def test_an_unusable_suit_is_refused(url, names, message):
    with pytest.raises(InputError, match=message):
        LiveInput(url, names=names)


@pytest.fixture
def sender():
    with socket.socket(type=socket.SOCK_DGRAM) as opened:
        opened.bind(("127.0.0.1", 0))
        opened.settimeout(60)
        yield opened


def test_a_datagram_that_is_read_late_keeps_its_time_of_arrival(sender):
    port = Port(("127.0.0.1", 0))
    time.sleep(0.1)  # Linux starts stamping a moment after it is asked to.
    sender.sendto(b"early", port.address)
    time.sleep(0.05)
    between = port.now()
    time.sleep(0.05)
    sender.sendto(b"late", port.address)
    assert [each.data for each in port.until(between)] == [b"early"]
    assert next(port.until(between + 60)).data == b"late"
    port.close()


def test_trackers_are_served_and_calibrated_though_no_frame_is_asked_for(sender, tmp_path, capsys):
    (tmp_path / "map.json").write_text(json.dumps({HIP: "pelvis"}))
    live = LiveInput("slimevr://:0", "npose@0:0.1", tmp_path / "map.json")
    tracker, received = Tracker(HIP), []
    while live.calibration is None:
        for datagram in tracker.step(0, received):
            sender.sendto(datagram, live.address)
        received = [sender.recv(100)]
    live.close()
    assert live.address[0] == "127.0.0.1" and "slimevr://ADDRESS" in capsys.readouterr().err
    assert live.missing_shares == {"pelvis": 0}


def test_a_refusal_reaches_the_caller(sender):
    live = LiveInput("mvn://:0")
    sender.sendto(mvn_pose(0, up="y"), live.address)
    with pytest.raises(InputError, match="Y up"):
        list(live.frames())
    live.close()


@pytest.fixture
def played(monkeypatch):
    """A LiveInput's frames, when its listener gets these all at once after the first request."""

    def play(frames, url="mvn://:0", calibrate=None):
        asked, given = threading.Event(), threading.Event()

        def all_at_once(_):
            asked.wait()
            yield frames[0]
            given.wait()
            yield from frames[1:]

        monkeypatch.setattr(Sampler, "frames", all_at_once)
        live = LiveInput(url, calibrate)
        stream = live.frames()
        assert next(stream) is None
        asked.set()
        first = next(each for each in stream if each is not None)
        given.set()
        live._thread.join()
        try:
            return live, np.array([first, *itertools.islice(stream, len(frames) - 1)])
        finally:
            live.close()

    return play


def test_a_caller_far_behind_gets_every_frame_and_the_oldest_are_empty(played, monkeypatch):
    monkeypatch.setattr(live_module, "BACKLOG_SECONDS", 1)
    frames = np.tile(frame.AT_REST, (100, 1))
    frames[:, -1], frames[90, :9] = np.arange(100), np.nan
    live, given = played(frames)
    np.testing.assert_array_equal(given[:, -1], [0, *[np.nan] * 39, *range(40, 100)])
    assert np.isfinite(given[40:]).all()
    assert live.missing_shares["head"] == 0.4 and live.missing_shares["pelvis"] == 0.39


def test_a_live_body_that_stays_impossible_stops_the_run(played):
    orientations, accelerations = frame.split(np.tile(frame.AT_REST, (700, 1)))
    # A knee bent by 60°, with its two trackers exchanged.
    orientations[300:, [LEFT_THIGH, frame.SENSORS.index("left_foot")]] = skeleton.to_matrices(
        np.radians([60, 0, 0])
    )
    with pytest.raises(InputError, match=r"left knee .* left_thigh and left_shin are probably"):
        played(frame.join(orientations, accelerations), "slimevr://:0", "tpose")


_TWO_NETWORKS = """
for n in 1 2; do
    ip link add a$n type veth peer name b$n && ip address add 10.0.$n.1/24 dev a$n || exit
    ip link set a$n up && ip link set b$n up
done
ip link set lo up && "$@"
"""
_SEARCH = """
import socket
from tests.inputs.suits import Tracker
from xrpose.inputs.live import LiveInput
live = LiveInput("slimevr://10.0.1.1", "npose")
for network in (2, 1):
    tracker = socket.socket(type=socket.SOCK_DGRAM)
    tracker.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    tracker.bind((f"10.0.{network}.1", 0))
    tracker.sendto(*Tracker(f"00000000000{network}").step(0, []), ("255.255.255.255", 6969))
greeting, server = tracker.recvfrom(100)
print(greeting[1:8].decode(), *server)
"""


def test_a_lan_address_hears_trackers_search_on_its_own_network_only():
    namespace = ["unshare", "--net", "--map-root-user"]
    line = [*namespace, "sh", "-c", _TWO_NETWORKS, "sh"]
    if not shutil.which("unshare") or subprocess.run([*line, "true"]).returncode:
        pytest.skip("needs a network namespace of its own")
    result = subprocess.run(
        [*line, sys.executable, "-c", _SEARCH],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.stdout == "Hey OVR 10.0.1.1 6969\n", result.stderr
    assert "00:01 is not in" in result.stderr and "00:02" not in result.stderr
