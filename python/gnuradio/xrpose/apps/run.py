"""`xrpose run`: motion through the simulated link, as a flowgraph."""

import signal
import sys
import time
from argparse import Namespace
from typing import Any

from gnuradio import gr

from gnuradio.xrpose.channel import ray_traced_channel
from gnuradio.xrpose.hierarchical import pose_receiver, pose_transmitter
from gnuradio.xrpose.meters import bit_error_meter, imu_error_meter, pose_error_meter
from gnuradio.xrpose.poses import pose_decoder, pose_sink
from gnuradio.xrpose.source import motion_source
from xrpose import ResourceGrid
from xrpose.body.skeleton import FRAME_RATE
from xrpose.command import INTERRUPTED
from xrpose.report.run import figure_rows, write_report


class SimulatedLink(gr.top_block):
    """Transmitter, channel and receiver, with a meter wherever the truth is known."""

    def __init__(self, options: Namespace) -> None:
        super().__init__("xrpose_run")
        self.options, grid = options, ResourceGrid(options.pilots, options.qam)
        self.transmitter = tx = pose_transmitter(grid, options.bits)
        self.channel = channel = ray_traced_channel(
            grid, options.ebno, options.antennas, options.channels, options.seed
        )
        self.receiver = rx = pose_receiver(
            grid,
            channel.antennas,
            options.receiver,
            options.bits,
            options.pose_model,
            options.provider,
        )
        self.source = source = motion_source(options.input, options.users)
        self.sink = pose_sink(options.out)
        self.connect(source, tx, channel, rx, self.sink)
        if len(rx.detector.inputs) > 1:
            self.connect((channel, 1), (rx, 1))
        # What the pose model makes of clean frames separates its own error from the link's.
        self.unharmed = pose_decoder(options.pose_model)
        self.connect(source, self.unharmed)
        comparisons = {
            "ber": (bit_error_meter(grid, tx.quantizer.quantizer.payload_bits), (tx, 1), (rx, 2)),
            "imu_mse": (imu_error_meter(), source, (rx, 1)),
            "link_angle_error_deg": (pose_error_meter(), self.unharmed, rx),
            "angle_error_deg": (pose_error_meter(), (source, 1), rx),
        }
        for meter, sent, received in comparisons.values():
            self.connect(sent, (meter, 0))
            self.connect(received, (meter, 1))
        self.meters = {name: meter for name, (meter, _, _) in comparisons.items()}
        self.interrupted = False

    def interrupt(self, *_: object) -> None:
        self.interrupted = True
        self.stop()

    def report(self, seconds: float) -> dict[str, Any]:
        options, quantizer = self.options, self.transmitter.quantizer.quantizer
        as_given = "input profile pilots qam bits ebno pose_model users seed".split()  # noqa: SIM905
        return {
            "frames": self.sink.frames,
            "frames_lost": self.sink.frames_lost,
            "realtime_factor": self.sink.frames / options.users / FRAME_RATE / seconds,
            "mean_payload_bits": quantizer.payload_bits,
            "clipped_values": int(quantizer.clipped),
            **{name: meter.series.mean for name, meter in self.meters.items()},
            "interrupted": self.interrupted,
            "settings": {
                **{name: getattr(options, name) for name in as_given},
                "receiver": self.receiver.detector.receiver.name,
                "antennas": self.channel.antennas,
                "channels": str(options.channels or "shipped"),
            },
        }


def main(options: Namespace) -> int:
    link = SimulatedLink(options)
    for stop_request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_request, link.interrupt)
    started = time.perf_counter()
    link.run()
    report = link.report(time.perf_counter() - started)
    if not report["frames"]:
        raise KeyboardInterrupt
    sent, received = link.source.track, link.sink.tracks[0]
    plots = {name: meter.series for name, meter in link.meters.items()}
    write_report(options.out, report, sent, received, plots)
    if options.gif:
        from xrpose.report.pictures import write_gif

        labels = "sent", f"received at Eb/N0 {options.ebno:g} dB"
        write_gif(options.out / "motion.gif", sent, received, labels)
    for label, value in [*figure_rows(report), ("report", options.out / "report.html")]:
        print(f"{label:<31}{value}")
    if link.interrupted:
        print(f"xrpose: interrupted; kept {report['frames']} frames", file=sys.stderr)
    return INTERRUPTED * link.interrupted
