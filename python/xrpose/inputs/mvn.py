"""Xsens MVN's real-time network stream, after its specification, MV0305P."""

import statistics
import struct
from collections import Counter, deque
from collections.abc import Mapping

import numpy as np
from scipy.spatial.transform import Rotation

from xrpose.body import skeleton
from xrpose.clock import FRAME_RATE
from xrpose.errors import InputError
from xrpose.imu.calibration import Calibration
from xrpose.imu.frame import SENSORS
from xrpose.inputs import xsens
from xrpose.inputs.notices import say
from xrpose.inputs.suit import Suit
from xrpose.inputs.udp import Address

# MXTP, type, sample counter, datagram counter, items, time code, character, and seven more bytes.
_HEADER = struct.Struct(">4s2sIBBIB7x")
_EULER, _QUATERNION, _KINEMATICS = b"01", b"02", b"21"
# Each item is a segment's number from 1, its position, and then its rotation or its acceleration.
_ITEMS = {
    _EULER: struct.Struct(">i6f"),
    _QUATERNION: struct.Struct(">i7f"),
    _KINEMATICS: struct.Struct(">i3f12x3f"),
}
_NO_POSES = {
    b"03": "Virtual Optical Marker Set",
    b"05": "Unity 3D",
    b"20": "Joint Angles",
    _KINEMATICS: "Linear Segment Kinematics",
    b"22": "Angular Segment Kinematics",
    b"23": "Motion Tracker Kinematics",
    b"24": "Center of Mass",
}
_SENSOR_OF = {int(segment) + 1: sensor for sensor, segment in enumerate(xsens.SENSOR_SEGMENTS)}
_PELVIS, _CHEST, _HEAD = 1, 5, 7
_REORDERED = 240  # A sample counter further back than this has restarted.
_TIMEOUT_PERIODS = 2.5  # Enough for jitter and one lost datagram.

Segments = Mapping[int, list[float]]


