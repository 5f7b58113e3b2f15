"""The server's side of the SlimeVR trackers' UDP protocol."""

import logging
import struct
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from xrpose.body import skeleton
from xrpose.errors import InputError, require_one_of
from xrpose.formats.tables import plain
from xrpose.imu.calibration import FACINGS, Calibration
from xrpose.imu.names import require_sensor
from xrpose.inputs.latest import Address, Latest

_ROTATION, _HANDSHAKE, _ACCELERATION, _SENSOR_INFO, _ROTATION_2 = 1, 3, 4, 15, 16
_ROTATION_DATA, _BOTH, _BUNDLE = 17, 23, 100
_GREETING = b"\x03Hey OVR =D 5".ljust(64, b"\0")
_HEARTBEAT = struct.pack(">iq", 1, 0)
# Earlier firmware gives accelerations in axes that are not the orientation's; they are left out.
_ALIGNED_PROTOCOL = 22
_MOST_DEVICES = 256


@dataclass
class _Device:
    mac: str
    protocol: int
    packet: int = 0
    greeted: float = 0.0


class SlimeVr:
    """Args: `names`, from `MAC` or `MAC/N` (its Nth sensor) to `SENSOR` or `SENSOR:FACING`."""

    port = 6969
    calibration: Calibration | None = None

    def __init__(self, names: Mapping[str, object]) -> None:
        self._sensors: dict[tuple[str, int], int | None] = {}
        facings = {}
        for key, value in names.items():
            (mac, _, number), (name, _, facing) = key.partition("/"), str(value).partition(":")
            if number and not number.isdecimal():
                raise InputError(f"the sensor map's {key!r} must be MAC or MAC/N")
            sensor = self._sensors[plain(mac), int(number or 0)] = require_sensor(
                name, "the sensor map"
            )
            facings[sensor] = facing.lower() or "front"
            require_one_of("a tracker's facing", facings[sensor], FACINGS)
        self.facings: Mapping[int, str] | None = facings
        # A tracker at rest sends no rotations, so any packet from its board shows that it lives.
        self.latest, self._devices = Latest(patience=1.5), dict[Address, _Device]()

    def receive(self, datagram: bytes, sender: Address, now: float) -> list[bytes]:
        (kind, number), body = struct.unpack_from(">iq", datagram), datagram[12:]
        if kind == _HANDSHAKE:
            protocol, length = struct.unpack_from(">24xiB", body)
            if len(self._devices) >= _MOST_DEVICES:
                del self._devices[next(iter(self._devices))]
            self._devices[sender] = _Device(body[29 + length :][:6].hex(), protocol)
            return [_GREETING]
        device = self._devices.get(sender)
        if device is None or 0 < number <= device.packet:
            return []
        device.packet, replies = number, []
        for (mac, _), sensor in self._sensors.items():
            if mac == device.mac and sensor is not None:
                self.latest.heard[sensor] = now
        while kind == _BUNDLE and body:
            [length] = struct.unpack_from(">H", body)
            inner, body = body[2 : 2 + length], body[2 + length :]
            replies += self._handle(device, int.from_bytes(inner[:4], "big"), inner[4:])
        replies += self._handle(device, kind, body)
        if now - device.greeted > 0.5:  # A tracker that hears nothing for 3 s hangs up.
            device.greeted = now
            replies.append(_HEARTBEAT)
        return replies

    def _handle(self, device: _Device, kind: int, body: bytes) -> list[bytes]:
        if kind == _SENSOR_INFO:
            number, status = struct.unpack_from(">BB", body)
            if status != 1:
                self._rotate(device, number, [np.nan] * 4)
            return [struct.pack(">iBB", _SENSOR_INFO, number, status)]
        if kind in (_ROTATION, _ROTATION_2):
            self._rotate(device, int(kind == _ROTATION_2), list(struct.unpack_from(">4f", body)))
        elif kind == _ROTATION_DATA:
            number, purpose, *xyzw = struct.unpack_from(">BB4f", body)
            if purpose == 1:
                self._rotate(device, number, xyzw)
        elif kind == _ACCELERATION:
            self._accelerate(device, (body[12:] or b"\0")[0], struct.unpack_from(">3f", body))
        elif kind == _BOTH:
            number, *values = struct.unpack_from(">B7h", body)
            self._rotate(device, number, [value / (1 << 15) for value in values[:4]])
            self._accelerate(device, number, tuple(value / (1 << 7) for value in values[4:]))
        return []

    def _rotate(self, device: _Device, number: int, xyzw: list[float]) -> None:
        if (device.mac, number) not in self._sensors and len(self._sensors) < _MOST_DEVICES:
            self._sensors[device.mac, number] = None
            logging.getLogger(__name__).warning(
                f"tracker {device.mac}/{number} is not in the --map"
            )
        if (sensor := self._sensors.get((device.mac, number))) is not None:
            self.latest.quaternions[sensor] = np.roll(xyzw, 1)

    def _accelerate(self, device: _Device, number: int, felt: tuple[float, ...]) -> None:
        sensor = self._sensors.get((device.mac, number))
        if sensor is not None and device.protocol >= _ALIGNED_PROTOCOL:
            with np.errstate(all="ignore"):
                turn = skeleton.from_quaternions(self.latest.quaternions[sensor])
                self.latest.accelerations[sensor] = np.nan_to_num(turn @ felt)
