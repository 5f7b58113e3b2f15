"""Xsens MVN's real-time network stream."""

import struct
from collections.abc import Mapping

import numpy as np

from xrpose.imu.calibration import Calibration
from xrpose.imu.frame import SENSORS
from xrpose.inputs import xsens
from xrpose.inputs.latest import Address, Latest

# Type, sample counter, datagram counter, items, time code, character, and seven more bytes.
_HEADER = struct.Struct(">6sIBBIB7x")
# Each item is a segment's number from 1 and these floats. Position + Orientation (Quaternion):
_POSE = b"MXTP02", struct.Struct(">i12x4f")
# Linear Segment Kinematics, where the acceleration follows position and velocity:
_KINEMATICS = b"MXTP21", struct.Struct(">i24x3f")
_SENSOR_OF = {int(segment) + 1: sensor for sensor, segment in enumerate(xsens.SENSOR_SEGMENTS)}
_REORDERED = 240


class Mvn:
    """The first character's segments, which MVN has calibrated, stand in for the sensors."""

    port = 9763
    facings: Mapping[int, str] | None = None

    def __init__(self, names: Mapping[str, object]) -> None:
        world = np.tile(xsens.AXES, (len(SENSORS), 1, 1))
        rest = np.zeros((len(SENSORS), 3))
        self.calibration: Calibration | None = Calibration(world, world.swapaxes(1, 2), rest)
        self.latest, self._sample = Latest(patience=0.25), 0

    def receive(self, datagram: bytes, sender: Address, now: float) -> list[bytes]:
        kind, sample, _, count, _, character = _HEADER.unpack_from(datagram)
        item = dict([_POSE, _KINEMATICS]).get(kind)
        late = 0 < self._sample - sample < _REORDERED and now - self.latest.heard.max() < 0.1
        if item is None or character or late:
            return []
        items = [item.unpack_from(datagram, _HEADER.size + at * item.size) for at in range(count)]
        self._sample = sample
        for segment, *values in items:
            if (sensor := _SENSOR_OF.get(segment)) is None:
                continue
            if kind == _POSE[0]:
                self.latest.quaternions[sensor], self.latest.heard[sensor] = values, now
            else:
                self.latest.accelerations[sensor] = values
        return []
