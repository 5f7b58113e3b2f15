"""The newest reading of each live sensor."""

import numpy as np

from xrpose.imu.calibration import Readings
from xrpose.imu.frame import SENSORS

Address = tuple[str, int]


class Latest:
    """A sensor that has been silent for `patience` seconds is absent."""

    def __init__(self, patience: float) -> None:
        self.quaternions = np.full((len(SENSORS), 4), np.nan)
        self.accelerations = np.zeros((len(SENSORS), 3))
        self.heard, self._patience = np.full(len(SENSORS), -np.inf), patience

    def at(self, now: float) -> Readings:
        fresh = (now - self.heard < self._patience)[:, None]
        with np.errstate(all="ignore"):
            fresh &= abs(np.linalg.norm(self.quaternions, axis=1, keepdims=True) - 1) < 0.1
        parts = self.quaternions, self.accelerations
        return Readings(*(np.where(fresh, values, np.nan)[None] for values in parts))
