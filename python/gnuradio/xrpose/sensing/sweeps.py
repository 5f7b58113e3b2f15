"""Blocks that give beam sweeps: simulated, recorded, or measured from samples."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import Converter, Hierarchy, Piece
from gnuradio.xrpose.runtime.player import Player
from xrpose.clock import FRAME_RATE
from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.inputs.motion import load_poses
from xrpose.inputs.sweeps import SUFFIXES, read_sweeps
from xrpose.sensing.beams.gestures import GESTURES, Routine
from xrpose.sensing.beams.measure import Schedule, SweepMeter
from xrpose.sensing.beams.people import Person
from xrpose.sensing.beams.simulator import SweepSimulator
from xrpose.sensing.beams.sweeps import SWEEP_RATE

ALL_GESTURES = "gestures"
ROUTINES = (ALL_GESTURES, *GESTURES)


class ppbp_simulator(Converter):
    """One person's poses at 60 Hz to beam sweeps at 154 Hz, in dBm.

    Args:
        person: the number of the simulated person whose body it is.
        seed: of the noise.
    """

    def __init__(self, person: int = 0, seed: int = 0) -> None:
        self._simulate = SweepSimulator(Person.numbered(person), seed)
        super().__init__([ports.POSE], [ports.SWEEP], most=16)
        self._users = tags.Follower("user", 0)

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        poses = inputs[0][np.equal(self._users.read(self, len(inputs[0])), 0)]
        if len(poses):
            yield Piece([self._simulate(poses).reshape(-1, ports.SWEEP[1])])


class ppbp_source(Hierarchy):
    """Beam sweeps, and for simulated ones the true poses on an optional second output.

    Args:
        source: "gestures" for all eight in turn, one gesture's name, motion as for the Motion
            Source, or a recording of sweeps (.npy, .pth or .f32).
        person, seed: as for `ppbp_simulator`.
        repeat, realtime, seconds: as for `motion_source`.

    Attributes:
        routine: the gestures that it plays, if it does.
        run_length: of a recording, how many sweeps in a row belong together.
        seconds: of one pass.
    """

    def __init__(
        self,
        source: StrPath = ALL_GESTURES,
        person: int = 0,
        seed: int = 0,
        repeat: bool = False,
        realtime: bool = False,
        seconds: float = 0.0,
    ) -> None:
        self.routine: Routine | None = None
        self.run_length: int | None = None
        source, passes = os.fspath(source), itertools.count() if repeat else range(1)
        if Path(source).suffix.lower() in SUFFIXES:
            runs = read_sweeps(source)
            super().__init__([], [ports.SWEEP])
            self.run_length, self.seconds = runs.shape[1], len(runs) * runs.shape[1] / SWEEP_RATE
            played = (run for _ in passes for run in runs)
            self._player = Player(ports.SWEEP, played, SWEEP_RATE, realtime, seconds)
            self.connect(self._player, self)
            return
        if source in ROUTINES:
            names = list(GESTURES) if source == ALL_GESTURES else [source, source]
            self.routine = Routine(names, Person.numbered(person), seed)
            self.seconds = self.routine.frames / FRAME_RATE
            poses = itertools.islice(self.routine.holds(), None if repeat else len(names))
        else:
            track = load_poses(source)
            self.seconds, start = track.seconds, np.zeros(ports.POSE[1], np.float32)
            start[[72, 74]] = track[:1][0, [72, 74]]
            poses = (chunk - start for _ in passes for chunk in track.chunks())  # type: ignore[assignment]
        self._simulator = ppbp_simulator(person, seed)
        super().__init__([], [ports.SWEEP, ports.POSE])
        self._player = Player(ports.POSE, poses, FRAME_RATE, realtime, seconds)
        self.connect(self._player, self._simulator, self)
        self.connect(self._player, (self, 1))


class ppbp_meter(Converter):
    """A front end's samples to beam sweeps, in dB against full scale.

    Args:
        dwell, settle, gap, fastest: as for `xrpose.sensing.beams.measure.Schedule`.
        offset: the sample at which the first sweep starts. A `sweep` tag also starts one.
    """

    def __init__(
        self, dwell: int = 1748, settle: int = 0, gap: int = 0, fastest: str = "rx", offset: int = 0
    ) -> None:
        self._meter = SweepMeter(Schedule(dwell, settle, gap, fastest), offset)
        super().__init__([ports.SAMPLES], [ports.SWEEP], most=1 << 22)
        self._marked = False

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        [samples], done = inputs, 0
        starts, drops = tags.places(self, len(samples), "sweep"), tags.overflows(self, len(samples))
        for at in sorted({*starts, *drops, len(samples)}):
            yield Piece([self._meter(samples[done:at]).reshape(-1, ports.SWEEP[1])])
            done = at
            if at in starts:
                self._marked = True
                self._meter.restart()
            elif at in drops and self._marked:
                self._meter.restart(after=1 << 62)
            elif at in drops:
                raise InputError(
                    "the radio dropped samples, and no sweep tag finds the beams again"
                )
