import itertools
import json
import socket
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from xrpose import InputError
from xrpose.imu import frame
from xrpose.inputs.live import LiveInput
from xrpose.inputs.mvn import Mvn
from xrpose.inputs.slimevr import SlimeVr

MAC = bytes.fromhex("a0b1c2d3e4f5")
HANDSHAKE = struct.pack(">iq6ii", 3, 0, *[0] * 6, 22) + b"\x050.6.0" + MAC
TRACKERS = {"A0:B1:C2:D3:E4:F5": "hip:back", "a0b1c2d3e4f5/1": "left_thigh"}


@pytest.fixture
def suit():
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.bind(("127.0.0.1", 0))
        sender.settimeout(10)
        yield sender


def mvn_datagram(kind, items):
    return b"MXTP" + kind + struct.pack(">IBBIB7x", 1, 0x80, len(items), 0, 0) + b"".join(items)


def test_an_mvn_stream_arrives_in_our_axes_and_then_goes_absent(suit):
    live = LiveInput("mvn://:0")
    frames = live.frames()
    assert live.address[0] == "127.0.0.1" and next(frames) is None
    # MVN's segment 14 is the left forearm. Turned about MVN's Z by -90°, it points forward.
    quaternions = {14: (0.5**0.5, 0, 0, -(0.5**0.5))}
    items = [
        struct.pack(">i7f", n, 0, 0, 0, *quaternions.get(n, (1, 0, 0, 0))) for n in range(1, 24)
    ]
    suit.sendto(mvn_datagram(b"21", [struct.pack(">i9f", 1, *[0] * 6, 1, 2, 3)]), live.address)
    suit.sendto(mvn_datagram(b"02", items), live.address)
    first, *_, last = itertools.islice((each for each in frames if each is not None), 20)
    live.close()
    orientations, accelerations = frame.split(first[None])
    forearm = orientations[0, frame.SENSORS.index("left_forearm")]
    np.testing.assert_allclose(forearm @ [1, 0, 0], [0, 0, 1], atol=1e-6)
    np.testing.assert_allclose(accelerations[0, frame.SENSORS.index("pelvis")], [2, 3, 1])
    assert np.isnan(last).all()


def test_slimevr_trackers_are_greeted_counted_down_and_calibrated(suit, tmp_path, capsys):
    (tmp_path / "map.json").write_text(json.dumps(TRACKERS))
    live = LiveInput("slimevr://127.0.0.1:0", "npose@1:1.2", tmp_path / "map.json")
    frames, numbers = live.frames(), itertools.count(1)

    def send(lift):
        # Each tracker has Z up and its own heading; upright, its y is up and its z faces outward.
        worn = [Rotation.from_euler("xz", [90, yaw], degrees=True) for yaw in (40, -110)]
        worn[1] *= Rotation.from_euler("x", -lift, degrees=True)
        plain = struct.pack(">iBB4fB", 17, 0, 1, *worn[0].as_quat(), 0)
        compact = struct.pack(">iB7h", 23, 1, *(worn[1].as_quat() * 32767).astype(int), 0, 0, 0)
        bundle = b"".join(struct.pack(">H", len(each)) + each for each in (plain, compact))
        suit.sendto(struct.pack(">iq", 100, next(numbers)) + bundle, live.address)

    suit.sendto(HANDSHAKE, live.address)
    next(frames)
    assert suit.recv(100).startswith(b"\x03Hey OVR =D 5")
    while send(0) or next(frames) is None:
        pass
    assert suit.recv(100) == struct.pack(">iq", 1, 0)
    for _ in range(3):
        send(90)
        latest = next(frames)
    live.close()
    thigh = frame.split(latest[None])[0][0, frame.SENSORS.index("left_thigh")]
    np.testing.assert_allclose(thigh @ [0, -1, 0], [0, 0, 1], atol=1e-3)
    assert frame.present(latest[None]).sum() == 2
    assert "npose in 1 s\nxrpose: hold still\nxrpose: calibrated" in capsys.readouterr().err


@given(st.sampled_from([1, 3, 4, 15, 16, 17, 23, 100]), st.binary(max_size=90), st.integers(0, 3))
def test_any_datagram_gives_unit_quaternions_or_nothing(kind, body, count):
    slime, mvn, sender = SlimeVr(TRACKERS), Mvn({}), ("127.0.0.1", 1)
    slime.receive(HANDSHAKE, sender, 0)
    datagrams = (
        struct.pack(">iq", kind, 1) + body,
        mvn_datagram(b"02", [b"\0\0\0\1" + body] * count),
    )
    for protocol, datagram in zip((slime, mvn), datagrams, strict=True):
        try:
            protocol.receive(datagram, sender, 0)
        except struct.error:
            continue
        assert not (abs(np.linalg.norm(protocol.latest.at(0).quaternions, axis=2) - 1) > 0.1).any()


@pytest.mark.parametrize(
    ("url", "message"), [("xsens://:1", "must be mvn://"), ("slimevr://:0", "needs --calibrate")]
)
def test_an_unusable_suit_is_refused(url, message):
    with pytest.raises(InputError, match=message):
        LiveInput(url)
