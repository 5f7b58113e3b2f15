"""A simulated air that separate programs share over ZeroMQ, in lock step."""

import logging
import math
import time
from dataclasses import dataclass

import numpy as np
import zmq

from xrpose.channel.air_messages import LONGEST_MESSAGE, STEP, Kind, Message, Part, unpack
from xrpose.channel.cell_air import CellAir
from xrpose.errors import InputError
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY

_RATE = round(DEFAULT_NUMEROLOGY.sample_rate)
PATIENCE = 0.5  # Seconds for which the others wait for a program.
_FURTHEST_AHEAD = 4 * STEP


@dataclass
class _Program:
    """A station or a headset that has been on the air.

    Attributes:
        person: who wears it; None for the station.
        offset: its sample numbers less those of its radio on the air.
        next_sample: the end of what it has been sent, in its own numbers.
        route: where its answer goes, while it waits for one.
        present: whether the air waits for it.
    """

    person: int | None
    antennas: int
    offset: int = 0
    next_sample: int = 0
    route: bytes | None = None
    present: bool = False
    heard: float = 0.0


class AirServer:
    """Each program hands over its bursts and asks for samples. The air moves once all have asked.

    It moves no faster than real time. A program that keeps the others waiting is left out until it
    asks again, and then finds that its radio has dropped samples.

    Attributes:
        address: with the port that it got.
        seconds: that the air has moved, or has stood empty.
    """

    def __init__(self, air: CellAir, address: str) -> None:
        self.air, self.seconds = air, 0.0
        self._programs, self._due, self._warned = dict[int, _Program](), 0.0, False
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.ROUTER)
        self._socket.maxmsgsize, self._socket.hwm, self._socket.linger = LONGEST_MESSAGE, 4, 0
        try:
            self._socket.bind(address)
        except zmq.ZMQError as error:
            self.close()
            raise InputError(
                f"{address}: cannot listen there ({zmq.strerror(error.errno or 0)})"
            ) from None
        self.address = self._socket.get_string(zmq.LAST_ENDPOINT)

    @property
    def present(self) -> tuple[bool, int]:
        """Whether there is a station, and how many headsets."""
        people = [each.person for each in self._programs.values() if each.present]
        return None in people, len(people) - people.count(None)

    def step(self) -> None:
        """Gather the programs' bursts, and send each its next samples."""
        began = time.monotonic()
        # A short delay is made up for, but a long one is not.
        self._due = max(self._due + STEP / _RATE, began - 0.05)
        while True:
            awaited = any(each.present and not each.route for each in self._programs.values())
            wait = (began + PATIENCE if awaited else self._due) - time.monotonic()
            if heard := self._socket.poll(max(math.ceil(1000 * wait), 0)):
                route, *frames = self._socket.recv_multipart()
                self._hear(route, frames[-1])
            if wait <= 0 and (not heard or time.monotonic() > began + 2 * PATIENCE):
                break
        for program in self._programs.values():
            program.present = program.route is not None
        self.seconds += STEP / _RATE
        if any(self.present):
            self._advance()

    def close(self) -> None:
        self._context.destroy()

    def _hear(self, route: bytes, data: bytes) -> None:
        try:
            message = unpack(data)
        except InputError as error:
            if not self._warned:
                logging.getLogger(__name__).warning(f"{error}; such messages are ignored")
            self._warned = True
            return
        identity, antennas = message.identity, self.air.place.antennas
        program = self._programs.get(identity)
        if message.kind == Kind.HELLO:
            self._send(route, Message(Kind.HELLO, identity, antennas))
        elif message.kind == Kind.GOODBYE and program:
            self._radiate(self._programs.pop(identity), message)
        elif message.kind in (Kind.STATION, Kind.HEADSET):
            if not (program := program or self._admit(message)):
                self._send(route, Message(Kind.REFUSAL, identity, antennas))
            # A request that was repeated may have crossed its answer.
            elif not program.present or message.next_sample == program.next_sample:
                self._radiate(program, message)
                program.route, program.present, program.heard = route, True, time.monotonic()

    def _admit(self, message: Message) -> _Program | None:
        """The first free radio, or else that of the program that has been silent for longest."""
        wanted = [None] if message.kind == Kind.STATION else list(range(self.air.people))
        holders = {each.person: identity for identity, each in self._programs.items()}
        if not (free := [person for person in wanted if person not in holders]):
            oldest = min((holders[x] for x in wanted), key=lambda x: self._programs[x].heard)
            if self._programs[oldest].present:
                return None
            free = [self._programs.pop(oldest).person]
        antennas = min(message.antennas, self.air.place.antennas)
        program = self._programs[message.identity] = _Program(free[0], antennas)
        # One that comes from an earlier air loses a second, and with it the timing that it had.
        program.next_sample = message.next_sample and message.next_sample + _RATE
        program.offset = program.next_sample - self._time_of(program)
        return program

    def _radiate(self, program: _Program, message: Message) -> None:
        if program.route:
            return
        for at, samples in message.parts:
            if 0 <= (at := at - program.offset) - self._time_of(program) <= _FURTHEST_AHEAD:
                limited = samples.view(np.float32).clip(-1, 1).view(np.complex64)
                if program.person is None:
                    self.air.send_down(at, limited)
                else:
                    self.air.send_up(program.person, at, limited)

    def _advance(self) -> None:
        waiting = [
            (x, each, self._time_of(each)) for x, each in self._programs.items() if each.route
        ]
        at_station = self.air.receive_station(STEP)
        for identity, program, start in waiting:
            count = self._time_of(program) - start
            if program.person is None:
                rows = at_station[: program.antennas]
            else:
                rows = self.air.receive_headset(program.person, start, count)[None]
            parts: list[Part] = [(start + program.offset, row) for row in rows]
            assert program.route
            self._send(program.route, Message(Kind.SAMPLES, identity, len(rows), parts=parts))
            program.route, program.next_sample = None, start + program.offset + count

    def _time_of(self, program: _Program) -> int:
        if program.person is None:
            return self.air.now
        return self.air.headset_time(program.person, self.air.now)

    def _send(self, route: bytes, message: Message) -> None:
        self._socket.send_multipart([route, message.pack()])  # A ROUTER drops rather than waits.
