"""A simulated forearm under an armband of eight electrodes, for the demo."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import signal

from xrpose.body.hands import GRASPS

RATE, CHANNELS = 500, 8
# Each muscle's angle around the forearm, in turns, and its effort at rest, in a pinch and a fist:
# the two finger flexors, the thumb's flexor, and the extensors of the fingers and the wrist.
_POSITIONS = np.array([0.0, 0.12, 0.87, 0.5, 0.66])
_EFFORTS = np.array([[2, 2, 2, 3, 3], [22, 8, 40, 20, 12], [85, 90, 40, 35, 55]]) / 100
_FULL_MICROVOLTS, _NOISE_MICROVOLTS, _HUM_MICROVOLTS, _OFFSET_MICROVOLTS = 400, 4, 30, 30_000
_ONSET_SECONDS = 0.06


def simulated_arm(seed: int = 0) -> Iterator[tuple[np.ndarray, int]]:
    """Each hold's samples [n, 8] in µV, and its index in GRASPS. Every other hold is a rest.

    Each muscle is noise with sEMG's spectrum, scaled by its effort and fading around the arm.
    """
    random = np.random.default_rng([0x62, seed])
    turn = np.arange(CHANNELS) / CHANNELS - _POSITIONS[:, None] + random.normal(0, 0.008)
    pickup = np.exp(2.5 * (np.cos(2 * np.pi * turn) - 1)) * _FULL_MICROVOLTS
    offsets, hum = random.normal(0, [[_OFFSET_MICROVOLTS], [_HUM_MICROVOLTS]], (2, CHANNELS))
    shape = signal.butter(2, (40, 160), "bandpass", output="sos", fs=RATE)
    effort, done = _EFFORTS[0], 0
    for hold in itertools.count():
        drawn = int(random.integers(1, 3))
        grasp = drawn if hold % 2 else GRASPS.index("rest")
        time = np.arange(round(random.uniform(1.5, 3) * RATE))[:, None] / RATE
        target = _EFFORTS[grasp] * random.lognormal(random.normal(0, 0.15), 0.15, len(_POSITIONS))
        efforts = target + (effort - target) * np.exp(-time / _ONSET_SECONDS)
        muscles = efforts * signal.sosfilt(shape, random.normal(size=efforts.shape), axis=0)
        mains = hum * np.sin(2 * np.pi * 50 * (time + done / RATE))
        noise = random.normal(0, _NOISE_MICROVOLTS, (len(time), CHANNELS))
        yield (muscles @ pickup + noise + mains + offsets).astype(np.float32), grasp
        effort, done = efforts[-1], done + len(time)
