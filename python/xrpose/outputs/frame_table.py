"""Writes each frame's time and loss flag as CSV, since BVH has no field for them."""

import itertools
from pathlib import Path

import numpy as np

from xrpose.formats.files import StrPath
from xrpose.formats.rows import write_csv


def write_frame_table(times: np.ndarray, lost: np.ndarray, path: StrPath) -> None:
    rows = zip(itertools.count(), times.round(4), lost.astype(int), strict=False)
    write_csv(Path(path), itertools.chain([("frame", "time", "lost")], rows))
