"""How many times faster than real time one channel is resampled, on one core."""

import time

import numpy as np

from xrpose.arrays import keep_freed_memory
from xrpose.formats.rates import Resampler
from xrpose.formats.rows import aligned
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY

RATES = 200e6 / 52, 5e6, 10e6, 12.345678e6, 19.999e6, 20e6, 61.44e6
SECONDS, STEP = 0.5, 1 << 16


def speed(rate_in: float, rate_out: float) -> str:
    resampler, samples = Resampler(rate_in, rate_out), np.ones((1, STEP), np.complex64)
    steps, started = round(SECONDS * rate_in / STEP), time.process_time()
    for _ in range(steps):
        resampler(samples)
    return f"{steps * STEP / rate_in / (time.process_time() - started):.1f}"


if __name__ == "__main__":
    keep_freed_memory()
    own = DEFAULT_NUMEROLOGY.sample_rate
    rows = ([f"{rate / 1e6:g}", speed(rate, own), speed(own, rate)] for rate in RATES)
    print(aligned([["MS/s", "down", "up"], *rows]))
