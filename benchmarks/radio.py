"""The robust profile: coding loss, sensitivity, capacity and latency. All of it is simulated."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from gnuradio import blocks, gr, xrpose

from gnuradio.xrpose.runtime import ports
from gnuradio.xrpose.runtime.base import Block
from timing import report_of, shared_file
from xrpose import ResourceGrid
from xrpose.imu import frame
from xrpose.inputs.motion import load_motion
from xrpose.payload import codec
from xrpose.payload.quantizer import Quantizer
from xrpose.phy.framing import PAYLOAD_BITS

GRID = ResourceGrid()
BANK = shared_file("channels/munich-etoile-test.npz")
CHANNELS = ["--channels", BANK] if BANK else []


def coding(_: Path) -> None:
    frames = load_motion(shared_file("mocap/samples/13_29.bvh")).imus()
    paper, numbers = Quantizer(8, GRID.num_bits), np.arange(len(frames))
    robust = codec.decode(codec.encode(frames, 0 * numbers, numbers)[0])
    for name, bits, received in (
        ("robust", PAYLOAD_BITS, robust),
        ("paper", paper.payload_bits, paper.decode(paper.encode(frames))),
    ):
        orientations, accelerations = frame.split(received - frames)
        angle = np.degrees(np.linalg.norm(orientations, axis=(2, 3)).mean() / 2**0.5)
        print(f"{name}: {bits} bits, {angle:.3f}° mean, {accelerations.std():.3f} m/s² RMS")


def sensitivity(folder: Path) -> None:
    """Steps up from where frames are surely lost, until no more than one in a hundred is."""
    for antennas, ebno in ((16, -12), (2, -4), (1, -1)):
        shares, lost = [], 1.0
        while lost > 0.01:
            options = ["--antennas", antennas, "--ebno", ebno, "--duration", 30, *CHANNELS]
            report = report_of(folder, "run", *options)
            lost = report["frames_lost"] / report["frames"]
            shares.append(f"{lost:.2%} at {ebno} dB")
            ebno += 1
        print(f"frames lost, {antennas} antennas: {', '.join(shares)}")


def endurance(_: Path) -> None:
    graph, source = gr.top_block(), xrpose.motion_source(users=24, repeat=True, seconds=69.45)
    channel = xrpose.multipath_channel(GRID, 25, 2, BANK, hold=0.1, offset_spread=12e3)
    tx, rx = xrpose.radio_transmitter(GRID, 24, silence=False), xrpose.radio_receiver(GRID, 2)
    graph.connect(source, tx, channel, rx, blocks.null_sink(ports.item_size(ports.POSE)))
    graph.connect((channel, 1), (rx, 1))
    graph.run()
    sent = 24 * source.frames
    print(f"{sent} bursts back to back, 2 antennas, 25 dB: {sent - rx.frames.delivered} lost")


def many_users(folder: Path) -> None:
    report_of(
        folder, "run", "--users", 24, "--duration", 3, "--hold", 1, "--record", "air", *CHANNELS
    )
    report = report_of(folder, "rx", "--sigmf", "air")
    print(
        f"rx, 24 users on 16 antennas: {report['realtime_factor']:.2f} x real time, "
        f"{report['frames_lost']} of {report['frames']} frames lost, {report['megabytes']:.0f} MB"
    )


class Clock(Block):
    """Passes items on, and notes when."""

    def __init__(self, port: ports.Port, passes: bool) -> None:
        super().__init__([port], [port] * passes)
        self.times: list[float] = []

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        self.times += [time.perf_counter()] * len(inputs[0])
        for output in outputs:
            output[:] = inputs[0]


def latency(_: Path) -> None:
    for label, antennas in (
        ("1 antenna, direct", 1),
        ("16 antennas, with the channel's simulation", 16),
    ):
        graph, source = gr.top_block(), xrpose.motion_source(realtime=True, seconds=10)
        start, end = Clock(ports.IMU, passes=True), Clock(ports.POSE, passes=False)
        tx, rx = (
            xrpose.radio_transmitter(GRID, silence=False),
            xrpose.radio_receiver(GRID, antennas),
        )
        channel = xrpose.multipath_channel(GRID, 10) if antennas > 1 else tx
        graph.connect(source, start, tx, *[channel] * (antennas > 1))
        for port in range(antennas):
            graph.connect((channel, port), (rx, port))
        graph.connect(rx, end)
        graph.run()
        median, worst = np.percentile(np.subtract(end.times, start.times) * 1e3, [50, 99])
        print(f"IMU frame to pose, {label}: {median:.1f} ms median, {worst:.1f} ms at 99%")


if __name__ == "__main__":
    for part in (coding, many_users, latency, sensitivity, endurance):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
