"""What `rx`'s measuring costs, in CPU time beside the demodulator's, when asked every second."""

import time

import numpy as np

from xrpose import Demodulator, Modulator
from xrpose.channel.noise import complex_noise
from xrpose.phy.framing import Header, make_packets
from xrpose.phy.monitor import Monitor
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY

SECONDS = 3


def share(antennas: int, users: int, frames: int) -> str:
    """Of pieces of so many `frames`, about as `rx` takes them from a recording."""
    rng = np.random.default_rng(0)
    headers = [Header(2, user, 0) for user in range(users)]
    sent = Modulator()(make_packets(headers, rng.integers(0, 2, (users, 816), np.uint8))).ravel()
    frame = np.pad(sent, (0, DEFAULT_NUMEROLOGY.frame_length - len(sent)))
    piece = complex_noise(rng, (antennas, 1)) * np.tile(frame, frames)
    piece = (piece + 0.02 * complex_noise(rng, piece.shape)).astype(np.complex64)
    demodulator, monitor = Demodulator(antennas=antennas, threads=1), Monitor(antennas)
    demodulating, measuring, asked = 0.0, 0.0, 0
    while demodulating < SECONDS:
        start = time.process_time()
        bursts = demodulator(piece)
        middle = time.process_time()
        demodulating += middle - start
        monitor.take_bursts(bursts, monitor.take_samples(piece))
        if int(demodulating) > asked:
            asked += 1
            monitor.measure()
            monitor.survey(latest=True)
        measuring += time.process_time() - middle
    return f"{antennas} antennas, {users} users: {measuring / demodulating:.1%}"


if __name__ == "__main__":
    print(share(1, 1, 8), share(2, 24, 8), share(16, 24, 2), sep="\n")
