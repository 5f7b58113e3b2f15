"""The sweep, and the windows of sweeps that a classifier reads.

A sweep is float32 [50, 56]: the power in dB for each transmit and each receive beam.
"""

from xrpose.arrays import Array

TX_BEAMS, RX_BEAMS = BEAMS = 50, 56
PAIRS = TX_BEAMS * RX_BEAMS
SWEEP_RATE = 154
WINDOW = 20
LIGHT_SPEED = 299_792_458.0
CARRIER = 60e9
WAVELENGTH = LIGHT_SPEED / CARRIER
BANDWIDTH = 760e6


def frame_difference(windows: Array) -> Array:
    """Windows [n, 20, 50, 56] to the changes between neighbouring sweeps, [n, 19, 50, 56].

    The paper first subtracts the window's mean, which cancels in the difference.
    """
    return windows[:, 1:] - windows[:, :-1]
