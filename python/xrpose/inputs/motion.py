"""Opens motion to send, whatever its format."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from xrpose.body.generated import ROUTINES, generate
from xrpose.body.resample import resample
from xrpose.body.track import CHUNK_FRAMES, Track
from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.formats.tables import read_json
from xrpose.imu.calibration import Calibration, HeldPose, Readings, calibrate_recording
from xrpose.imu.frame import FRAME_SIZE
from xrpose.imu.virtual import virtual_imus
from xrpose.inputs.bvh import BvhReader
from xrpose.inputs.data_sets import read_amass, read_dip
from xrpose.inputs.exports import read_exports
from xrpose.inputs.mvnx import read_mvnx
from xrpose.inputs.retarget import retarget

SUFFIXES = (".bvh", ".npz", ".pkl", ".mvnx")


@dataclass(frozen=True)
class Motion:
    """A performance at 60 Hz: its true poses, what real sensors recorded, or both."""

    poses: Track | None = None
    recorded: Track | None = None
    calibration: Calibration | None = None

    def __len__(self) -> int:
        return min(len(track) for track in (self.poses, self.recorded) if track is not None)

    def imus(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """IMU frames [stop - start, 204]: the recorded ones, or else virtual ones."""
        if self.recorded is not None:
            return self.recorded[start : len(self) if stop is None else stop]
        assert self.poses is not None
        return virtual_imus(self.poses, start, stop)


def load_motion(
    source: StrPath | None = None, calibrate: str | None = None, names: StrPath | None = None
) -> Motion:
    """Read all of `source` now, so that a fault near its end shows before anything is sent.

    Args:
        source: a BVH, AMASS, DIP-IMU or MVNX file, a folder of sensor exports, or the name of a
            generated routine ("demo" by default).
        calibrate: for raw sensors: `tpose` or `npose`, perhaps with `@START:END`, or a saved file.
        names: a JSON file with a BVH's joint map, or a folder's sensor map.
    """
    source = os.fspath(source or "demo")
    path, mapping = Path(source), read_json(names) if names else None
    if source in ROUTINES:
        motion = Motion(Track([generate(source)]))
    elif path.is_dir():
        if not calibrate:
            raise InputError(f"{path}: raw sensors need --calibrate tpose or npose[@START:END]")
        return _calibrated(read_exports(path, mapping), calibrate)
    elif (kind := _kind(path)) == ".mvnx":
        take = read_mvnx(path)
        poses = _track(take.poses, take.rate)
        if take.readings and take.calibration:
            return _calibrated(take.readings, calibrate or take.calibration, poses)
        motion = Motion(poses)
    elif kind == ".npz":
        motion = Motion(_track(*read_amass(path)))
    elif kind == ".pkl":
        frames, truth = read_dip(path)
        motion = Motion(None if truth is None else Track([truth]), Track([frames], FRAME_SIZE))
    else:
        with open(source, encoding="utf-8-sig", errors="replace") as file:
            reader = BvhReader(file, source)
            motion = Motion(Track(resample(retarget(reader, source, mapping), reader.rate)))
    if calibrate:
        raise InputError(f"{source}: holds no raw sensor readings to calibrate")
    return motion


def load_poses(source: StrPath | None = None) -> Track:
    """The true poses of `load_motion`."""
    if (poses := load_motion(source).poses) is None:
        raise InputError(f"{source}: has no true poses")
    return poses


def _kind(path: Path) -> str:
    """By what the file starts with, and failing that by its suffix."""
    with path.open("rb") as file:
        start = file.read(4096)
    if start.startswith(b"PK"):
        return ".npz"
    if start.startswith((b"\x80", b"(dp")):
        return ".pkl"
    if b"<mvnx" in start or b"<?xml" in start[:20]:
        return ".mvnx"
    if b"packetcounter" in start.lower():
        raise InputError(f"{path}: is one sensor's export; give the folder that holds them all")
    return ".bvh" if b"hierarchy" in start.lower() else path.suffix.lower()


def _track(poses: np.ndarray, rate: float) -> Track:
    return Track(resample(np.split(poses, range(CHUNK_FRAMES, len(poses), CHUNK_FRAMES)), rate))


def _calibrated(readings: Readings, how: str | Calibration, poses: Track | None = None) -> Motion:
    if isinstance(how, str):
        held = HeldPose.parse(how)
        how = calibrate_recording(readings, held) if held else Calibration.load(how)

    def chunks() -> Iterator[np.ndarray]:
        for start in range(0, len(readings.quaternions), CHUNK_FRAMES):
            yield how(readings.cut(start, start + CHUNK_FRAMES))

    return Motion(poses, Track(chunks(), FRAME_SIZE), how)
