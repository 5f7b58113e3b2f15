"""What the commands that run a flowgraph share: stopping on request, and writing the results."""

import math
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any

from gnuradio import gr, xrpose

from xrpose.body.skeleton import FRAME_RATE
from xrpose.body.track import Track
from xrpose.command import INTERRUPTED
from xrpose.formats.received import ReceivedPoses
from xrpose.formats.smpl import load_skin
from xrpose.report.run import SHOWN_SECONDS, figure_rows, write_report
from xrpose.series import Series


class Flowgraph(gr.top_block):
    """Attributes: `interrupted`, and `seconds` for how long it ran."""

    title = "over the link"

    def __init__(self, options: Namespace) -> None:
        super().__init__(type(self).__name__)
        self.options, self.interrupted, self.seconds = options, False, 0.0

    def run_to_end(self) -> None:
        """Ctrl-C or SIGTERM ends it in order, so that what was received is kept."""
        for request in (signal.SIGINT, signal.SIGTERM):
            signal.signal(request, self._interrupt)
        started = time.perf_counter()
        self.run()
        self.seconds = time.perf_counter() - started

    def motion_source(self, realtime: bool) -> Any:
        options, seconds = self.options, self.options.duration or 0
        return xrpose.motion_source(
            options.input,
            options.users,
            bool(seconds),
            realtime,
            options.calibrate,
            options.map,
            seconds,
        )

    def connect_avatars(
        self, received: object, sent: object = None, hands: object = None, sweeps: object = None
    ) -> Any:
        """Wire up --vmc and --view, and check --smpl. Returns the `Viewer`, if there is one."""
        options = self.options
        self.skin = load_skin(options.smpl)
        if options.vmc:
            self.vmc = xrpose.vmc_sink(options.vmc)
            self._connect_given([received, hands], self.vmc)
        if not options.view:
            return None
        self.view = xrpose.web_view(options.view_at, options.smpl, with_sent=sent is not None)
        self._connect_given([received, sent, hands, sweeps], self.view)
        return self.view.viewer

    def connect_all(self, source: object, target: object, streams: int) -> None:
        for port in range(streams):
            self.connect((source, port), (target, port))

    def publish(
        self,
        results: ReceivedPoses,
        figures: Mapping[str, Any],
        settings: Mapping[str, object],
        plots: Mapping[str, Series],
        note: str,
        sent: Track | None = None,
    ) -> int:
        """Write the report and print its figures. Returns the exit status."""
        results.write()
        users = sorted(results.tracks)
        report = {
            "frames": results.frames,
            "frames_lost": results.frames_lost,
            **figures,
            "users": users,
            "interrupted": self.interrupted,
            "settings": dict(settings),
        }
        bodies = {}
        if sent and users[:1] == [0]:  # Repeated as --duration repeated it.
            repeats = math.ceil(min(len(results.tracks[0]), SHOWN_SECONDS * FRAME_RATE) / len(sent))
            bodies["sent"] = sent if repeats == 1 else Track([sent[:]] * repeats)
        if users:
            bodies["received"] = results.tracks[users[0]]
        notes = [note, *[f"User {user} is shown." for user in users[:1] if len(users) > 1]]
        write_report(results.folder, report, bodies, plots, notes, self.skin, self.title)
        if self.options.gif and users:
            from xrpose.report.pictures import write_gif

            write_gif(results.folder / "motion.gif", bodies)
        for label, value in [*figure_rows(report), ("report", results.folder / "report.html")]:
            print(f"{label:<31}{value}")
        if self.interrupted:
            print(f"xrpose: interrupted; kept {results.frames} frames", file=sys.stderr)
        return INTERRUPTED * self.interrupted

    def given(self, names: Sequence[str]) -> dict[str, object]:
        return {name: getattr(self.options, name) for name in names}

    def _connect_given(self, streams: Sequence[object], target: object) -> None:
        for port, stream in enumerate(streams):
            if stream is not None:
                self.connect(stream, (target, port))

    def _interrupt(self, *_: object) -> None:
        self.interrupted = True
        self.stop()
