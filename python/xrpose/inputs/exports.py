"""A folder of per-sensor text exports from Xsens MT Manager or the DOT app."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from xrpose.errors import InputError
from xrpose.formats.tables import Table, plain, read_json
from xrpose.imu.calibration import require_placement
from xrpose.imu.frame import SENSORS
from xrpose.imu.names import find_sensor
from xrpose.inputs import series
from xrpose.inputs.interpolation import Timed
from xrpose.inputs.reader import Motion, Reader, Source

_SUFFIXES = (".csv", ".txt", ".tsv")
_QUATERNIONS = (["quatq0", "quatq1", "quatq2", "quatq3"], ["quatw", "quatx", "quaty", "quatz"])
_ANGLES = (["roll", "pitch", "yaw"], ["eulerx", "eulery", "eulerz"])
_MATRIX = [f"mat{row}{column}" for row in "123" for column in "123"]
_FREE_ACCELERATION = [[f"freeacc{axis}" for axis in axes] for axes in ("xyz", "enu")]
_SPECIFIC_FORCE = ["accx", "accy", "accz"]
_GYROSCOPE = ["gyrx", "gyry", "gyrz"]
_FIELD = ["magx", "magy", "magz"]


def _read(source: Source) -> Motion:
    folder = source.path
    if not folder.is_dir():
        raise InputError(f"{folder}: is one sensor's export; give the folder that holds them all")
    series.require_calibrate(source)
    sensor_map = _sensor_map(folder, source.mapping)
    files, unused = find_exports(folder, sensor_map)
    placements = map(require_placement, (sensor_map or {}).values())
    facings = {index: facing for index, facing in placements if facing}
    motion = series.series_motion(read_sensors(files), source, facings)
    return replace(motion, unused=unused)


def _recognises(source: Source) -> bool:
    return source.path.is_dir() or b"packetcounter" in source.head.lower()


READER = Reader(_read, _recognises, takes_map=True)


def read_sensors(files: Mapping[int, Path]) -> dict[int, Timed]:
    sensors = {index: _read_sensor(path) for index, path in files.items()}
    period = max(clock for _, clock in sensors.values())
    anchor = next(iter(sensors.values()))[0][0][0]
    # The counter wraps, and may have done so between one sensor's first sample and another's.
    return {
        index: (times - period * np.rint((times[0] - anchor) / period), values)
        for index, ((times, values), _) in sensors.items()
    }


def _sensor_map(folder: Path, given: Mapping[str, object] | None) -> Mapping[str, object] | None:
    if given is not None:
        return given
    files = (path for path in sorted(folder.iterdir()) if not path.name.startswith("."))
    return next((read_json(path) for path in files if plain(path.name) == "sensormapjson"), None)


def find_exports(
    folder: Path, sensor_map: Mapping[str, object] | None
) -> tuple[dict[int, Path], list[Path]]:
    """Each sensor's file, and the tables that belong to no sensor.

    Args:
        sensor_map: a part of each file's name, and its sensor. By default the folder's
            `sensor_map.json`, and without that the file names must name the sensors.
    """
    files = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    sensor_map = _sensor_map(folder, sensor_map)
    files = [path for path in files if path.suffix.lower() in _SUFFIXES]
    if sensor_map is None:
        pairs = [(_named_in(path.stem), path) for path in files]
    else:
        pairs = []
        for key, name in sensor_map.items():
            if not (matches := [path for path in files if plain(key) in plain(path.name)]):
                raise InputError(f"{folder}: the sensor map's {key!r} is in no export's name")
            pairs += [(require_placement(name)[0], path) for path in matches]
    found: dict[int, Path] = {}
    for index, path in pairs:
        if index is not None and found.setdefault(index, path) != path:
            raise InputError(f"{found[index]} and {path.name} are both the {SENSORS[index]}")
    if len(set(found.values())) < len(found):
        raise InputError(f"{folder}: two keys of the sensor map match the same file")
    if not found:
        raise InputError(f"{folder}: no export in it is named for a sensor, or in a sensor map")
    return found, [path for path in files if path not in found.values()]


def _named_in(stem: str) -> int | None:
    """The sensor named by the longest run of words in `stem`."""
    words = re.split(r"[\W_]+", stem)
    runs = (words[at : at + size] for size in (3, 2, 1) for at in range(len(words) - size + 1))
    return next((index for run in runs if (index := find_sensor("".join(run))) is not None), None)


def _read_sensor(path: Path) -> tuple[Timed, float]:
    """The samples, and after how many seconds their clock wraps."""
    clocks = {"packetcounter", "sampletimefine"}
    table = Table(path, lambda names: bool(clocks & set(names)), "PacketCounter or SampleTimeFine")
    ticks, modulus, rate = _clock(table)
    values = _values(table)
    timed = np.isfinite(ticks)
    if (ticks[timed] % 1).any() or len(np.unique(ticks[timed])) < min(timed.sum(), modulus) / 2:
        raise InputError(f"{path}: its counter was rounded or grouped; save it as whole numbers")
    ticks, first = np.unique(np.unwrap(ticks[timed], period=modulus), return_index=True)
    if not len(ticks):
        raise InputError(f"{path}: no row has a time")
    return (ticks / rate, values[timed][first]), modulus / rate


def _values(table: Table) -> np.ndarray:
    if (quaternions := _quaternions(table)) is None:
        if not table.has(_GYROSCOPE + _SPECIFIC_FORCE):
            raise InputError(
                f"{table.path}: has no orientation: export quaternions, angles or a matrix, "
                "or Gyr_* and Acc_*"
            )
        field = table.numbers(_FIELD) if table.has(_FIELD) else None
        return series.raw_values(table.numbers(_GYROSCOPE), table.numbers(_SPECIFIC_FORCE), field)
    if free := next(filter(table.has, _FREE_ACCELERATION), None):
        accelerations = table.numbers(free)
    elif table.has(_SPECIFIC_FORCE):
        accelerations = series.in_world(quaternions, table.numbers(_SPECIFIC_FORCE))
    else:
        accelerations = np.zeros((len(quaternions), 3))
    return np.hstack([quaternions, accelerations])


def _clock(table: Table) -> tuple[np.ndarray, int, float]:
    """Each row's tick, where ticks wrap, and ticks a second."""
    is_dot = table.has(["quatw"]) or table.has(["eulerx"]) or "devicetag" in plain(table.title)
    stated = re.search(r"(?i)(?:update|output)\s*rate\W*(\d+(?:[.,]\d+)?)", table.title)
    if table.has(["sampletimefine"]) and (is_dot or not stated):
        ticks = table.numbers(["sampletimefine"])[:, 0]
        if np.isfinite(ticks).any():
            return ticks, 1 << 32, 1e6 if is_dot else 1e4
    if not (
        stated and table.has(["packetcounter"]) and (rate := float(stated[1].replace(",", ".")))
    ):
        raise InputError(f"{table.path}: states no rate; add a first line: // Update Rate: 60Hz")
    return table.numbers(["packetcounter"])[:, 0], 1 << 16, rate


def _quaternions(table: Table) -> np.ndarray | None:
    if names := next(filter(table.has, _QUATERNIONS), None):
        return series.unit_quaternions(table.numbers(names), table.path)
    if table.has(_MATRIX):
        values = table.numbers(_MATRIX)
        known = abs(np.linalg.det(np.nan_to_num(values).reshape(-1, 3, 3)) - 1) < 0.1
        rotations = Rotation.from_matrix(
            np.where(known[:, None], values, np.eye(3).ravel()).reshape(-1, 3, 3)
        )
    elif names := next(filter(table.has, _ANGLES), None):
        known = np.isfinite(values := table.numbers(names)).all(axis=1)
        rotations = Rotation.from_euler("xyz", np.where(known[:, None], values, 0), degrees=True)
    else:
        return None
    return np.where(known[:, None], np.roll(rotations.as_quat(), 1, axis=1), np.nan)
