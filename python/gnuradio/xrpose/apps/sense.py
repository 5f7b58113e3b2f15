"""`xrpose sense`: an avatar from beam sweeps and sEMG, with or without a suit."""

import math
import re
import threading
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from gnuradio import xrpose

from gnuradio.xrpose import ports
from gnuradio.xrpose.apps.flowgraph import Flowgraph
from gnuradio.xrpose.base import Block
from gnuradio.xrpose.gestures import HOP
from xrpose import InputError
from xrpose.body.skeleton import FRAME_RATE
from xrpose.body.track import Track
from xrpose.formats.rows import write_csv
from xrpose.inputs.live import is_live
from xrpose.sensing.avatar import State
from xrpose.sensing.beams.sweeps import WINDOW
from xrpose.sensing.emg.grasp import SIMULATED
from xrpose.series import Series

_SETTINGS = ("input", "person", "gesture_model", "imu", "left", "right", "seed")
_HANDS = ("left", "right")


class _Keeper(Block):
    """Keeps a stream on disk."""

    def __init__(self, port: ports.Port, options: Namespace) -> None:
        super().__init__([port], [])
        self.track = Track(width=port[1], folder=options.out)
        self.latest = np.zeros(port[1])

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        self.track.append(inputs[0])
        self.latest = inputs[0][-1].copy()


class Sensing(Flowgraph):
    """Sweeps to gestures, sEMG to grasps, perhaps a suit to poses, and all into one avatar."""

    title = "by beam sweeps and sEMG"

    def __init__(self, options: Namespace) -> None:
        super().__init__(options)
        self.live = bool(options.view or options.vmc or is_live(options.imu))
        self.fusion = xrpose.avatar_fusion(**({} if self.live else {"patience": math.inf}))
        self.arms = self._recorded_arms()
        lengths = [arm.seconds for arm, _ in self.arms.values()] + self._connect_suit()
        # Recordings set the length, and failing them one pass of the sweeps' source does.
        seconds = options.duration or max(lengths, default=0)
        self.source = source = xrpose.ppbp_source(
            options.input, options.person, options.seed, bool(seconds), self.live, seconds
        )
        self.length = seconds or source.seconds
        self.arms = self.arms or self._simulated_arms()
        # Windows that were recorded apart are read apart.
        hop = WINDOW if source.run_length == WINDOW else HOP
        self.recognizer = xrpose.gesture_recognizer(options.gesture_model, hop)
        self.connect(source, self.recognizer, (self.fusion, 1))
        for side, blocks in self.arms.items():
            self.connect(*blocks, (self.fusion, 2 + _HANDS.index(side)))
        self._connect_outputs()

    def _connect_suit(self) -> list[float]:
        """Returns its length in seconds, if it is a recording."""
        options = self.options
        if not options.imu:
            if options.calibrate or options.map:
                raise InputError("--calibrate and --map are for a suit, and need --imu")
            return []
        self.suit = xrpose.motion_source(
            options.imu, 1, False, self.live, options.calibrate, options.map, options.duration or 0
        )
        self.decoder = xrpose.pose_decoder(options.pose_model)
        self.connect(self.suit, self.decoder, self.fusion)
        return [len(self.suit.motion) / FRAME_RATE] if self.suit.motion else []

    def _connect_outputs(self) -> None:
        self.sink = xrpose.pose_sink(self.options.out)
        self.states, self.truth = (_Keeper(x, self.options) for x in (ports.STATE, ports.POSE))
        self.connect(self.fusion, self.sink)
        self.connect((self.fusion, 2), self.states)
        truth = None if self.source.run_length else (self.source, 1)
        if truth:
            self.connect(truth, self.truth)
        hands = (self.fusion, 1) if self.arms else None
        if viewer := self.connect_avatars(self.fusion, truth, hands, self.source):
            viewer.captions = {"sent": "simulated person", "received": "avatar"}
            viewer.figures = lambda: State(*self.states.latest).in_words()

    def _recorded_arms(self) -> dict[str, tuple[Any, Any]]:
        options, arms = self.options, {}
        sides = [side for side in _HANDS if getattr(options, side)]
        if sides and not (options.grasp_model and options.rate):
            raise InputError(
                f"--{sides[0]} needs --grasp-model, from xrpose-train grasp, and --rate"
            )
        if len(options.grasp_model) > len(sides):
            raise InputError("each --grasp-model needs a recording, --left or --right")
        for side, model in zip(sides, options.grasp_model * 2, strict=False):
            classifier = xrpose.grasp_classifier(model, options.rate, options.pinch, options.fist)
            path, select, *_ = [*re.split(r"@(\d+-\d+)$", getattr(options, side)), ""]
            source = xrpose.emg_source(
                path,
                options.rate,
                classifier.reader.setup.channels,
                select,
                repeat=bool(options.duration),
                realtime=self.live,
                seconds=options.duration or 0,
                columns=classifier.reader.columns,
            )
            arms[side] = source, classifier
        return arms

    def _simulated_arms(self) -> dict[str, tuple[Any, Any]]:
        """Only a simulated person gets them: beside real data they would be made-up results."""
        if self.source.run_length or self.options.imu:
            return {}
        seeds = {side: self.options.seed ^ at for at, side in enumerate(_HANDS)}
        return {
            side: (
                xrpose.emg_source(SIMULATED, seed=seed, realtime=self.live, seconds=self.length),
                xrpose.grasp_classifier(SIMULATED),
            )
            for side, seed in seeds.items()
        }


def main(options: Namespace) -> int:
    graph = Sensing(options)
    if is_live(options.imu):  # A live suit has no end of its own.
        deadline = threading.Timer(graph.length + 1, graph.stop)
        deadline.daemon = True
        deadline.start()
    graph.run_to_end()
    results, states, routine = graph.sink.results, graph.states.track, graph.source.routine
    results.write()
    write_csv(results.folder / "states.csv", _rows(states))
    plots = {name: Series() for name in ("gesture_accuracy", "confidence")}
    for chunk in states.chunks():
        _, gesture, confidence, *_ = chunk.T
        plots["confidence"].append(confidence)
        if routine:
            frames = plots["gesture_accuracy"].count + np.arange(len(chunk))
            plots["gesture_accuracy"].append(gesture == routine.labels(frames))
    figures = {
        "realtime_factor": results.frames / FRAME_RATE / graph.seconds,
        **{name: series.mean for name, series in plots.items()},
    }
    simulated = ["beam sweeps"] * (not graph.source.run_length)
    simulated += ["sEMG signals"] * bool(graph.arms and not (options.left or options.right))
    note = f"The {' and '.join(simulated)} are simulated." * bool(simulated)
    given = graph.given(_SETTINGS) | {"grasp_model": " ".join(options.grasp_model) or None}
    settings = {name: value for name, value in given.items() if value is not None}
    return graph.publish(results, figures, settings, plots, note, graph.truth.track or None)


def _rows(states: Track) -> Iterator[list[object]]:
    yield ["time", *State(0, 0, 0, 0, 0).in_words()]
    rows = (row for chunk in states.chunks() for row in chunk.tolist())
    for frame, row in enumerate(rows):
        yield [round(frame / FRAME_RATE, 4), *State(*row).in_words().values()]
