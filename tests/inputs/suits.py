"""Made-up suits: MVN after its protocol specification, and a tracker after SlimeVR's firmware."""

import itertools
import math
import struct

import numpy as np
from scipy.spatial.transform import Rotation

from xrpose.inputs.udp import Datagram

# MVN's segment 14 is the left forearm. Segments 1 to 7 go up the spine to the head.
FOREARM = 14


def mvn_datagram(kind, items, sample=1, character=0, time_code=0):
    body = b"".join(items)
    fields = sample, 0x80, len(items), time_code, character, 23, 0, 0, len(body)
    return b"MXTP" + kind + struct.pack(">IBBIBBBB2xH", *fields) + body


def mvn_pose(forearm, kind=b"02", up="z", body=(0, 0, 0), **header):
    """A T-pose whose left forearm has swung `forearm` degrees forward. `body` turns all of it."""
    axes = [0, 1, 2] if up == "z" else [1, 2, 0]
    whole, items = Rotation.from_rotvec(body, degrees=True), []
    swings = np.outer(np.arange(1, 24) == FOREARM, [0, 0, -forearm])
    turns = Rotation.from_rotvec((whole * Rotation.from_rotvec(swings, True)).as_rotvec()[:, axes])
    places = whole.apply([[0, 0, 0.9 + 0.1 * n * (n <= 7)] for n in range(1, 24)])[:, axes]
    rotations = turns.as_euler("xyz", True) if kind == b"01" else np.roll(turns.as_quat(), 1, 1)
    for segment, values in enumerate(np.c_[places, rotations], 1):
        items.append(struct.pack(f">i{len(values)}f", segment, *values))
    return mvn_datagram(kind, items, **header)


class Streamer:
    """Sends what `datagrams(sample)` gives, `rate` times a second."""

    def __init__(self, datagrams, rate=60):
        self._datagrams, self._rate, self._sample = datagrams, rate, 0

    def step(self, now, received):
        if now < self._sample / self._rate:
            return []
        self._sample += 1
        return self._datagrams(self._sample - 1)


class Tracker:
    """Searches once a second, sends rotations only as they change, and hangs up after 3 s alone.

    Upright, its y is up and its z faces forward, in a world with Z up and its own heading.

    Args:
        lift: for a time, the degrees by which its limb has swung forward; None while it is off.
        push: for a time, its forward and leftward acceleration.
    """

    def __init__(self, mac, lift=lambda now: 0, push=lambda now: (0, 0), protocol=21, echo=True):
        self._mac, self._lift, self._push = bytes.fromhex(mac.replace(":", "")), lift, push
        self._protocol, self._echo, self.hang_ups, self.heartbeats = protocol, echo, 0, 0
        self.restart()

    def restart(self):
        self._numbers, self._sent = itertools.count(), None
        self._connected = self._bundles = False
        self._searched = self._heard = -math.inf

    def step(self, now, received):
        if (lift := self._lift(now)) is None:
            return []
        if not self._connected:
            return self._search(now, received)
        if now > self._heard + 3:
            self._connected, self.hang_ups = False, self.hang_ups + 1
            return []
        replies = []
        for datagram in received:
            self._heard = now
            self._bundles |= datagram[3] == 22 and bool(datagram[12] & 1)
            if datagram[3] == 1:
                self.heartbeats += 1
                replies += [self._packet(0, b"")] if self._echo else []
        return replies + self._readings(now, lift)

    def _search(self, now, received):
        if any(datagram.startswith(b"\x03Hey OVR =D 5") for datagram in received):
            self._connected, self._heard = True, now
            return [self._packet(15, bytes([0, 1, 13])), self._packet(22, b"\0")]
        if now < self._searched + 1:
            return []
        self._searched = now
        return [struct.pack(">iq6ii", 3, 0, *[0] * 6, self._protocol) + b"\x050.7.2" + self._mac]

    def _readings(self, now, lift):
        if lift == self._sent:
            return []
        self._sent, (forward, left) = lift, self._push(now)
        swing = Rotation.from_euler("x", -lift, degrees=True)
        worn = Rotation.from_euler("xz", [90, self._mac[-1]], degrees=True) * swing
        felt = swing.inv().apply([left, 0, forward])
        if self._protocol < 22:  # The chip sits a quarter turn round on the board.
            felt = Rotation.from_euler("z", 90, degrees=True).apply(felt)
        parts = (
            (17, struct.pack(">BB4fB", 0, 1, *worn.as_quat(), 0)),
            (4, struct.pack(">3fB", *felt, 0)),
        )
        if not self._bundles:
            return [self._packet(*part) for part in parts]
        inner = (struct.pack(">Hi", 4 + len(body), kind) + body for kind, body in parts)
        return [self._packet(100, b"".join(inner))]

    def _packet(self, kind, body):
        return struct.pack(">iq", kind, next(self._numbers)) + body


class SimulatedPort:
    """Stands in for a Port, with a clock that jumps in steps of 1/240 s.

    Args:
        stall: the seconds between which the listener does not run.
        room: how many datagrams wait for it meanwhile.
    """

    def __init__(self, devices, stall=(0, 0), room=math.inf):
        self._devices, self._stall, self._room = devices, stall, room
        self._steps, self._queue, self._replies = 0, [], [[] for _ in devices]

    def now(self):
        return self._steps / 240

    def until(self, due):
        while self.now() < due - 1e-6 or self._stall[0] < self.now() < self._stall[1]:
            for index, device in enumerate(self._devices):
                received, self._replies[index] = self._replies[index], []
                for data in device.step(self.now(), received):
                    if len(self._queue) < self._room:
                        self._queue.append(Datagram(self.now(), data, ("device", index)))
            self._steps += 1
        while self._queue and self._queue[0].arrival < due - 1e-6:
            yield self._queue.pop(0)

    def send(self, data, receiver):
        self._replies[receiver[1]].append(data)
