"""A cell's headset, as a state machine with no clock or radio of its own."""

import random
import secrets
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from xrpose.arrays import phasor
from xrpose.errors import InputError, require_one_of
from xrpose.mac import uplink
from xrpose.mac.beacon import SERIAL_BITS, Beacon
from xrpose.mac.joining import REQUEST_START, Request
from xrpose.mac.lock import BeaconLock
from xrpose.mac.schedule import (
    ACK_BEHIND,
    BACKOFFS_DB,
    CELL_MODES,
    GRANT_AHEAD,
    LEASE,
    NO_MEMBER,
    NO_TURN,
    Transmission,
)
from xrpose.payload import codec
from xrpose.phy.framing import USER_NUMBERS
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY

_SETTLED = 4  # Beacons that it takes to know the station's clock well enough to send.
# In frames: how long an answer may take, and over how many a first and a late request are spread.
_ANSWER_WAIT, _FIRST_BACKOFF, _LONGEST_BACKOFF = 5, 6, 48
_FAREWELLS = 3  # Packets that say that it leaves, in case one is lost.


class _Turn(NamedTuple):
    at: int
    frame: int
    mode: int | None  # None for a request to join.
    backoff_db: float = 0


class Headset:
    """Takes one antenna's samples, and gives bursts when asked.

    It sends only in a frame whose beacon it has decoded, so never in another's slot.

    Args:
        motion: gives the IMU frame [204] to send in a burst that begins at one of its samples, or
            None when the motion has ended. The headset then leaves.
        user: the number for its person in the station's results. By default the station picks one.
        serial: its identity. By default a random one, so that a station notices a restart.

    Attributes:
        lock: its hold on the beacon.
        member: its number in the cell, while it has one.
        mode: the name of that of its last burst.
        full: whether the station has said that the cell is full.
        left: whether its motion has ended, and it has said so if it could.
        sent, acknowledged, bits: counts of the motion's frames, and of their payloads' bits.
        late: how many turns were past before it was asked for their bursts.
    """

    def __init__(
        self,
        motion: Callable[[int], np.ndarray | None],
        user: int | None = None,
        serial: int | None = None,
    ) -> None:
        if user is not None:
            require_one_of("a headset's user", user, range(USER_NUMBERS[2]))
        self.serial = (
            secrets.randbits(SERIAL_BITS) if serial is None else serial % (1 << SERIAL_BITS)
        )
        self.lock, self.full, self.left = BeaconLock(), False, False
        self.member: int | None = None
        self.mode: str | None = None
        self.sent = self.acknowledged = self.bits = self.late = 0
        self._motion, self._user, self._random = motion, user, random.Random(self.serial)
        self._cell, self._advance, self._lease_start = -1, 0, 0
        self._next_request, self._backoff = 0, _FIRST_BACKOFF
        self._turns = deque[_Turn]()
        # Frames as the station decodes them: those that it may yet acknowledge, and its last.
        self._unacknowledged = dict[int, np.ndarray]()
        self._reference: tuple[int, np.ndarray] | None = None
        self._farewells = self._size = 0
        self._last_frame = -1  # Of the cell's, in which it sent some of the motion.

    @property
    def state(self) -> str:
        if self.left or not self.lock.beacons:
            return "left" if self.left else "searching"
        return "joining" if self.member is None else "joined"

    def receive(self, samples: np.ndarray, start: int | None = None) -> None:
        """Take more samples. Those that `lock.wanted` does not name may be left out.

        Args:
            start: the number of the first, if it does not follow the last.
        """
        if np.ndim(samples) != 1:
            raise InputError(f"a headset takes one row of samples, not {list(np.shape(samples))}")
        for beacon in self.lock.receive(samples, self.lock.now if start is None else start):
            self._obey(beacon)

    def transmit(self, until: int) -> list[Transmission]:
        """The bursts that begin before its sample `until`, and are not yet past."""
        bursts = []
        while self._turns and self._turns[0].at < until and not self.left:
            if (turn := self._turns.popleft()).at < self.lock.now:
                self.late += 1
                continue
            if turn.mode is None:
                samples = Request(self._cell, self.serial, self._user).samples(turn.frame)
            else:
                samples = self._burst(turn, turn.mode)
            turns = np.arange(len(samples), dtype=np.float32) * np.float32(
                self.lock.offset / DEFAULT_NUMEROLOGY.sample_rate
            )
            samples = samples * phasor(turns) * np.float32(10 ** (-turn.backoff_db / 20))
            bursts.append(Transmission(turn.at, samples.conj() if self.lock.mirrored else samples))
        return bursts

    def _obey(self, beacon: Beacon) -> None:
        modes, self.full = beacon.schedule.modes, beacon.full
        if beacon.cell != self._cell:
            self._cell = beacon.cell
            self._resign(beacon.frame)
        for serial, member, advance in beacon.answers:
            if serial == self.serial:
                if member != self.member:
                    self._resign(beacon.frame)
                self.member, self._advance, self._lease_start = member, advance, beacon.frame
        if self.member is not None and (
            beacon.frame - self._lease_start > LEASE
            or self.member >= len(modes)
            or modes[self.member] == NO_MEMBER
        ):
            self._resign(beacon.frame)
        frame = beacon.frame + GRANT_AHEAD
        if self.member is None:
            self._plan_request(beacon, frame)
            return
        acked = beacon.frame - ACK_BEHIND
        if beacon.acks[self.member] and acked in self._unacknowledged:
            self._reference = acked, self._unacknowledged[acked]
            self._lease_start = max(acked, self._lease_start)
            self.acknowledged += acked <= self._last_frame
        self._unacknowledged = {n: x for n, x in self._unacknowledged.items() if n > acked}
        if (mode := int(modes[self.member])) != NO_TURN:
            at = self.lock.start_of(frame, int(beacon.schedule.starts[self.member])) - self._advance
            self._turns.append(
                _Turn(at, frame, mode, BACKOFFS_DB[beacon.schedule.backoffs[self.member]])
            )

    def _resign(self, frame: int) -> None:
        self.member, self._reference, self._backoff = None, None, _FIRST_BACKOFF
        self._next_request = frame + _SETTLED + self._random.randrange(self._backoff)
        self._unacknowledged.clear()
        self._turns.clear()
        self.left = self._farewells > 0

    def _plan_request(self, beacon: Beacon, frame: int) -> None:
        """Slotted ALOHA, with a backoff that doubles."""
        if frame >= self._next_request and self.lock.beacons >= _SETTLED:
            slot = self._random.choice(beacon.schedule.contention_slots)
            self._turns.append(_Turn(self.lock.start_of(frame, slot + REQUEST_START), frame, None))
            self._next_request = frame + _ANSWER_WAIT + self._random.randrange(self._backoff)
            self._backoff = min(2 * self._backoff, _LONGEST_BACKOFF)

    def _burst(self, turn: _Turn, mode: int) -> np.ndarray:
        assert self.member is not None
        imu = None if self._farewells else self._motion(turn.at)
        if imu is None:
            imu, self._farewells = uplink.NO_REFERENCE, self._farewells + 1
            self.left = self._farewells == _FAREWELLS
        age, reference = 0, uplink.NO_REFERENCE
        if self._reference and turn.frame - self._reference[0] <= uplink.OLDEST_REFERENCE:
            age, reference = turn.frame - self._reference[0], self._reference[1]
        payloads = codec.encode_against(imu[None], reference[None])
        [self._unacknowledged[turn.frame]] = codec.decode_against(payloads.bits, reference[None])
        length = int(payloads.length[0])
        self.mode = CELL_MODES[mode].name
        if not self._farewells:
            self.sent, self.bits, self._last_frame = self.sent + 1, self.bits + length, turn.frame
        # The station tries the last size first, so that is kept unless it is clearly too large.
        if (size := uplink.size_for(length)) != self._size - 1:
            self._size = size
        packet = uplink.Packet(age, self._farewells > 0, payloads.bits[0], self._size)
        key = uplink.key_of(self._cell, self.serial, turn.frame)
        return uplink.modulate_packet(packet, key, mode, self.member)
