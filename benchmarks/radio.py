"""The robust profile: what its codec loses, and whether a long simulated run loses any burst."""

import numpy as np
from gnuradio import blocks, gr, xrpose

from gnuradio.xrpose.runtime import ports
from timing import shared_file
from xrpose import ResourceGrid
from xrpose.imu import frame
from xrpose.inputs.motion import load_motion
from xrpose.payload import fixed_length
from xrpose.payload.quantizer import Quantizer
from xrpose.phy.framing import PAYLOAD_BITS

GRID = ResourceGrid()
BANK = shared_file("channels/munich-etoile-test.npz")


def coding() -> None:
    frames = load_motion(shared_file("mocap/samples/13_29.bvh")).imus()
    paper, numbers = Quantizer(8, GRID.num_bits), np.arange(len(frames))
    robust = fixed_length.decode(fixed_length.encode(frames, 0 * numbers, numbers)[0])
    for name, bits, received in (
        ("robust", PAYLOAD_BITS, robust),
        ("paper", paper.payload_bits, paper.decode(paper.encode(frames))),
    ):
        orientations, accelerations = frame.split(received - frames)
        angle = np.degrees(np.linalg.norm(orientations, axis=(2, 3)).mean() / 2**0.5)
        print(f"{name}: {bits} bits, {angle:.3f}° mean, {accelerations.std():.3f} m/s² RMS")


def endurance() -> None:
    graph, source = gr.top_block(), xrpose.motion_source(users=24, repeat=True, seconds=69.45)
    channel = xrpose.multipath_channel(GRID, 25, 2, BANK, hold=0.1, offset_spread=12e3)
    tx, rx = xrpose.radio_transmitter(GRID, 24, silence=False), xrpose.radio_receiver(GRID, 2)
    graph.connect(source, tx, channel, rx, blocks.null_sink(ports.item_size(ports.POSE)))
    graph.connect((channel, 1), (rx, 1))
    graph.run()
    sent = 24 * source.frames
    print(f"{sent} bursts back to back, 2 antennas, 25 dB: {sent - rx.frames.delivered} lost")


if __name__ == "__main__":
    coding()
    endurance()
