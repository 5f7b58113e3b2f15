"""Orientations from gyroscopes, accelerometers and magnetometers, by offline VQF.

D. Laidig and T. Seel, "VQF: Highly accurate IMU orientation estimation with bias estimation and
magnetic disturbance rejection", Information Fusion 91, 2023.
"""

from collections.abc import Iterable

import numpy as np

from xrpose.errors import InputError
from xrpose.imu.calibration import GRAVITY

UNITS = {"rad/s": 1.0, "deg/s": np.pi / 180, "m/s²": 1.0, "g": GRAVITY}
_MAX_GAP = 0.25  # Seconds. What a sensor turns in a gap is lost.
_FASTEST = 35  # rad/s: 2000 deg/s, the range of most gyroscopes.
_STILL = 0.1  # rad/s. Nobody stands as still as 0.1 deg/s.


def gyroscope_unit(gyroscopes: Iterable[np.ndarray], where: object) -> str:
    """The unit of readings [n, 3]: only deg/s get very large, and only rad/s very small."""
    speeds = [np.linalg.norm(each, axis=1) for each in gyroscopes]
    if max(np.percentile(each, 99) for each in speeds) > _FASTEST:
        return "deg/s"
    if np.percentile(np.concatenate(speeds), 10) < _STILL:
        return "rad/s"
    raise InputError(
        f"{where}: its gyroscopes could be in rad/s or in deg/s; "
        "the recording needs both a still pose and some brisk movement"
    )


def accelerometer_unit(gravity: float) -> str | None:
    """The unit in which gravity has that size, if any."""
    fits = (unit for unit in ("m/s²", "g") if 0.8 < gravity * UNITS[unit] / GRAVITY < 1.25)
    return next(fits, None)


def fuse(times: np.ndarray, values: np.ndarray, where: object) -> np.ndarray:
    """Quaternions [n, 4], w first, from the sensor to a world with Z up.

    Args:
        times: rising, in seconds.
        values: finite; rad/s and m/s² [n, 6], and then perhaps the magnetic field [n, 9].
            Without the field, the world's heading is arbitrary.
    """
    from vqf import offlineVQF  # Compiled, and most runs do without.

    steps = np.diff(times)
    if steps.max() > _MAX_GAP:
        raise InputError(
            f"{where}: no reading for {steps.max():.3g} s after "
            f"{times[steps.argmax()] - times[0]:.2f} s; raw data can bridge only {_MAX_GAP} s"
        )
    # The filter needs even steps.
    count = min(round((times[-1] - times[0]) / np.median(steps)) + 1, 4 * len(times))
    even, step = np.linspace(times[0], times[-1], count, retstep=True)
    gyroscope, accelerometer, *field = (
        np.column_stack([np.interp(even, times, axis) for axis in values.T[at : at + 3]])
        for at in range(0, values.shape[1], 3)
    )
    found = offlineVQF(gyroscope, accelerometer, field[0] if field else None, float(step))
    quaternions = np.asarray(found["quat9D"] if field else found["quat6D"])
    return quaternions[np.rint((times - times[0]) / step).astype(int)]
