"""What the inputs tell the person at the terminal."""

import sys

import numpy as np

from xrpose.imu.calibration import Calibration
from xrpose.imu.frame import SENSORS


def say(text: str) -> None:
    # One write, so that lines from several threads do not mix.
    sys.stderr.write(f"xrpose: {text}\n")


def name_uncalibrated(calibration: Calibration, heard: np.ndarray) -> None:
    """Say which of the sensors that gave readings, bool [17], cannot be used."""
    if names := np.array(SENSORS)[heard & np.isnan(calibration.mounting[:, 0, 0])].tolist():
        say(f"the calibration has no {', '.join(names)}, so their readings count as missing")
