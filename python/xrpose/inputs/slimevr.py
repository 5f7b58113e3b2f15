"""The server's side of the SlimeVR trackers' UDP protocol."""

import math
import re
import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xrpose.body import skeleton
from xrpose.errors import InputError
from xrpose.formats.tables import plain
from xrpose.imu.calibration import require_placement
from xrpose.imu.frame import PELVIS, SENSORS, STERNUM
from xrpose.inputs.notices import say
from xrpose.inputs.suit import Suit
from xrpose.inputs.udp import Address

_ROTATION, _HANDSHAKE, _ACCELERATION, _ERROR, _SENSOR_INFO, _ROTATION_2 = 1, 3, 4, 14, 15, 16
_ROTATION_DATA, _FEATURES, _BOTH, _BUNDLE = 17, 22, 23, 100
_GREETING = b"\x03Hey OVR =D 5".ljust(64, b"\0")
_HEARTBEAT = struct.pack(">iq", 1, 0)
_TAKES_BUNDLES = struct.pack(">iqB", _FEATURES, 0, 1)
# Before this protocol, accelerations are in the chip's axes. The server turns them -90° about z.
_ALIGNED_PROTOCOL = 22
_MAX_DEVICES = 256
# A tracker that hears nothing for 3 s hangs up, and searches for a server again.
_HEARTBEAT_SECONDS, _GONE_SECONDS = 0.5, 10.0
# A tracker sends a rotation only when it has changed: 100 a second in motion, and none at rest.
_MOVING_TIMEOUT, _RESTING_TIMEOUT = 0.1, 2.25
_MOVING_SPEED = math.radians(5)  # Per second.


@dataclass
class _Device:
    """A board. `packet` is the last number that it sent, which only a restart sets back."""

    mac: str
    protocol: int = 0
    packet: int = 0
    last_heard: float = 0.0
    just_connected: bool = True
    lost_heading: bool = False


@dataclass
class _Movement:
    """When a sensor last sent a rotation, and how many in a row showed it turning."""

    time: float = -math.inf
    steps: int = 0


