"""`xrpose run`: motion through the simulated link, as a flowgraph."""

from argparse import Namespace
from typing import Any

from gnuradio import xrpose

from gnuradio.xrpose.apps.flowgraph import Flowgraph
from xrpose import InputError, ResourceGrid
from xrpose.air.packet import PAYLOAD_BITS
from xrpose.body.skeleton import FRAME_RATE
from xrpose.report.run import figure_rows

# Each user's carrier is off by up to this, as between radios of 3.4 ppm at 3.5 GHz.
OFFSET_SPREAD = 12e3
_SETTINGS = ("input", "profile", "pilots", "qam", "ebno", "pose_model", "users", "seed")
_OTHER_PROFILES = {"robust": ("bits",), "paper": ("hold", "record")}


class SimulatedLink(Flowgraph):
    """Transmitter, channel and receiver, with a meter wherever the truth is known."""

    def __init__(self, options: Namespace) -> None:
        super().__init__(options)
        for name in _OTHER_PROFILES[options.profile]:
            if getattr(options, name):
                raise InputError(f"--{name} has no meaning with --profile {options.profile}")
        grid = ResourceGrid(options.pilots, options.qam)
        self.source = source = self.motion_source(realtime=bool(options.view or options.vmc))
        self.truth = source.motion.poses if source.motion else None
        counted_bits = self._paper(grid) if options.profile == "paper" else self._robust(grid)
        tx, rx, self.sink = self.transmitter, self.receiver, xrpose.pose_sink(options.out)
        self.sink.results.sent = lambda: (options.users, source.frames * (not self.interrupted))
        self.connect(source, tx, self.channel)
        self.connect(rx, self.sink)
        # What the pose model makes of clean frames separates its own error from the link's.
        self.unharmed = xrpose.pose_decoder(options.pose_model)
        self.connect(source, self.unharmed)
        self.comparisons = {
            "ber": (xrpose.bit_error_meter(grid, counted_bits), (tx, 1), (rx, 2)),
            "imu_mse": (xrpose.imu_error_meter(), source, (rx, 1)),
            "link_angle_error_deg": (xrpose.pose_error_meter(), self.unharmed, rx),
        }
        if self.truth:
            self.comparisons["angle_error_deg"] = xrpose.pose_error_meter(), (source, 1), rx
        for meter, sent, received in self.comparisons.values():
            self.connect(sent, (meter, 0))
            self.connect(received, (meter, 1))
        if viewer := self.connect_avatars(rx, (source, 1) if self.truth else self.unharmed):
            viewer.add_ebno_slider(options.ebno, self.channel.set_ebno)
            viewer.figures = self.live_figures

    def live_figures(self) -> dict[str, str]:
        """The counts so far, and the errors of the last two seconds."""
        counts = {"frames": self.sink.results.frames, "frames_lost": self.sink.results.frames_lost}
        errors = {name: meter.recent for name, (meter, _, _) in self.comparisons.items()}
        return dict(figure_rows(counts | errors))

    def _paper(self, grid: ResourceGrid) -> int:
        options, bits = self.options, self.options.bits or 8
        self.transmitter = xrpose.pose_transmitter(grid, bits)
        self.channel = xrpose.ray_traced_channel(
            grid, options.ebno, options.antennas, options.channels, options.seed
        )
        self.receiver = xrpose.pose_receiver(
            grid,
            self.channel.antennas,
            options.receiver,
            bits,
            options.pose_model,
            options.provider,
        )
        self.connect_all(self.channel, self.receiver, len(self.receiver.detector.inputs))
        self.coder = self.transmitter.quantizer.quantizer
        self.payload_bits, self.own_settings = self.coder.payload_bits, {"bits": bits}
        return int(self.payload_bits)

    def _robust(self, grid: ResourceGrid) -> int:
        options, hold = self.options, self.options.hold or 0
        self.transmitter = xrpose.radio_transmitter(grid, options.users, silence=False)
        self.channel = xrpose.multipath_channel(
            *(grid, options.ebno, options.antennas, options.channels, options.seed, hold),
            offset_spread=OFFSET_SPREAD,
        )
        antennas = self.channel.antennas
        self.receiver = xrpose.radio_receiver(
            grid, antennas, options.receiver, options.pose_model, options.provider
        )
        self.connect_all(self.channel, self.receiver, antennas)
        if options.record:
            self.recorder = xrpose.sigmf_sink(options.record, antennas)
            self.connect_all(self.channel, self.recorder, antennas)
        self.coder = self.transmitter.encoder
        self.payload_bits, self.own_settings = PAYLOAD_BITS, {"hold": hold}
        return grid.num_bits


def main(options: Namespace) -> int:
    link = SimulatedLink(options)
    link.run_to_end()
    results = link.sink.results
    results.write()
    if link.source.calibration:
        link.source.calibration.save(results.folder / "calibration.json")
    plots = {name: meter.series for name, (meter, _, _) in link.comparisons.items()}
    figures: dict[str, Any] = {
        "realtime_factor": results.frames / options.users / FRAME_RATE / link.seconds,
        "mean_payload_bits": link.payload_bits,
        "clipped_values": int(link.coder.clipped),
        **{name: series.mean for name, series in plots.items()},
    }
    if options.profile == "robust":
        figures["counts"], plots["losses"] = link.receiver.counts(), link.receiver.packets.losses
    settings = {
        **link.given(_SETTINGS),
        **link.own_settings,
        "receiver": link.receiver.detector.receiver.name,
        "antennas": link.channel.antennas,
        "channels": str(options.channels or "shipped"),
    }
    note = "The channel is simulated; no radio was used."
    return link.publish(results, figures, settings, plots, note, link.truth)
