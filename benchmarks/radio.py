"""Long simulated runs: the bursts lost at a good SNR, and the damaged ones at the code's limit."""

import numpy as np
from gnuradio import blocks, gr, xrpose

from gnuradio.xrpose.runtime import ports
from timing import shared_file
from xrpose import Demodulator, Modulator, Packetizer, ResourceGrid
from xrpose.channel.noise import complex_noise, noise_var_at
from xrpose.inputs.motion import load_motion

GRID = ResourceGrid()
BANK = shared_file("channels/munich-etoile-test.npz")
LIMIT_DB = -3.0


def damage() -> None:
    """A million bursts in white noise, where about half fail."""
    frames = load_motion(shared_file("mocap/samples/13_29.bvh") or "demo").imus(0, 1000)
    packets = Packetizer(stream=1)(frames, [0] * len(frames), range(len(frames)))
    clean, known = Modulator()(packets).reshape(1, -1), set(map(np.ndarray.tobytes, packets))
    scale = np.float32(GRID.numerology.amplitude * noise_var_at(LIMIT_DB) ** 0.5)
    demodulator, rng, delivered, damaged = Demodulator(), np.random.default_rng(0), 0, 0
    for _ in range(1000):
        for burst in demodulator(clean + scale * complex_noise(rng, clean.shape)):
            delivered += burst.header is not None
            damaged += burst.header is not None and burst.packet.tobytes() not in known
    print(f"1,000,000 bursts at {LIMIT_DB} dB: {delivered:,} delivered, {damaged} of them damaged")


def endurance() -> None:
    graph, source = gr.top_block(), xrpose.motion_source(users=24, repeat=True, seconds=69.45)
    channel = xrpose.multipath_channel(GRID, 25, 2, BANK, hold=0.1, offset_spread=12e3)
    tx, rx = xrpose.radio_transmitter(GRID, 24, silence=False), xrpose.radio_receiver(GRID, 2)
    graph.connect(source, tx, channel, rx, blocks.null_sink(ports.item_size(ports.POSE)))
    graph.connect((channel, 1), (rx, 1))
    graph.run()
    sent = 24 * source.frames
    lost = f"{sent - rx.frames.delivered} bursts and {rx.frames.concealed} frames lost"
    print(f"{sent:,} bursts back to back, 2 antennas, 25 dB: {lost}")


if __name__ == "__main__":
    endurance()
    damage()
