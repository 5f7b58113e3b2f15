"""A phased array that steers in azimuth, with the side lobes of real hardware."""

import numpy as np

from xrpose.arrays import phasor

COLUMNS, ROWS = 16, 4
STEERING_DEG = 45.0
_PHASE_STEPS = 16
_GAIN_ERROR_DB, _PHASE_ERROR_DEG = 1.0, 10.0


class PhasedArray:
    """Upright, with half a wavelength between elements. A column's rows share a phase shifter.

    Args:
        position: metres, Y up.
        facing: +1 to look along +Z, -1 along -Z.
        beams: how many, spread evenly over ±45°, from its right to its left.
        error_rng: draws each column's gain and phase error; None for an ideal array.
    """

    def __init__(
        self,
        position: np.ndarray,
        facing: int,
        beams: int,
        error_rng: np.random.Generator | None = None,
    ) -> None:
        self.position, self._facing = position, facing
        self.azimuths_deg = np.linspace(-STEERING_DEG, STEERING_DEG, beams)
        turns, gains = -_turns(np.sin(np.radians(self.azimuths_deg)), COLUMNS), np.ones(COLUMNS)
        if error_rng:
            turns = np.round(turns * _PHASE_STEPS) / _PHASE_STEPS
            turns += error_rng.normal(0, _PHASE_ERROR_DEG / 360, COLUMNS)
            gains = 10 ** (error_rng.normal(0, _GAIN_ERROR_DB, COLUMNS) / 20)
        self._codebook = (phasor(turns) * gains / np.linalg.norm(gains)).astype(np.complex64)

    def gains(self, directions: np.ndarray) -> np.ndarray:
        """Unit vectors [..., 3] away from the array to each beam's field gain, [..., beams].

        This is the element pattern times the array factor. The element is that of 3GPP TR 38.901,
        Table 7.3-1: 8 - min(12 (azimuth^2 + elevation^2) / (65°)^2, 30) dBi.
        """
        x, y, z = np.moveaxis(directions.astype(np.float32), -1, 0)
        left, ahead = x * self._facing, z * self._facing
        off_axis = np.arctan2(left, ahead) ** 2 + np.arcsin(y.clip(-1, 1)) ** 2
        element = 10 ** ((8 - np.minimum(12 * off_axis / np.float32(np.radians(65) ** 2), 30)) / 20)
        column = element * np.cos(2 * np.pi * _turns(y, ROWS)).sum(axis=-1) / ROWS**0.5
        return (phasor(_turns(left, COLUMNS)) * column[..., None]) @ self._codebook.T


def _turns(cosines: np.ndarray, elements: int) -> np.ndarray:
    """A plane wave's phase along a line of elements, against the line's middle."""
    return cosines[..., None] * ((np.arange(elements, dtype=np.float32) - (elements - 1) / 2) / 2)
