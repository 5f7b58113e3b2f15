"""Who is in a cell, and whose frames are whose."""

import itertools
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from xrpose.clock import FRAME_RATE
from xrpose.mac.joining import Request
from xrpose.mac.schedule import MOST_MEMBERS, TIMEOUT
from xrpose.mac.uplink import OLDEST_REFERENCE, SIZES
from xrpose.payload.concealment import LONGEST_BLEND, Concealer, TimedFrame
from xrpose.senders import Sender

# A headset that comes back within so many frames is the same person, if so few have come since.
_LONGEST_ABSENCE, _MOST_PEOPLE = 10 * 60 * FRAME_RATE, 1024


@dataclass(eq=False)
class Person:
    """One headset from its start, through any number of memberships.

    Attributes:
        joined: the frame in which it was first granted a burst.
        heard: the last frame in which it was heard or answered.
        airtime: the samples that it has been granted, in so many `frames` of membership.
        modes: how many bursts it has been granted in each mode, by name.
        references: its latest frames, by their numbers.
    """

    serial: int
    sender: Sender
    heard: int
    joined: int | None = None
    airtime: int = 0
    frames: int = 0
    modes: Counter[str] = field(default_factory=Counter)
    size: int = len(SIZES) - 3
    references: dict[int, np.ndarray] = field(default_factory=dict, repr=False)
    timeline: Concealer | None = field(default=None, repr=False)

    def note_packet(self, number: int, size: int, imu: np.ndarray) -> None:
        self.heard, self.size, self.references[number] = max(number, self.heard), size, imu
        while (oldest := next(iter(self.references))) < number - OLDEST_REFERENCE:
            del self.references[oldest]

    def conceal_until(self, number: int) -> None:
        """Give the missing frames before that one, if the gap is too long to wait for its end."""
        timeline = self.timeline
        if timeline and (timeline.holding or number - timeline.next_index > LONGEST_BLEND):
            timeline.hold(number)

    def give(self, number: int, imu: np.ndarray, snr_db: float, output: list[TimedFrame]) -> None:
        self.timeline = self.timeline or Concealer(self.sender, number, 0.0, output)
        self.timeline.add(number, imu, snr_db)


class Roster:
    """Gives headsets their numbers, and people theirs.

    Attributes:
        members: by their numbers, with None where one is free. It ends with the last in use.
        people: everyone who has lately been a member, by serial.
    """

    def __init__(self) -> None:
        self.members, self.people = list[Person | None](), dict[int, Person]()
        self._streams, self._reserved = Counter[int](), dict[int, int]()

    def admit(self, request: Request, frame: int) -> int | None:
        """The number of the member that has sent `request`; None if there is none left."""
        person = self.people.get(request.serial)
        if person and frame - person.heard > _LONGEST_ABSENCE:
            person = None
        if person and person in self.members:
            return self.members.index(person)
        taken = {number for number, each in enumerate(self.members) if each}
        taken |= {number for number, until in self._reserved.items() if frame < until}
        if (number := min(set(range(MOST_MEMBERS)) - taken, default=None)) is not None:
            self.members += [None] * (number + 1 - len(self.members))
            self.members[number] = person or self._new_person(request, frame)
        return number

    def remove(self, person: Person) -> None:
        """Its number stays unused until its lease has surely run out."""
        if person in self.members:
            number = self.members.index(person)
            self.members[number], self._reserved[number] = None, person.heard + TIMEOUT
        while self.members and self.members[-1] is None:
            self.members.pop()

    def _new_person(self, request: Request, frame: int) -> Person:
        user = request.user
        if user is None:  # One that nobody has had, so that no two people share their results.
            user = next(each for each in itertools.count() if each not in self._streams)
        if len(self.people) >= _MOST_PEOPLE:
            del self.people[min(self.people.values(), key=lambda each: each.heard).serial]
        person = Person(request.serial, Sender(user, self._streams[user]), frame)
        self.people[request.serial] = person
        self._streams[user] += 1
        return person
