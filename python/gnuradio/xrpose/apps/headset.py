"""`xrpose headset`: one person's motion into a cell, on a radio or on the simulated air."""

from argparse import Namespace
from contextlib import suppress

from gnuradio import xrpose

from gnuradio.xrpose.apps.duplex import Duplex
from gnuradio.xrpose.apps.flowgraph import Flowgraph
from xrpose.channel.air_messages import Kind
from xrpose.command import INTERRUPTED
from xrpose.errors import InputError
from xrpose.formats.results import ResultFile
from xrpose.inputs.live import is_live
from xrpose.report.wording import formatted, frames_in_words, share

_FAREWELL_SECONDS = 2


class HeadsetRun(Flowgraph):
    def __init__(self, options: Namespace) -> None:
        super().__init__(options)
        repeat, seconds = options.loop or bool(options.duration), options.duration or 0
        self.source = xrpose.motion_source(
            options.input, 1, repeat, False, options.calibrate, options.map, seconds
        )
        self._unsaved: ResultFile | None = None
        if path := options.save_calibration:
            if not (self.source.calibration or options.calibrate):
                raise InputError(f"{path}: the input has no calibration to save")
            self._unsaved = ResultFile(path, [options.input, options.map, options.calibrate])
        self.radio = radio = Duplex(options, Kind.HEADSET, 1)
        self.block = xrpose.cell_headset(options.user, is_live(options.input), radio.lead)
        self.headset = self.block.headset
        radio.serve(self.block.node)
        self.connect(self.source, self.block, radio.sink)
        self.connect(radio.source, (self.block, 1))

    def status(self) -> str:
        headset = self.headset
        parts = [state := headset.state]
        if state == "joined" and headset.mode:
            parts.append(f"mode {headset.mode}")
        if state in ("joining", "joined"):
            parts.append("beacon's SNR " + formatted("{:.0f} dB", float(headset.lock.snr_db)))
            parts += ["the cell is full"] if headset.full else []
        counts = f"sent {headset.sent}", f"acknowledged {headset.acknowledged}"
        return self.radio.status([*parts, *counts])

    def outcome(self) -> str:
        frames, sent, acknowledged = self.block.played, self.headset.sent, self.headset.acknowledged
        return (
            f"the motion had {frames_in_words(frames)}: {acknowledged:,} acknowledged, "
            f"{sent - acknowledged:,} sent but not acknowledged, "
            f"{frames - sent:,} never sent ({share(frames - sent, frames)})"
        )

    def save_calibration(self) -> None:
        """As soon as it has been made."""
        if self._unsaved and (calibration := self.source.calibration):
            unsaved, self._unsaved = self._unsaved, None
            with unsaved.writing() as path:
                calibration.save(path)

    def tick(self) -> None:
        self.save_calibration()
        self.radio.tick(self.status)

    def wind_down(self) -> None:
        self.block.end()
        self.source.end()
        # Stopping at once would discard the last bursts on their way to the radio.
        if not self.block.node.ended.wait(_FAREWELL_SECONDS):
            self.stop()


def main(options: Namespace) -> int:
    graph = HeadsetRun(options)
    try:
        graph.run_to_end()
        graph.save_calibration()
    finally:
        with suppress(OSError):
            print(graph.status(), *([graph.outcome()] if graph.block.played else []), sep="\n")
    if not (graph.interrupted or graph.headset.acknowledged):
        raise InputError("no station acknowledged any of the motion")
    return INTERRUPTED if graph.interrupted else 0
