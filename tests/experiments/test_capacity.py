import pickle
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xrpose.body.crowd import facing
from xrpose.body.generated import generate
from xrpose.body.skeleton import to_matrices
from xrpose.experiments.capacity import FIRST_SIZE, Curve, Point, trial
from xrpose.experiments.cell_run import CellRun, Scenario
from xrpose.inputs.clips import Performance, clip_of, deal
from xrpose.inputs.motion import load_motion
from xrpose.mac.headset import Headset
from xrpose.mac.schedule import MOST_MEMBERS, ROOM

WALK = generate("walking")


@pytest.fixture(scope="module")
def waving():
    return load_motion("waving").imus()


def ramp(length, first=0):
    return np.tile(np.arange(first, first + length, dtype=np.float32)[:, None], 204)


@given(st.integers(1, 40), st.floats(0, 0.99))
def test_a_clip_goes_on_without_a_jump(length, offset):
    performance = Performance(ramp(length), offset)
    played = [performance(frame)[0] for frame in range(3 * length + 1)]
    assert abs(np.diff(played)).max() <= 2 and set(played) == set(range(length))


def test_a_routine_that_closes_never_plays_backwards(waving):
    performance = Performance(clip_of(load_motion("waving")))
    np.testing.assert_array_equal(performance(len(waving) + 7), waving[7])


def test_clips_are_dealt_in_turn_and_shared_from_different_starts():
    firsts = [each(0)[0] for each in deal([ramp(30), ramp(30, 100)], 5)]
    assert firsts == [0, 100, 10, 115, 20]


@given(st.integers(0, 1400), st.floats(-np.pi, np.pi))
def test_a_body_faces_where_it_walks(frame, heading):
    [pose] = facing(WALK[frame : frame + 1], np.array([heading]))
    forward = to_matrices(pose[:3]) @ (0, 0, 1)
    np.testing.assert_allclose(forward, (np.cos(heading), 0, -np.sin(heading)), atol=0.06)


def test_the_snr_is_the_mean_over_people_and_time(waving):
    air = Scenario([waving], people=3, frames=600, snr_db=4).air()
    times = np.random.default_rng(0).uniform(0, 10, 300)
    snr = [air.snr_db(person, time) for person in range(3) for time in np.sort(times)]
    assert np.mean(snr) == pytest.approx(4, abs=0.4)


def test_frames_count_on_after_a_headset_has_timed_out(waving):
    run, frames = CellRun(Scenario([waving], 1, 150, antennas=1, snr_db=20)), []
    for frame in range(150):
        if frame == 40:
            run.cell.headsets[0].transmit = lambda until: []
        frames += run.step().frames
    frames += run.finish().frames
    assert not run.cell.station.roster.members
    assert [round(60 * each.time) for each in frames] == list(range(run.joined[0], 150))
    assert [each.lost for each in frames] == [n >= 40 for n in range(run.joined[0], 150)]


def test_a_trial_travels_and_someone_unheard_loses_everything(waving):
    job = partial(trial, Scenario([waving], people=1, frames=30, antennas=1, snr_db=-40))
    result = pickle.loads(pickle.dumps(job))()
    assert result["frames"] == result["frames_lost"] == 30 and np.isnan(result["joined_s"])
    assert not Point(1, [result]).carried


def test_waiting_to_join_is_loss_and_a_silent_suit_is_not(waving, monkeypatch):
    transmit, clip = Headset.transmit, waving.copy()

    def unheard_at_first(headset, until):
        bursts = transmit(headset, until)
        return bursts if headset.lock.frame_at(until) > 126 else []

    monkeypatch.setattr(Headset, "transmit", unheard_at_first)
    clip[185:190] = np.nan
    result = trial(Scenario([clip], people=1, frames=200, antennas=1, snr_db=20))
    joined = round(60 * result["joined_s"][0])
    assert joined > 125 and (result["frames"], result["frames_lost"]) == (80, joined - 120)
    assert result["suit_silent"] == pytest.approx(5 / (200 - joined))


def search(capacity, room_for):
    """On a cell that loses nothing up to `capacity`, and whose airtime suggests `room_for`."""
    curve, size = Curve(4, "auto"), FIRST_SIZE
    while size:
        assert 1 <= size <= MOST_MEMBERS and size not in [x.people for x in curve.points]
        lost = 0 if size <= capacity else 5
        made = {"frames": 100, "frames_lost": lost, "granted_samples": ROOM, "bursts": room_for}
        curve.points.append(Point(size, [{name: np.full(size, x) for name, x in made.items()}]))
        size = curve.next_size()
    return curve


@given(st.integers(0, MOST_MEMBERS), st.integers(0, 150))
def test_the_search_finds_the_capacity_however_wrong_the_estimate(capacity, room_for):
    curve = search(capacity, room_for)
    assert 0.97 * capacity <= curve.capacity <= capacity and len(curve.points) <= 11


@pytest.mark.parametrize("capacity", [27, 64, MOST_MEMBERS])
def test_a_good_estimate_makes_the_search_short(capacity):
    assert len(search(capacity, capacity).points) <= 3
