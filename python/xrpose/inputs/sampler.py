"""From a live suit's datagrams to calibrated frames, one for every 1/60 s of the port's clock."""

import contextlib
import itertools
import struct
from collections.abc import Generator, Iterator

import numpy as np

from xrpose.clock import FRAME_RATE
from xrpose.errors import InputError
from xrpose.imu import gaps
from xrpose.imu.calibration import Calibration, HeldPose, Readings, calibrate
from xrpose.imu.frame import SENSORS
from xrpose.inputs.notices import say
from xrpose.inputs.suit import Suit
from xrpose.inputs.udp import Port

COUNTDOWN_SECONDS = (5.0, 7.0)
# How long a suit that has been heard may take to give the readings that are needed.
GRACE_SECONDS = 5
# A lag above the first means that the process stalled. During a stall, a silence above the second
# may be a full receive buffer, so the last readings no longer count.
_STALL_SECONDS, _SILENCE_SECONDS = 0.25, 0.05


class Sampler:
    """Serves `suit` at `port`. It counts down to a held pose, unless given a calibration.

    Attributes:
        calibration: known from the start, or once the pose has been held.
        found: bool [17], the sensors that had given a reading when the frames began.
    """

    def __init__(self, suit: Suit, port: Port, pose_or_calibration: HeldPose | Calibration) -> None:
        self._suit, self._port, self._pose_or_calibration = suit, port, pose_or_calibration
        self.calibration = (
            pose_or_calibration if isinstance(pose_or_calibration, Calibration) else None
        )
        self.found = np.zeros(len(SENSORS), bool)

    def frames(self) -> Iterator[np.ndarray | None]:
        """For each tick an IMU frame [204], or None while it waits or calibrates."""
        ticks = self._ticks()
        first = yield from self._wait(ticks)
        ticks = itertools.chain([first], ticks)
        if isinstance(self._pose_or_calibration, HeldPose):
            self.calibration = yield from self._calibrate(ticks, self._pose_or_calibration)
        else:
            self._suit.fix_headings()
            say(f"found {gaps.name_sensors(itertools.compress(SENSORS, self.found))}")
        assert self.calibration is not None
        for readings in ticks:
            yield self.calibration(readings)[0]

    def _wait(self, ticks: Iterator[Readings]) -> Generator[None, None, Readings]:
        """Until the first reading if a countdown follows, or else until the suit is complete."""
        waited = 0
        while True:
            readings = next(ticks)
            self.found = self.found | readings.present[0]
            problem = self._suit.why_not_ready(self.found)
            if self.found.any() and (
                isinstance(self._pose_or_calibration, HeldPose) or not problem
            ):
                return readings
            if self._suit.contacted and (waited := waited + 1) > GRACE_SECONDS * FRAME_RATE:
                raise InputError(problem)
            yield None

    def _calibrate(
        self, ticks: Iterator[Readings], pose: HeldPose
    ) -> Generator[None, None, Calibration]:
        start, end = (round(second * FRAME_RATE) for second in pose.seconds or COUNTDOWN_SECONDS)
        held = []
        for tick, readings in enumerate(itertools.islice(ticks, max(end, start + 1))):
            if tick == start:
                self._suit.fix_headings()
                say("hold still")
            elif tick < start and (tick == 0 or (start - tick) % FRAME_RATE == 0):
                say(f"{pose.name} in {(start - tick) / FRAME_RATE:.3g} s")
            if tick >= start:
                held.append(readings)
            yield None
        joined = Readings(*map(np.concatenate, zip(*held, strict=True)))
        self.found = joined.present.sum(axis=0) > 0
        if problem := self._suit.why_not_ready(self.found):
            raise InputError(problem)
        calibration = calibrate(joined, pose, self._suit.facings)
        say("calibrated")
        shares = gaps.missing_shares(joined.present.sum(axis=0), len(held), self.found)
        say(f"{gaps.describe_shares(shares)} in the held pose")
        return calibration

    def _ticks(self) -> Iterator[Readings]:
        """What had arrived by each tick. After a stall, the ticks of the stall come at once."""
        suit, port = self._suit, self._port
        start = arrival = port.now()
        for tick in itertools.count(1):
            due = start + tick / FRAME_RATE
            for arrival, data, sender in port.until(due):
                with contextlib.suppress(struct.error):  # A stray or cut-off datagram.
                    for reply in suit.receive(data, sender, arrival):
                        port.send(reply, sender)
            for heartbeat, receiver in suit.heartbeats(port.now()):
                port.send(heartbeat, receiver)
            if port.now() - due > _STALL_SECONDS and due - arrival > _SILENCE_SECONDS:
                suit.latest.expiries[:] = -np.inf
            yield suit.latest.at(due)
