"""`xrpose rx`: samples from a USRP or a recording, to poses."""

import math
import os
import sys
import threading
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from gnuradio import blocks, xrpose

from gnuradio.xrpose import ports
from gnuradio.xrpose.apps.flowgraph import Flowgraph
from gnuradio.xrpose.base import enlarge_buffers
from xrpose import InputError, ResourceGrid
from xrpose.air.packet import PAYLOAD_BITS
from xrpose.air.waveform import SAMPLE_RATE
from xrpose.formats.rows import aligned

# A device that stops sending would otherwise keep a timed reception waiting for ever.
STALL_SECONDS = 3


class Reception(Flowgraph):
    def __init__(self, options: Namespace) -> None:
        super().__init__(options)
        grid = ResourceGrid(options.pilots, options.qam)
        if options.usrp is None:
            self.source = xrpose.sigmf_source(
                options.sigmf, realtime=bool(options.view or options.vmc)
            )
            held = self.source.recording.channels
            self.antennas = options.antennas or held
            if self.antennas > held:
                raise InputError(f"{options.sigmf}: holds {held} channels, not {self.antennas}")
        else:
            self.antennas = held = options.antennas or 1
            self.source = xrpose.usrp_receiver(
                options.usrp, options.freq, options.gain, options.port, held
            )
        self.receiver = xrpose.radio_receiver(
            grid, self.antennas, options.receiver, options.pose_model, options.provider
        )
        self.sink, self.pattern = xrpose.pose_sink(options.out), xrpose.pattern_meter(grid)
        self.targets = [self.receiver]
        if options.record:
            self.targets += [
                xrpose.sigmf_sink(options.record, self.antennas, "cf32_le", options.freq)
            ]
        for port in range(self.antennas):
            stream = self._limited((self.source, port))
            for target in self.targets:
                self.connect(stream, (target, port))
        for port in range(self.antennas, held):
            self.connect((self.source, port), blocks.null_sink(ports.item_size(ports.SAMPLES)))
        self.connect(self.receiver, self.sink)
        self.connect((self.receiver, 2), self.pattern)
        if viewer := self.connect_avatars(self.receiver):
            viewer.figures = lambda: {"link": self.status()}

    @property
    def samples(self) -> int:
        return int(self.receiver.sync.synchronizer.samples)

    def counts(self) -> dict[str, int]:
        counts, patterns = self.receiver.counts(), self.pattern.counter.bursts
        counts["failed_crc"] = max(counts["failed_crc"] - patterns, 0)
        return {**counts, "test_patterns": patterns}

    def status(self) -> str:
        sync, counts = self.receiver.sync, self.counts()
        parts = [f"{self.samples / SAMPLE_RATE:.0f} s", f"level {sync.level:.0f} dBFS"]
        if not math.isnan(sync.snr):
            parts += [f"SNR {sync.snr:.1f} dB", f"offset {sync.carrier_offset / 1e3:+.1f} kHz"]
        always = ("preambles", "bursts", "failed_crc", "delivered")
        parts += [f"{k.replace('_', ' ')} {n}" for k, n in counts.items() if n or k in always]
        if (ber := self.pattern.counter.ber) is not None:
            parts.append(f"BER {ber:.2g}")
        return ", ".join(parts)

    def watch(self, ended: threading.Event) -> None:
        """Print the status line every second, and end a timed reception that has stalled."""
        on_terminal, samples, since = sys.stderr.isatty(), 0, time.monotonic()
        while not ended.wait(1):
            if on_terminal:
                print(f"\033[?7l{self.status()}\033[K\033[?7h", end="\r", file=sys.stderr)
            elif self.options.usrp is not None:
                print(self.status(), file=sys.stderr)
            if self.samples > samples:
                samples, since = self.samples, time.monotonic()
            elif self.options.duration and time.monotonic() - since > STALL_SECONDS:
                if samples < round(self.options.duration * SAMPLE_RATE):
                    print("xrpose: the samples stopped coming", file=sys.stderr)
                self.stop()

    def _limited(self, stream: object) -> object:
        if not self.options.duration:
            return stream
        head = blocks.head(
            ports.item_size(ports.SAMPLES), round(self.options.duration * SAMPLE_RATE)
        )
        enlarge_buffers(head, [ports.SAMPLES])
        self.connect(stream, head)
        return head


def main(options: Namespace) -> int:
    os.environ.setdefault("UHD_LOG_CONSOLE_LEVEL", "warning")
    graph, ended = Reception(options), threading.Event()
    threading.Thread(target=graph.watch, args=[ended], daemon=True).start()
    graph.run_to_end()
    ended.set()
    print(graph.status())
    results, packets, counter = graph.sink.results, graph.receiver.packets, graph.pattern.counter
    # A recording without the silence holds more motion than its samples last.
    seconds = max([graph.samples / SAMPLE_RATE, *(t.seconds for t in results.tracks.values())])
    figures: dict[str, Any] = {
        "realtime_factor": seconds / graph.seconds,
        "mean_payload_bits": PAYLOAD_BITS,
        "snr_db": packets.snr.mean,
        "counts": graph.counts(),
    }
    if counter.bursts:
        figures |= {"ber": counter.ber, "test_pattern": counter.rows()}
    settings = {
        "input": options.sigmf or f"USRP {options.usrp}",
        **graph.given(("pilots", "qam", "pose_model", "freq", "gain")),
        "receiver": graph.receiver.detector.receiver.name,
        "antennas": graph.antennas,
    }
    plots = {"snr_db": packets.snr, "losses": packets.losses}
    status = graph.publish(results, figures, settings, plots, "The sent motion is not known here.")
    if counter.bursts:
        _write_pattern(results.folder, counter.rows(), settings["receiver"], options.pilots)
    elif not results.frames:
        print(f"xrpose: no frame decoded: {_diagnosis(graph.counts())}", file=sys.stderr)
    return status


def _write_pattern(folder: Path, rows: list[dict[str, float]], receiver: str, pilots: str) -> None:
    from xrpose.report import curves

    table = [list(rows[0]), *([f"{value:.6g}" for value in row.values()] for row in rows)]
    print(aligned(table))
    curves.write_pattern(folder / "test-pattern", rows, receiver, pilots)


def _diagnosis(counts: dict[str, int]) -> str:
    if counts["other_version"]:
        return "the transmitter uses another version of the packet format"
    if counts["bursts"]:
        return "every burst failed its CRC; check the SNR, and the sender's --pilots and --qam"
    return "no burst was found; check the frequency, the gains and the level"
