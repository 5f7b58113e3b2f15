"""The other end of a cell, for tests of one end on a simulated radio."""

import numpy as np

from xrpose.mac.lock import BeaconLock
from xrpose.mac.schedule import FRAME
from xrpose.mac.station import Station

EDGE = 24  # Zeros before a timed burst.
_CELL, _LATE = 77, 12_345  # The station's frames begin so many samples into the headset's.


def noisy(samples):
    noise = np.random.default_rng(0).standard_normal(2 * len(samples), np.float32)
    return (samples + 1e-3 * noise.view(np.complex64)).astype(np.complex64)


def beacons_in(samples):
    return BeaconLock().receive(noisy(np.pad(samples, 3000)), 0)


def empty_cell(frames):
    """What a headset hears of a station that never answers."""
    air = np.zeros(_LATE + frames * FRAME, np.complex64)
    for at, samples in Station(receiver="ls", cell=_CELL).transmit(frames * FRAME):
        air[_LATE + at :][: len(samples)] = samples
    return noisy(air)


def hear_requests(bursts):
    """That station must admit each burst alone, and find it on time. Returns the user's number."""
    assert bursts
    for at, samples in bursts:
        frame, start = divmod(round(at) - _LATE, FRAME)
        station, air = Station(receiver="ls", cell=_CELL), np.zeros(FRAME, np.complex64)
        air[start:][: len(samples)] = samples
        station.transmit((frame + 1) * FRAME)
        station.receive([noisy(air)], frame * FRAME)
        [person] = station.roster.members
        [answer] = beacons_in(station.transmit((frame + 3) * FRAME)[0].samples)[0].answers
        assert abs(answer.advance) <= 3
    return person.sender.user
