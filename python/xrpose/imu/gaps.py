"""Gaps in real sensors' readings: how much is missing, and bridging the short ones."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from xrpose.body import skeleton
from xrpose.body.track import CHUNK_FRAMES, Track
from xrpose.imu import frame
from xrpose.imu.frame import SENSOR_OF_VALUE, SENSORS

# In frames. Beyond these, the pose model's estimate of an absent sensor takes over.
LONGEST_INTERPOLATION = 15
LONGEST_EXTRAPOLATION = 6
_DAMPING = 0.9  # Of a sensor's speed, each frame that it is extrapolated.


def missing_shares(counts: np.ndarray, total: int, found: np.ndarray) -> dict[str, float]:
    """For each sensor in `found`, bool [17], the share of `total` frames not in its `counts`."""
    return {SENSORS[at]: float((total - counts[at]) / max(total, 1)) for at in found.nonzero()[0]}


def name_sensors(sensors: Iterable[str]) -> str:
    names = list(sensors)
    if len(names) == len(SENSORS):
        return f"all {len(SENSORS)} sensors"
    return f"{len(names)} of {len(SENSORS)} sensors ({', '.join(names)})"


def describe_shares(shares: Mapping[str, float]) -> str:
    """One line on the sensors found, and on the share of each that is missing."""
    gaps = [f"{name} {100 * share:.3g}%" for name, share in shares.items() if share]
    missing = f"readings missing: {', '.join(gaps)}" if gaps else "no reading is missing"
    others = ", the others 0%" if 0 < len(gaps) < len(shares) else ""
    return f"found {name_sensors(shares)}; {missing}{others}"


def bridge_recording(recorded: Track) -> Iterator[np.ndarray]:
    """The chunks of `recorded`, as `bridge` would give them for the whole."""
    for start in range(0, len(recorded), CHUNK_FRAMES):
        first = max(start - LONGEST_INTERPOLATION, 0)
        window = recorded[first : start + CHUNK_FRAMES + LONGEST_INTERPOLATION]
        yield bridge(window)[start - first :][:CHUNK_FRAMES]


def bridge(frames: np.ndarray) -> np.ndarray:
    """Frames [n, 204] with short gaps interpolated. One at either end takes the nearest reading.

    A frame in which no sensor has a reading stays empty, so that it is counted as lost.
    """
    present, count = frame.present(frames), len(frames)
    rows = np.arange(count)[:, None]
    before = np.maximum.accumulate(np.where(present, rows, -1))
    after = np.minimum.accumulate(np.where(present, rows, count)[::-1])[::-1]
    longest = np.where(
        (before < 0) | (after == count), LONGEST_EXTRAPOLATION, LONGEST_INTERPOLATION
    )
    gaps = ~present & present.any(axis=0) & present.any(axis=1, keepdims=True)
    row, sensor = np.nonzero(gaps & (after - before - 1 <= longest))
    if not len(row):
        return frames
    before, after = before[row, sensor], after[row, sensor]
    before, after = np.where(before < 0, after, before), np.where(after == count, before, after)
    weight = ((row - before) / np.maximum(after - before, 1))[:, None]
    orientations, accelerations = frame.split(frames.copy())
    start = orientations[before, sensor]
    turn = skeleton.to_axis_angles(start.swapaxes(1, 2) @ orientations[after, sensor])
    orientations[row, sensor] = start @ skeleton.to_matrices(weight * turn)
    change = accelerations[after, sensor] - accelerations[before, sensor]
    accelerations[row, sensor] = accelerations[before, sensor] + weight * change
    return frame.join(orientations, accelerations)


class LiveBridge:
    """Bridges gaps with no delay: a missing sensor keeps its angular velocity, with damping.

    A frame in which no sensor has a reading stays empty, so that it is counted as lost.
    """

    def __init__(self) -> None:
        self._before = self._last = np.full((1, frame.FRAME_SIZE), np.nan, np.float32)
        self._ages = np.zeros(len(SENSORS), int)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """One frame [204], with its short gaps filled."""
        present = frame.present(values[None])[0]
        self._ages = np.where(present, 0, self._ages + 1)
        short = ~present & (self._ages <= LONGEST_EXTRAPOLATION) & frame.present(self._last)[0]
        if present.any() and short.any():
            values = np.where(short[SENSOR_OF_VALUE], self._predict(), values)
        self._before, self._last = self._last, values[None]
        return values

    def _predict(self) -> np.ndarray:
        orientations, accelerations = frame.split(self._last)
        steps = frame.split(self._before)[0].swapaxes(2, 3) @ orientations
        turns = skeleton.to_axis_angles(np.where(np.isfinite(steps), steps, np.eye(3)))
        return frame.join(orientations @ skeleton.to_matrices(_DAMPING * turns), accelerations)[0]
