"""Xsens MVNX files, versions 3 and 4: the sensors' readings, and MVN's own poses."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from xrpose.body import skeleton
from xrpose.clock import FRAME_RATE
from xrpose.errors import InputError
from xrpose.imu.calibration import GRAVITY, Calibration, Readings
from xrpose.imu.frame import SENSORS
from xrpose.imu.names import find_sensor
from xrpose.inputs import xsens
from xrpose.inputs.interpolation import interpolate_readings
from xrpose.inputs.reader import Motion, Reader, Source, calibrated_motion, resampled_track

MAX_BYTES = 16 << 30
_ROWS = (
    "orientation",
    "position",
    "sensorOrientation",
    "sensorFreeAcceleration",
    "sensorAcceleration",
)


@dataclass(frozen=True)
class Take:
    """`poses` [n, 75] are at `rate`. The rest is None where the file holds no sensor data."""

    poses: np.ndarray
    rate: float
    readings: Readings | None = None
    calibration: Calibration | None = None


def _read(source: Source) -> Motion:
    take = _read_take(source.path)
    poses = resampled_track(take.poses, take.rate)
    if take.readings and take.calibration:
        return calibrated_motion(take.readings, source.calibrate or take.calibration, poses)
    return Motion(poses)


def _recognises(source: Source) -> bool:
    return b"<mvnx" in source.head or b"<?xml" in source.head[:20]


READER = Reader(_read, _recognises, ".mvnx")


def _read_take(path: Path) -> Take:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 30} GiB")
    try:
        return _take(*_parse(path))
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: cut off, or not XML ({error})") from None
    except (ValueError, LookupError) as error:
        raise InputError(f"{path}: not a usable MVNX file ({error})") from None


def _parse(path: Path) -> tuple[dict[str, np.ndarray], list[str], float]:
    rows, sensors, rate = defaultdict[str, list[np.ndarray]](list), [], 0.0
    for _, element in ElementTree.iterparse(path):
        tag = element.tag.rpartition("}")[2]
        if tag == "sensor":
            sensors.append(element.get("label", ""))
        elif tag == "subject":
            rate = float(element.get("frameRate", "0"))
        elif tag == "frame":
            for part in element if element.get("type") == "normal" else ():
                if (name := part.tag.rpartition("}")[2]) in _ROWS:
                    rows[name].append(np.array((part.text or "").split(), np.float32))
            element.clear()
    if not (rows["orientation"] and 1 <= rate <= 10_000):
        raise ValueError("it has no frames with orientations, or no frameRate")
    return {name: np.stack(values) for name, values in rows.items()}, sensors, rate


def _take(rows: dict[str, np.ndarray], labels: list[str], rate: float) -> Take:
    count = len(rows["orientation"])
    segments = xsens.segment_rotations(rows["orientation"].reshape(count, -1, 4))
    root = rows["position"][:, :3] @ xsens.AXES.T if "position" in rows else np.zeros((count, 3))
    if not (np.isfinite(segments).all() and np.isfinite(root).all()):
        raise ValueError("a segment's orientation or position is missing")
    poses = skeleton.to_poses(segments[:, xsens.JOINT_SEGMENTS], root)
    if "sensorOrientation" not in rows:
        return Take(poses, rate)
    quaternions = rows["sensorOrientation"].reshape(count, len(labels), 4)
    if "sensorAcceleration" in rows:
        specific_force = rows["sensorAcceleration"].reshape(count, -1, 3, 1)
        accelerations = (skeleton.from_quaternions(quaternions) @ specific_force)[..., 0] - (
            0,
            0,
            GRAVITY,
        )
    else:
        free = rows.get("sensorFreeAcceleration", np.zeros((count, 3 * len(labels))))
        accelerations = free.reshape(count, -1, 3)
    values, times = np.concatenate([quaternions, accelerations], 2), np.arange(count) / rate
    indices = {
        index: at for at, name in enumerate(labels) if (index := find_sensor(name)) is not None
    }
    readings = interpolate_readings(
        {i: (times, values[:, at]) for i, at in indices.items()}, 0, times[-1]
    )
    # The file does not store the sensors' mountings, so they come from the first readings.
    first = np.isfinite(readings.quaternions[..., 0]).argmax(axis=0)
    sensors = np.arange(len(SENSORS))
    raw = xsens.AXES @ skeleton.from_quaternions(readings.quaternions[first, sensors])
    carriers = segments[np.rint(first * rate / FRAME_RATE).astype(int), xsens.SENSOR_SEGMENTS]
    world, rest = np.tile(xsens.AXES, (len(SENSORS), 1, 1)), np.zeros((len(SENSORS), 3))
    return Take(poses, rate, readings, Calibration(world, raw.swapaxes(1, 2) @ carriers, rest))
