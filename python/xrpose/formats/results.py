"""Output folders: a new run never destroys the results of an earlier one."""

import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path

from xrpose.errors import InputError
from xrpose.formats.files import StrPath

RUN_RESULTS = (
    "poses.npz",
    "motion.bvh",
    "motion.gif",
    "calibration.json",
    "states.csv",
    "report.json",
    "report.html",
    "test-pattern.csv",
    "test-pattern.png",
    "user-[0-9]",
    "user-[0-9][0-9]",
)


def writable_folder(path: StrPath) -> Path:
    """Make the folder and try it now, not after a long run."""
    folder = Path(path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{folder}: cannot be the output folder ({error.strerror})") from None
    return folder


def keep_earlier(folder: Path, patterns: Sequence[str]) -> None:
    """Move what matches `patterns` into the next free `earlier-N` sub-folder."""
    found = [path for pattern in patterns for path in folder.glob(pattern)]
    if found:
        names = (folder / f"earlier-{number}" for number in itertools.count(1))
        earlier = next(name for name in names if not name.exists())
        earlier.mkdir()
        for path in found:
            path.rename(earlier / path.name)
