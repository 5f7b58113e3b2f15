"""Blocks for sEMG. A stream's item is one sample of every channel."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from gnuradio.xrpose.runtime import ports
from gnuradio.xrpose.runtime.base import Block, Converter, Piece
from gnuradio.xrpose.runtime.player import Player
from xrpose.errors import InputError, require_one_of
from xrpose.formats.files import StrPath
from xrpose.inputs.emg import MAX_CHANNELS, read_emg
from xrpose.sensing.emg import simulated
from xrpose.sensing.emg.filters import BandPass, require_rate
from xrpose.sensing.emg.grasp import SIMULATED, GraspReader

_MAX_SAMPLES = 2048


class emg_source(Player):
    """Plays a recording, or the simulated arm: 8 channels at 500 Hz, without end.

    Args:
        rate: of the recording, in Hz.
        channels: how many it must have; 0 for any.
        select: "FIRST-LAST" of its channels, counted from 1; empty for all.
        seed: of the simulated arm.
        repeat, realtime, seconds: as for `motion_source`.
        columns: the order to take named columns in, such as a `GraspReader`'s.

    Attributes:
        seconds: of one pass; 0 for the simulated arm.
    """

    def __init__(
        self,
        recording: StrPath = SIMULATED,
        rate: float = simulated.RATE,
        channels: int = 0,
        select: str = "",
        seed: int = 0,
        repeat: bool = False,
        realtime: bool = False,
        seconds: float = 0.0,
        columns: Sequence[str] = (),
    ) -> None:
        require_rate(rate)
        if recording == SIMULATED:
            require_one_of("the simulated arm's rate", rate, (simulated.RATE,))
            chunks = (samples for samples, _ in simulated.simulated_arm(seed))
            channel_count, self.seconds = simulated.CHANNELS, 0.0
        else:
            samples = read_emg(recording, select, columns).samples.astype(np.float32)
            chunks = (samples for _ in (itertools.count() if repeat else range(1)))
            channel_count, self.seconds = samples.shape[1], len(samples) / rate
        if channels not in (0, channel_count):
            raise InputError(f"{recording}: has {channel_count} channels, not {channels}")
        super().__init__(ports.emg(channel_count), chunks, rate, realtime, seconds)
        self.set_max_noutput_items(_MAX_SAMPLES)


class emg_filter(Block):
    """The causal band-pass and mains notches that `grasp_classifier` applies, on their own."""

    def __init__(self, rate: float = simulated.RATE, channels: int = simulated.CHANNELS) -> None:
        require_one_of("channels", channels, range(1, MAX_CHANNELS + 1))
        self._filter = BandPass(rate, channels)
        super().__init__([ports.emg(channels)], [ports.emg(channels)])
        self.set_max_noutput_items(_MAX_SAMPLES)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        filtered = self._filter(inputs[0].reshape(len(inputs[0]), -1))
        outputs[0][:] = filtered.reshape(outputs[0].shape)


class grasp_classifier(Converter):
    """One arm's unfiltered sEMG to the probabilities of rest, pinch and fist, tagged `time`.

    They are NaN while no electrode gives a signal.

    Args:
        model, rate: as for `xrpose.sensing.emg.grasp.GraspReader`.
        pinch, fist: the model's labels for them. Every other label is rest.
    """

    def __init__(
        self,
        model: StrPath = SIMULATED,
        rate: float | None = None,
        pinch: str = "pinch",
        fist: str = "fist",
    ) -> None:
        self.reader = GraspReader(model, rate)
        self._to_grasps = self.reader.to_grasps(pinch, fist)
        super().__init__([ports.emg(self.reader.setup.channels)], [ports.GRASP], _MAX_SAMPLES)

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        times, probabilities, measured = self.reader.read(inputs[0].reshape(len(inputs[0]), -1))
        grasps = np.where(measured[:, None], probabilities @ self._to_grasps, np.nan)
        yield Piece([grasps], {"time": times.tolist()})
