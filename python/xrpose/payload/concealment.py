"""One sender's frames in order, with a flagged stand-in for each that did not arrive."""

from typing import NamedTuple

import numpy as np

from xrpose.body.skeleton import nearest_rotations
from xrpose.clock import FRAME_RATE
from xrpose.imu import frame
from xrpose.phy.framing import FRAME_NUMBERS
from xrpose.senders import Sender

LONGEST_BLEND = FRAME_RATE // 4


class TimedFrame(NamedTuple):
    """One frame of the receiver's output."""

    sender: Sender
    number: int
    time: float  # Seconds since the receiver's first sample.
    imu: np.ndarray  # float32 [204]
    lost: bool
    snr: float | None = None
    recovered: bool = False  # Whether it came only with the next frame's packet.
    radio_time: float | None = None  # At which its burst began or was due, less any hop.


class Concealer:
    """Appends a sender's frames to `output`, each exactly once.

    A frame's index is its number, counted on where the number wraps.

    Attributes:
        next_index: of the first frame that it has not yet given.
        holding: whether the last frame that it gave was a repeat.
        start: the time of index 0.
        drift: seconds by which the sender's clock has since fallen behind the receiver's.
    """

    def __init__(self, sender: Sender, index: int, start: float, output: list[TimedFrame]) -> None:
        self.sender, self.next_index, self.start, self.drift = sender, index, start, 0.0
        self.holding, self._output = False, output
        self._imu: np.ndarray | None = None
        self._radio_start: float | None = None

    def add(self, index: int, imu: np.ndarray, snr: float | None, recovered: bool = False) -> None:
        """Give a received frame, after those that are missing before it.

        A short gap is filled only when it ends, so blending across it adds no delay.
        """
        gap = index - self.next_index
        if 0 < gap <= LONGEST_BLEND and self._imu is not None and not self.holding:
            for blended in _blend(self._imu, imu, np.arange(1, gap + 1)[:, None] / (gap + 1)):
                self._give(blended, lost=True)
        self.hold(index)
        self._imu, self.holding = imu, False
        self._give(imu, lost=False, snr=snr, recovered=recovered)

    def set_radio_time(self, index: int, seconds: float | None) -> None:
        if seconds is not None:
            self._radio_start = seconds - index / FRAME_RATE

    def hold(self, until: int) -> None:
        """Repeat the last received frame up to the index `until`."""
        while self.next_index < until:
            self._give(frame.AT_REST if self._imu is None else self._imu, lost=True)
            self.holding = True

    def time_of(self, index: int) -> float:
        # In whole milliseconds, so that the timing estimate's jitter does not show.
        return self.start + index / FRAME_RATE + round(self.drift, 3)

    def _give(
        self, imu: np.ndarray, lost: bool, snr: float | None = None, recovered: bool = False
    ) -> None:
        index = self.next_index
        number, self.next_index = index % FRAME_NUMBERS, index + 1
        time, start = self.time_of(index), self._radio_start
        radio_time = None if start is None else max(start + index / FRAME_RATE, 0)
        self._output.append(
            TimedFrame(self.sender, number, time, imu, lost, snr, recovered, radio_time)
        )


def _blend(first: np.ndarray, last: np.ndarray, shares: np.ndarray) -> np.ndarray:
    mixed = first + shares * (last - first)
    orientations, accelerations = frame.split(mixed)
    blended = frame.join(nearest_rotations(orientations), accelerations)
    return np.where(np.isnan(mixed), first, blended)
