"""A station and its headsets on the simulated air, with things going wrong."""

import functools
from collections import defaultdict

import numpy as np
import pytest

from xrpose import Demodulator, Headset, InputError, Station, unpack
from xrpose.channel.cell_air import CellAir
from xrpose.channel.places import Place
from xrpose.experiments.cell import SimulatedCell
from xrpose.inputs.motion import load_motion
from xrpose.mac.joining import Request
from xrpose.mac.schedule import FRAME, TIMEOUT

IMUS = load_motion("demo").imus()
place = functools.cache(Place.load)


def imu(person, frame):
    return IMUS[(frame + 97 * person) % len(IMUS)]


class Watched:
    """A cell in which every pose and every burst's place is checked as it happens.

    Attributes:
        deaf: whether a person misses what is on the air in a frame.
        late: samples by which the headsets' radios send late.
    """

    def __init__(self, people, antennas=4, where="hall", mode="auto", ends=None, **air):
        self.air = CellAir(place(where, antennas), people, seed=1, **air)
        self.deaf, self.late, self.first_frame = lambda person, frame: False, 0, 0
        self.received, self.lost, self.bursts = defaultdict(list), defaultdict(list), []
        motions = [functools.partial(self.motion, person, ends) for person in range(people)]
        self.cell = SimulatedCell(self.air, motions, mode)
        self._listen, self.air.receive_headset = self.air.receive_headset, self.listen
        self._send, self.air.send_up = self.air.send_up, self.send

    @staticmethod
    def motion(person, ends, frame):
        return None if person == 0 and ends and frame >= ends else imu(person, frame)

    def listen(self, person, start, count):
        return self._listen(person, start, count) * (not self.deaf(person, self.cell.frame))

    def send(self, person, at, samples):
        if self.cell.headsets[person].member is not None:
            now = self.air.now
            start = now + at + self.late - self.air.headset_time(person, now)
            self.bursts.append((start, start + len(samples)))
        self._send(person, at + self.late, samples)

    def run(self, frames):
        for _ in range(frames):
            for frame in self.cell.step():
                (self.lost if frame.lost else self.received)[frame.sender].append(frame.number)
                if not frame.lost:
                    truth = imu(frame.sender.user, frame.number + self.first_frame)
                    assert abs(frame.imu - truth)[:153].max() < 0.012
        starts, ends = np.transpose(sorted(self.bursts))
        assert (starts[1:] >= ends[:-1]).all() and not self.air.late
        return self

    def loss(self):
        return np.array(
            [len(self.lost[x]) / len(self.lost[x] + got) for x, got in self.received.items()]
        )


def test_64_people_join_within_two_seconds_and_lose_little():
    watched = Watched(64).run(100)
    assert len(watched.received) == 64 and max(x[0] for x in watched.received.values()) < 90
    assert watched.loss().mean() < 0.01
    assert len(np.unique(watched.cell.station.latest.schedule.modes)) >= 3


@pytest.mark.parametrize(("where", "antennas"), [("hall", 1), ("hall", 16), ("munich", 2)])
def test_other_places_and_arrays(where, antennas):
    watched = Watched(3, antennas, where).run(80)
    assert len(watched.received) == 3 and watched.loss().max() < 0.1


def test_missed_beacons_cost_only_their_frames():
    watched, missed = Watched(3, headset_dbm=0).run(40), np.random.default_rng(0).random(200) < 0.3
    watched.deaf = lambda person, frame: person == 1 and missed[frame]
    watched.run(100).deaf = lambda person, frame: False
    lost = watched.run(5).lost
    assert lost[1, 0] == [frame + 1 for frame in range(40, 140) if missed[frame]]
    assert not lost[0, 0] and not lost[2, 0]


def test_a_headset_that_is_away_gives_up_its_number_and_comes_back_as_itself():
    watched = Watched(3, headset_dbm=0)
    watched.deaf = lambda person, frame: {0: 40 <= frame < 160, 2: frame < 110}.get(person, False)
    number = watched.run(40).cell.headsets[0].member
    watched.run(160)
    assert watched.cell.headsets[2].member == number != watched.cell.headsets[0].member
    assert set(watched.received) == {(0, 0), (1, 0), (2, 0)}
    given = sorted(watched.received[0, 0] + watched.lost[0, 0])
    assert given == list(range(given[0], 200)) and watched.received[0, 0][-1] == 199
    assert watched.cell.station.events == ["User 0 fell silent at 0.7 s."]


