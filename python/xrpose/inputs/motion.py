"""Opens motion to send, whatever its format."""

import os

from xrpose.body.track import Track
from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.formats.tables import read_json
from xrpose.imu import gaps
from xrpose.imu.anatomy import BodyCheck
from xrpose.imu.calibration import HeldPose
from xrpose.inputs import amass, bvh, dip, exports, mvnx, opensense, routines, wide
from xrpose.inputs.notices import say
from xrpose.inputs.reader import Motion, Reader, Source

# The first that recognises a source reads it. Routines come first, since they are not files.
READERS = (
    routines.READER,
    amass.READER,
    dip.READER,
    mvnx.READER,
    exports.READER,
    bvh.READER,
    opensense.READER,
    wide.READER,
)
_BY_SUFFIX = {reader.suffix: reader for reader in READERS if reader.suffix}
SUFFIXES = tuple(sorted(_BY_SUFFIX))


def load_motion(
    source: StrPath | None = None, calibrate: str | None = None, names: StrPath | None = None
) -> Motion:
    """Read all of `source` now, so that a fault near its end shows before anything is sent.

    Real sensors are listed on standard error, and refused if they show an impossible body.

    Args:
        source: a BVH, SMPL, DIP-IMU, MVNX or OpenSense file, a table of sensors, a folder of sensor
            exports, or the name of a generated routine ("demo" by default).
        calibrate: for raw sensors: `tpose` or `npose`, perhaps with `@START:END`, or a saved file.
        names: a JSON file with a BVH's joint map, or a sensor map.
    """
    motion = read_motion(source, calibrate, names)
    if motion.recorded is not None:
        check = BodyCheck(source, HeldPose.parse(calibrate) if calibrate else None)
        for chunk in motion.recorded.chunks():
            check.add(chunk)
        check.require_possible()
        say(f"{source}: {gaps.describe_shares(motion.missing_shares)}")
    if motion.calibration is not None and motion.calibration.lacks_pelvis:
        say(f"{source}: with no sensor on the pelvis, it is estimated from the sternum and thighs")
    if motion.unused:
        files = ", ".join(path.name for path in motion.unused)
        say(f"{source}: not used, since no sensor is named for them: {files}")
    return motion


def read_motion(
    source: StrPath | None = None, calibrate: str | None = None, names: StrPath | None = None
) -> Motion:
    """As `load_motion`, but it prints nothing and does not check the joints' ranges."""
    given = Source(os.fspath(source or "demo"), calibrate, read_json(names) if names else None)
    reader = _find_reader(given)
    if names and not reader.takes_map:
        raise InputError(
            f"{given.name}: has no use for --map, which is for BVH, sensor tables and SlimeVR"
        )
    motion = reader.read(given)
    if calibrate and motion.calibration is None:
        raise InputError(f"{given.name}: holds no raw sensor readings to calibrate")
    return motion


def load_poses(source: StrPath | None = None) -> Track:
    """The true poses of `read_motion`."""
    if (poses := read_motion(source).poses) is None:
        raise InputError(f"{source}: has no true poses")
    return poses


def _find_reader(source: Source) -> Reader:
    """By contents, then by suffix. The BVH reader explains a file that matches neither."""
    by_suffix = _BY_SUFFIX.get(source.path.suffix.lower(), bvh.READER)
    return next((reader for reader in READERS if reader.recognises(source)), by_suffix)
