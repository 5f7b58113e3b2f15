"""The files that one person's poses are written to."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from xrpose.body.track import Track
from xrpose.outputs.amass import write_amass
from xrpose.outputs.bvh import write_bvh
from xrpose.outputs.frame_table import write_frame_table

# By file name. Each takes a path, the poses, and each frame's time and loss flag.
WRITERS: dict[str, Callable[[Path, Track, np.ndarray, np.ndarray], None]] = {
    "poses.npz": lambda path, poses, times, lost: write_amass(poses, path, lost, times),
    "motion.bvh": lambda path, poses, times, lost: write_bvh(poses, path),
    "frames.csv": lambda path, poses, times, lost: write_frame_table(times, lost, path),
}