def test_a_restarted_headset_is_another_stream():
    watched = Watched(2, headset_dbm=0).run(40)
    watched.cell.restart_headset(1)
    watched.run(TIMEOUT + 5)
    assert set(watched.received) == {(0, 0), (1, 0), (1, 1)} and not watched.lost[0, 0]
    assert sum(map(bool, watched.cell.station.roster.members)) == 2
    assert sum("kept apart as user 1 (stream 2)" in x for x in watched.cell.station.events) == 1


@pytest.mark.parametrize(("dropped", "fault"), [(69, "lost its samples"), (0, "sent no beacons")])
def test_the_station_owns_up_to_its_own_outage(dropped, fault):
    station = Watched(2, antennas=1, headset_dbm=0).run(30).cell.station
    station.receive(np.zeros((1, (70 - dropped) * FRAME)), (30 + dropped) * FRAME)
    assert station.events == [f"The station {fault} at 0.5 s, so its members timed out."]


@pytest.mark.parametrize("delay", [0, 100, 20_000])
def test_headsets_join_a_restarted_station(delay):
    watched = Watched(3, headset_dbm=0).run(40)
    watched.cell.restart_station(delay)
    watched.first_frame = 40
    watched.received.clear()
    watched.run(60)
    assert len(watched.received) == 3 and min(map(len, watched.received.values())) > 20


def test_a_headset_leaves_when_its_motion_ends():
    watched = Watched(2, ends=45, headset_dbm=0).run(60)
    assert watched.cell.headsets[0].state == "left" and watched.received[0, 0][-1] == 44
    headset = watched.cell.headsets[0]
    assert headset.sent == headset.acknowledged == len(watched.received[0, 0])
    assert not watched.cell.station.finish() and not watched.lost[0, 0]
    assert sum(map(bool, watched.cell.station.roster.members)) == 1


def test_a_number_is_not_given_away_while_its_headset_may_still_say_goodbye():
    watched = Watched(2, ends=45, headset_dbm=0)
    watched.deaf = lambda person, frame: [45 <= frame < 75, frame < 45][person]
    watched.run(100)
    assert len(watched.received[1, 0]) > 20 and not watched.lost[1, 0]
    assert watched.cell.headsets[1].member == 1


def test_the_radios_delays_are_taken_out_and_followed():
    watched = Watched(3, headset_dbm=0)
    watched.late = 380
    for _ in range(8):
        watched.run(30).late -= 2
    assert watched.loss().max() < 0.02


def test_a_full_cell_shares_its_frames_and_says_so():
    watched = Watched(32, mode="qpsk-14").run(70)
    before = {sender: len(frames) for sender, frames in watched.received.items()}
    gained = [len(frames) - before[sender] for sender, frames in watched.run(32).received.items()]
    assert len(gained) == 32 and min(gained) >= 26 and max(gained) <= 28
    assert "full" in watched.cell.station.events[0] and watched.cell.headsets[0].full


def test_a_strong_headset_turns_its_power_down():
    watched = Watched(2, headset_dbm=20).run(60)
    assert watched.cell.station.latest.schedule.backoffs.min() >= 2 and not watched.loss().any()


@pytest.mark.parametrize("interferer", ["tone:3e5:+40", "noise:+40"])
def test_the_station_rejects_steady_interference(interferer):
    watched = Watched(3, headset_dbm=-5, interferers=[interferer]).run(80)
    assert len(watched.received) == 3 and watched.loss().max() < 0.05


def test_neither_cuts_nor_a_broken_antenna_nor_a_drop_mislead_the_station():
    watched, rng = Watched(3, headset_dbm=0), np.random.default_rng(0)
    station, whole = watched.cell.station, watched.cell.station.receive

    def receive(samples):
        samples[2], first = np.nan, station.now
        if first == 50 * FRAME:
            return whole(samples[:, 30_000:], first + 30_000)
        return [
            x
            for part in np.hsplit(samples, sorted(rng.integers(FRAME, size=9)))
            for x in whole(part)
        ]

    station.receive = receive
    assert list(watched.run(70).lost.values()) == [[50]] * 3


def test_a_request_to_join_is_no_frame_to_an_ordinary_receiver():
    [burst] = Demodulator()([np.pad(Request(5, 77, None).samples(3), 500)])
    assert burst.header and unpack(burst.packet[None]) == [None]


def test_bad_arguments_are_refused():
    station = Station(2)
    station.receive(np.zeros((2, 10)), 10**12)
    for call in (
        lambda: Station(17),
        lambda: Station(mode="convolutional"),
        lambda: station.receive(np.zeros((1, 10))),
        lambda: station.receive(np.zeros((2, 10)), 5),
        lambda: Headset(imu, user=256),
        lambda: Headset(imu).receive(np.zeros((2, 5))),
    ):
        with pytest.raises(InputError):
            call()