class SlimeVr(Suit):
    """Accepts trackers, keeps them connected, and collects their readings.

    Args:
        names: maps `MAC` or `MAC/N` (its Nth sensor) to `SENSOR` or `SENSOR:FACING`.
    """

    port, broadcasts = 6969, True

    def __init__(self, names: Mapping[str, object]) -> None:
        super().__init__()
        self._sensors, self.facings = _parse_map(names)
        self._devices: dict[Address, _Device] = {}
        self._known_trackers: set[tuple[str, int]] = set()
        self._movements = defaultdict[int, _Movement](_Movement)
        self._last_heartbeat, self._headings_fixed = -math.inf, False

    def receive(self, datagram: bytes, sender: Address, now: float) -> list[bytes]:
        (kind, number), body = struct.unpack_from(">iq", datagram), datagram[12:]
        if kind == _HANDSHAKE:
            self._connect(body, sender, now)
            return [_GREETING]
        device = self._devices.get(sender)
        if device is None or (0 < number <= device.packet and not device.just_connected):
            return []
        if device.just_connected and 0 <= number < device.packet // 2:
            self._restarted(device)
        self._keep_alive(device, now, skipped=number > device.packet + 1)
        device.packet, device.last_heard, device.just_connected, replies = number, now, False, []
        while kind == _BUNDLE and body:
            [length] = struct.unpack_from(">H", body)
            inner, body = body[2 : 2 + length], body[2 + length :]
            replies += self._handle(device, int.from_bytes(inner[:4], "big"), inner[4:])
        return replies + self._handle(device, kind, body)

    def heartbeats(self, now: float) -> list[tuple[bytes, Address]]:
        if now - self._last_heartbeat < _HEARTBEAT_SECONDS:
            return []
        self._last_heartbeat = now
        return [
            (_HEARTBEAT, at)
            for at, d in self._devices.items()
            if now - d.last_heard < _GONE_SECONDS
        ]

    def why_not_ready(self, found: np.ndarray) -> str | None:
        heard = ", ".join(map(_name, sorted(self._known_trackers)))
        if not self._sensors:
            return f"SlimeVR needs a --map from trackers to sensors; the trackers heard are {heard}"
        absent = [
            f"{_name(key)} ({SENSORS[s]})" for key, s in self._sensors.items() if not found[s]
        ]
        if absent:
            return (
                f"the sensor map's {', '.join(absent)} gave no reading in time; "
                f"the trackers heard are {heard}"
            )
        return None

    def fix_headings(self) -> None:
        self._headings_fixed = True

    def _connect(self, handshake: bytes, sender: Address, now: float) -> None:
        protocol, length = struct.unpack_from(">24xiB", handshake)
        mac = handshake[29 + length :][:6].hex()
        known = next((at for at, each in self._devices.items() if each.mac == mac), None)
        if known is None and len(self._devices) >= _MAX_DEVICES:
            del self._devices[min(self._devices, key=lambda at: self._devices[at].last_heard)]
        device = self._devices[sender] = self._devices.pop(known) if known else _Device(mac)
        device.protocol, device.last_heard, device.just_connected = protocol, now, True
        self.contacted = True
        self._sensor(device, 0)

    def _restarted(self, device: _Device) -> None:
        if self._headings_fixed and not device.lost_heading and self._sensors_on(device):
            device.lost_heading = True
            self.latest.quaternions[self._sensors_on(device)] = np.nan
            say(
                f"tracker {_name((device.mac, 0))} restarted and lost its heading; "
                "it counts as missing until you calibrate again"
            )

    def _keep_alive(self, device: _Device, now: float, skipped: bool) -> None:
        """Any packet shows that the board is connected, so its silent sensors are at rest."""
        for sensor in self._sensors_on(device):
            if skipped and now > self.latest.expiries[sensor]:  # It may have moved unheard.
                self.latest.quaternions[sensor] = np.nan
            if now - self._movements[sensor].time > _MOVING_TIMEOUT / 2:
                self.latest.expiries[sensor] = now + _RESTING_TIMEOUT

    def _handle(self, device: _Device, kind: int, body: bytes) -> list[bytes]:
        if kind == _FEATURES:
            return [_TAKES_BUNDLES]
        if kind in (_SENSOR_INFO, _ERROR):
            number, status = struct.unpack_from(">BB", body)
            if (sensor := self._sensor(device, number)) is not None and (
                kind == _ERROR or status != 1
            ):
                self.latest.quaternions[sensor] = np.nan
            return [struct.pack(">iBB", kind, number, status)] if kind == _SENSOR_INFO else []
        if kind in (_ROTATION, _ROTATION_2):
            self._rotate(device, int(kind == _ROTATION_2), struct.unpack_from(">4f", body))
        elif kind == _ROTATION_DATA:
            number, purpose, *xyzw = struct.unpack_from(">BB4f", body)
            if purpose == 1:
                self._rotate(device, number, xyzw)
        elif kind == _ACCELERATION:
            self._accelerate(device, (body[12:] or b"\0")[0], struct.unpack_from(">3f", body))
        elif kind == _BOTH:
            number, *values = struct.unpack_from(">B7h", body)
            self._rotate(device, number, [value / (1 << 15) for value in values[:4]])
            self._accelerate(device, number, [value / (1 << 7) for value in values[4:]])
        return []

    def _rotate(self, device: _Device, number: int, xyzw: Sequence[float]) -> None:
        if (sensor := self._sensor(device, number)) is None or device.lost_heading:
            return
        now, movement, quaternion = device.last_heard, self._movements[sensor], (xyzw[3], *xyzw[:3])
        # Quaternions that are close lie half their angle apart.
        turned = 2 * math.dist(quaternion, self.latest.quaternions[sensor])
        elapsed = now - movement.time
        is_turning = elapsed < _MOVING_TIMEOUT and turned > _MOVING_SPEED * max(elapsed, 0.01)
        movement.time, movement.steps = now, movement.steps + 1 if is_turning else 0
        timeout = _MOVING_TIMEOUT if movement.steps > 1 else _RESTING_TIMEOUT
        self.latest.quaternions[sensor], self.latest.expiries[sensor] = quaternion, now + timeout

    def _accelerate(self, device: _Device, number: int, xyz: Sequence[float]) -> None:
        x, y, z = xyz
        in_sensor_axes = (x, y, z) if device.protocol >= _ALIGNED_PROTOCOL else (y, -x, z)
        if (sensor := self._sensor(device, number)) is not None:
            with np.errstate(all="ignore"):
                orientation = skeleton.from_quaternions(self.latest.quaternions[sensor])
                self.latest.accelerations[sensor] = np.nan_to_num(
                    orientation @ in_sensor_axes, posinf=0, neginf=0
                )

    def _sensor(self, device: _Device, number: int) -> int | None:
        """Where the map puts it. A tracker that is not in the map is named when first heard."""
        key = device.mac, number
        if key not in self._known_trackers and len(self._known_trackers) < _MAX_DEVICES:
            self._known_trackers.add(key)
            if key not in self._sensors:
                say(f"tracker {_name(key)} is not in the --map")
        return self._sensors.get(key)

    def _sensors_on(self, device: _Device) -> list[int]:
        return [sensor for (mac, _), sensor in self._sensors.items() if mac == device.mac]


def _parse_map(names: Mapping[str, object]) -> tuple[dict[tuple[str, int], int], dict[int, str]]:
    """The sensor for each MAC and number, and the facing of each sensor."""
    sensors, facings = dict[tuple[str, int], int](), dict[int, str]()
    for key, value in names.items():
        mac, _, number = key.partition("/")
        if not re.fullmatch(r"[0-9a-f]{12}", plain(mac)) or (number and not number.isdecimal()):
            raise InputError(f"the sensor map's {key!r} must be MAC or MAC/N")
        tracker, (sensor, facing) = (plain(mac), int(number or 0)), require_placement(value)
        if tracker in sensors or sensor in facings:
            twice = _name(tracker) if tracker in sensors else SENSORS[sensor]
            raise InputError(f"the sensor map has {twice} twice")
        sensors[tracker], facings[sensor] = sensor, facing or "front"
    if sensors and not {PELVIS, STERNUM} & facings.keys():
        raise InputError("the sensor map has no tracker for the pelvis or sternum and needs one")
    return sensors, facings


def _name(tracker: tuple[str, int]) -> str:
    """The tracker as it is written in a sensor map."""
    mac, number = tracker
    return bytes.fromhex(mac).hex(":").upper() + (f"/{number}" if number else "")
