"""The newest reading of each live sensor."""

import numpy as np

from xrpose.imu.calibration import Readings
from xrpose.imu.frame import SENSORS


class Latest:
    """A sensor is absent after its time in `expiries`. Each new reading extends that time."""

    def __init__(self) -> None:
        self.quaternions = np.full((len(SENSORS), 4), np.nan)
        self.accelerations = np.zeros((len(SENSORS), 3))
        self.expiries = np.full(len(SENSORS), -np.inf)

    def at(self, now: float) -> Readings:
        fresh = (now < self.expiries)[:, None]
        with np.errstate(all="ignore"):
            fresh &= abs(np.linalg.norm(self.quaternions, axis=1, keepdims=True) - 1) < 0.1
        parts = self.quaternions, self.accelerations
        return Readings(*(np.where(fresh, values, np.nan)[None] for values in parts))