class Mvn(Suit):
    """One character's segments, which MVN has calibrated, stand in for the sensors.

    Args:
        character: its ID in the stream, from 0; by default the lowest.
    """

    port = 9763

    def __init__(self, character: int | None = None) -> None:
        super().__init__()
        world = np.tile(xsens.AXES, (len(SENSORS), 1, 1))
        self.calibration = Calibration(world, world.swapaxes(1, 2), np.zeros((len(SENSORS), 3)))
        self._character, self._pose_counts, self._ignored = character, Counter[int](), set[int]()
        self._last_heard: dict[bytes, float] = {}
        self._previous: dict[tuple[bytes, int], tuple[int, int, bytes]] = {}
        self._sample, self._arrivals = 0, deque[float](maxlen=10)
        self._sender: Address | None = None
        self._strangers = deque[Address](maxlen=64)

    def receive(self, datagram: bytes, sender: Address, now: float) -> list[bytes]:
        magic, kind, sample, part, count, time_code, character = _HEADER.unpack_from(datagram)
        if magic != b"MXTP" or not (kind in _ITEMS or kind in _NO_POSES):
            return []
        self.contacted, self._last_heard[kind] = True, now
        if kind not in _ITEMS or not self._follows(character, kind):
            return []
        if kind == _EULER and self._is_streamed(_QUATERNION, now):
            return []
        if not self._is_own_sender(sender, kind, sample, now):
            return []
        item, body = _ITEMS[kind], datagram[_HEADER.size :]
        items = (item.unpack_from(body, at * item.size) for at in range(count))
        segments = {segment: values for segment, *values in items}
        if self._is_late(sample, now) or self._is_repeat((kind, part), sample, time_code, body):
            return []
        if kind == _KINEMATICS:
            for segment in segments.keys() & _SENSOR_OF:
                self.latest.accelerations[_SENSOR_OF[segment]] = segments[segment][3:]
        else:
            self._take_pose(kind, segments, sample, now)
        return []

    def why_not_ready(self, found: np.ndarray) -> str | None:
        if found.any():
            return None
        if self._pose_counts and self._character not in self._pose_counts:
            streamed = ", ".join(map(str, sorted(self._pose_counts)))
            return f"MVN streams character {streamed}, and not character {self._character}"
        kinds = ", ".join(name for kind, name in _NO_POSES.items() if kind in self._last_heard)
        return (
            f"MVN streams {kinds or 'datagrams'} but no usable pose; "
            "in its network streamer, enable Position + Orientation (Quaternion)"
        )

    def _follows(self, character: int, kind: bytes) -> bool:
        if kind != _KINEMATICS:
            self._pose_counts[character] += 1
            # By a character's third datagram, every other has had its turn.
            if self._character is None and (character == 0 or self._pose_counts[character] == 3):
                self._character = min(self._pose_counts)
                if self._character:
                    say(f"using MVN's character {self._character}")
        if self._character not in (None, character) and character not in self._ignored:
            self._ignored.add(character)
            say(
                f"MVN's character {character} is not used, only character {self._character}; "
                f"to choose it, end the address with ?character={character}"
            )
        return character == self._character

    def _is_own_sender(self, sender: Address, kind: bytes, sample: int, now: float) -> bool:
        """The first sender is followed, also to another port once it has started again."""
        if self._sender in (None, sender):
            self._sender = self._sender if kind == _KINEMATICS else sender
            return True
        assert self._sender is not None
        if sender in self._strangers:
            return False
        same_host, silent = sender[0] == self._sender[0], now > self.latest.expiries.max() + 0.25
        if kind == _KINEMATICS:
            return same_host and sample == self._sample
        if same_host and (silent or 0 < sample - self._sample <= 2):
            self._sender = sender
            return True
        if not self._strangers:
            say(f"another MVN, at {sender[0]}, sends to this port and is not used")
        self._strangers.append(sender)
        return False

    def _is_streamed(self, kind: bytes, now: float) -> bool:
        return now - self._last_heard.get(kind, -np.inf) < 0.25

    def _is_late(self, sample: int, now: float) -> bool:
        return 0 < self._sample - sample < _REORDERED and now < self.latest.expiries.max()

    def _is_repeat(self, key: tuple[bytes, int], sample: int, time_code: int, body: bytes) -> bool:
        """A paused MVN can go on sending its last sample, which measures nothing new."""
        last_sample, last_time_code, last_body = self._previous.get(key, (None, None, None))
        self._previous[key] = sample, time_code, body
        return body == last_body and (sample == last_sample or 0 < time_code == last_time_code)

    def _take_pose(self, kind: bytes, segments: Segments, sample: int, now: float) -> None:
        if sample != self._sample or not self._arrivals:
            self._arrivals.append(now)
        self._sample = sample
        if not (with_sensor := sorted(segments.keys() & _SENSOR_OF)):
            return
        rotations = np.array([segments[segment][3:] for segment in with_sensor])
        if kind == _EULER:
            rotations = _from_euler(rotations)
        else:
            _require_z_up(segments)
        sensors = [_SENSOR_OF[segment] for segment in with_sensor]
        self.latest.quaternions[sensors] = rotations
        self.latest.expiries[sensors] = now + _TIMEOUT_PERIODS * self._period()
        if not self._is_streamed(_KINEMATICS, now):
            self.latest.accelerations[:] = 0

    def _period(self) -> float:
        """The user sets the stream's rate. The median keeps a pause from counting as a period."""
        steps = [step for step in np.diff(self._arrivals) if step < 0.5]
        return max(statistics.median_low(steps or [0]), 1 / FRAME_RATE)


def _from_euler(degrees: np.ndarray) -> np.ndarray:
    """Euler angles [n, 3], which always have Y up, as quaternions [n, 4] with Z up."""
    known = np.isfinite(degrees).all(axis=1, keepdims=True)
    x, y, z, w = Rotation.from_euler("xyz", np.where(known, degrees, 0), degrees=True).as_quat().T
    return np.where(known, np.c_[w, z, x, y], np.nan)


def _require_z_up(segments: Segments) -> None:
    """The header does not say what is up. The spine does, in the chest's axes, in any posture."""
    if not {_PELVIS, _CHEST, _HEAD} <= segments.keys():
        return
    with np.errstate(all="ignore"):
        spine = np.subtract(segments[_HEAD][:3], segments[_PELVIS][:3])
        _, along_y, along_z = spine @ skeleton.from_quaternions(np.array(segments[_CHEST][3:]))
    if along_y > 2 * abs(along_z) + 0.1:
        raise InputError("MVN streams its quaternions with Y up; set its network streamer to Z up")
