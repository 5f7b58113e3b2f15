"""Opens motion to send, whatever its format."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from xrpose.body.generated import ROUTINES, generate
from xrpose.body.resample import resample
from xrpose.body.track import CHUNK_FRAMES, Track
from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.formats.tables import read_json
from xrpose.imu import frame, gaps
from xrpose.imu.anatomy import BodyCheck
from xrpose.imu.calibration import Calibration, HeldPose, Readings, calibrate_recording
from xrpose.imu.frame import FRAME_SIZE
from xrpose.imu.virtual import virtual_imus
from xrpose.inputs.bvh import BvhReader
from xrpose.inputs.data_sets import read_amass, read_dip
from xrpose.inputs.exports import find_exports, read_exports
from xrpose.inputs.mvnx import read_mvnx
from xrpose.inputs.notices import say
from xrpose.inputs.retarget import retarget

SUFFIXES = (".bvh", ".npz", ".pkl", ".mvnx")


@dataclass(frozen=True)
class Motion:
    """A performance at 60 Hz: its true poses, what real sensors recorded, or both.

    Attributes:
        missing_shares: for each real sensor found, the share of frames in which it had no reading
            before short gaps were bridged.
        unused: tables in a folder of exports that belong to no sensor.
    """

    poses: Track | None = None
    recorded: Track | None = None
    calibration: Calibration | None = None
    missing_shares: dict[str, float] = field(default_factory=dict)
    unused: Sequence[Path] = ()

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

    Real sensors are listed on standard error, and refused if they show an impossible body.

    Args:
        source: a BVH, AMASS, DIP-IMU or MVNX file, a folder of sensor exports, or the name of a
            generated routine ("demo" by default).
        calibrate: for raw sensors: `tpose` or `npose`, perhaps with `@START:END`, or a saved file.
        names: a JSON file with a BVH's joint map, or a folder's sensor map.
    """
    motion = read_motion(source, calibrate, names)
    if motion.recorded is not None:
        check = BodyCheck(source, HeldPose.parse(calibrate) if calibrate else None)
        for chunk in motion.recorded.chunks():
            check.add(chunk)
        check.require_possible()
        say(f"{source}: {gaps.describe_shares(motion.missing_shares)}")
    if motion.unused:
        files = ", ".join(path.name for path in motion.unused)
        say(f"{source}: not used, since no sensor is named for them: {files}")
    return motion


def read_motion(
    source: StrPath | None = None, calibrate: str | None = None, names: StrPath | None = None
) -> Motion:
    """As `load_motion`, but it prints nothing and takes any body as it is."""
    source = os.fspath(source or "demo")
    path, mapping = Path(source), read_json(names) if names else None
    if source not in ROUTINES and path.is_dir():
        if not calibrate:
            raise InputError(f"{path}: raw sensors need --calibrate tpose or npose[@START:END]")
        files, unused = find_exports(path, mapping)
        motion = _calibrated(read_exports(path, files), calibrate, named=files)
        return replace(motion, unused=unused)
    kind = "routine" if source in ROUTINES else _kind(path)
    if names and kind in ("routine", ".mvnx", ".npz", ".pkl"):
        raise InputError(f"{source}: has no use for --map, which is for BVH, exports and SlimeVR")
    if kind == "routine":
        motion = Motion(Track([generate(source)]))
    elif kind == ".mvnx":
        take = read_mvnx(path)
        poses = _track(take.poses, take.rate)
        if take.readings and take.calibration:
            return _calibrated(take.readings, calibrate or take.calibration, poses)
        motion = Motion(poses)
    elif kind == ".npz":
        motion = Motion(_track(*read_amass(path)))
    elif kind == ".pkl":
        frames, truth = read_dip(path)
        found = frame.present(frames).sum(axis=0) > 0
        motion = _bridged([frames], found, None if truth is None else Track([truth]))
    else:
        with open(source, encoding="utf-8-sig", errors="replace") as file:
            reader = BvhReader(file, source)
            motion = Motion(Track(resample(retarget(reader, source, mapping), reader.rate)))
    if calibrate:
        raise InputError(f"{source}: holds no raw sensor readings to calibrate")
    return motion


def load_poses(source: StrPath | None = None) -> Track:
    """The true poses of `read_motion`."""
    if (poses := read_motion(source).poses) is None:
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


def _calibrated(
    readings: Readings,
    how: str | Calibration,
    poses: Track | None = None,
    named: Iterable[int] = (),
) -> Motion:
    """The sensors in `named` count as found even if they have no reading."""
    if isinstance(how, str):
        held = HeldPose.parse(how)
        how = calibrate_recording(readings, held) if held else Calibration.load(how)
    starts = range(0, len(readings.quaternions), CHUNK_FRAMES)
    chunks = (how(readings.cut(start, start + CHUNK_FRAMES)) for start in starts)
    found = readings.present.sum(axis=0) > 0
    found[list(named)] = True
    return replace(_bridged(chunks, found, poses), calibration=how)


def _bridged(chunks: Iterable[np.ndarray], found: np.ndarray, poses: Track | None) -> Motion:
    measured = Track(chunks, FRAME_SIZE)
    counts = np.sum([frame.present(chunk).sum(axis=0) for chunk in measured.chunks()], axis=0)
    shares = gaps.missing_shares(counts, len(measured), found)
    return Motion(poses, Track(gaps.bridge_recording(measured), FRAME_SIZE), missing_shares=shares)
