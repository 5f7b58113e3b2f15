import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from xrpose.imu import frame
from xrpose.payload.schedule import Arrival
from xrpose.payload.stream import LONGEST_GAP
from xrpose.payload.timeline import Timeline

FRAME, BURST = 64_000, 2666


def turned(degrees):
    turn = Rotation.from_euler("y", degrees, degrees=True).as_matrix()
    return frame.join(np.tile(turn, (17, 1, 1)), np.zeros(51))[0]


def heading(each):
    return round(float(np.degrees(np.arctan2(each.imu[2], each.imu[0]))), 1)


def radio(numbers, first_sample=0, facing=0, user=0, period=FRAME):
    """The arrivals of one transmitter, whose first number comes at `first_sample`."""
    imu, numbers = turned(facing), list(numbers)
    return [
        Arrival(user, number % 2**23, round(first_sample + (number - numbers[0]) * period), imu)
        for number in numbers
    ]


def receive(*radios, until=0, clock=True):
    """Each sender's frames, with the clock shown to the timeline as a receiver would."""
    timeline, frames = Timeline(), []
    for arrival in sorted((each for one in radios for each in one), key=lambda x: x.sample):
        frames += timeline([], arrival.sample if clock else None)
        frames += timeline([arrival if clock else arrival._replace(sample=None)])
    frames += timeline([], until or (arrival.sample + BURST if clock else None)) + timeline.finish()
    senders = sorted({each.sender for each in frames})
    return [[each for each in frames if each.sender == sender] for sender in senders]


def lost(frames):
    return [at for at, each in enumerate(frames) if each.lost]


@pytest.mark.parametrize("clock", [True, False])
def test_short_gaps_are_blended_and_long_ones_held_across_the_counters_wrap(clock):
    first = 2**23 - 2
    [frames] = receive(
        radio([first, first + 1]),
        radio([first + 3], 3 * FRAME, facing=20),
        radio(range(first + 104, first + 120), 104 * FRAME, facing=90),
        clock=clock,
    )
    assert [each.number for each in frames] == [(first + at) % 2**23 for at in range(120)]
    assert lost(frames) == [2, *range(4, 104)]
    assert list(map(heading, frames)) == [0, 0, 10] + [20] * 101 + [90] * 16
    np.testing.assert_allclose([each.time for each in frames], np.arange(120) / 60, atol=1e-6)


@pytest.mark.parametrize("clock", [True, False])
@pytest.mark.parametrize("period", [FRAME, BURST])
@pytest.mark.parametrize("order", [(0, 1, 3, 2, 4), (0, 1, 1, 2, 3, 4)])
def test_packets_out_of_order_or_twice_add_no_frames(order, period, clock):
    arrivals = [Arrival(0, n, at * period, turned(n)) for at, n in enumerate(order)]
    [frames] = receive(arrivals, clock=clock)
    assert list(map(heading, frames)) == [0, 1, 2, 3, 4]
    assert lost(frames) == ([2] if order[2] == 3 else [])


@pytest.mark.parametrize(
    ("lead", "clock"),
    [*itertools.product([0, 30, 240, -30, -240], [True, False]), (1, True), (2, True), (-1, True)],
)
def test_two_radios_with_one_number_stay_two_bodies(lead, clock):
    first = radio(range(300, 420), facing=0)
    second = radio(range(300 + lead, 420 + lead), 30_000, facing=5)
    bodies = receive(first, second, clock=clock)
    assert [[heading(each) for each in frames] for frames in bodies] == [[0] * 120, [5] * 120]
    assert [frames[0].sender for frames in bodies] == [(0, 0), (0, 1)]


@given(st.integers(-500, 500), st.integers(BURST, FRAME - BURST), st.integers(0, 2**32))
def test_two_radios_stay_apart_while_both_lose_packets(lead, phase, seed):
    rng = np.random.default_rng(seed)
    radios = radio(range(500, 700), facing=0), radio(range(500 + lead, 700 + lead), phase, 5)
    heard = [[each for each in one if rng.random() > 0.2] for one in radios]
    measured = [[heading(each) for each in body if not each.lost] for body in receive(*heard)]
    assert sorted(measured) == [[0] * len(heard[0]), [5] * len(heard[1])]


def test_a_second_radio_does_not_take_over_where_the_first_falls_silent():
    bodies = receive(radio(range(60)), radio(range(60, 120), 60 * FRAME + 9000, facing=60))
    assert [(len(frames), heading(frames[-1])) for frames in bodies] == [(60, 0), (60, 60)]


def test_a_restart_is_a_new_body_at_its_own_time_and_the_old_one_ends():
    old, new = receive(radio(range(120)), radio(range(120), 180 * FRAME + 777))
    assert lost(old) == list(range(120, len(old))) and 177 <= len(old) <= 180
    assert (len(new), new[0].time, new[0].sender.name) == (120, 3.0, "user 0 (stream 2)")


def test_losses_are_counted_by_the_clock_until_ten_minutes_have_passed():
    timeline = Timeline()
    assert len(timeline(radio(range(60)), 60 * FRAME)) == 60
    assert not timeline([], 70 * FRAME)
    assert lost(timeline([], 120 * FRAME)) == list(range(59))
    assert 59 + len(timeline([], 10**6 * FRAME) + timeline.finish()) == LONGEST_GAP - 1


@pytest.mark.parametrize("slot", [0, 23])
def test_an_outage_at_the_end_is_filled_to_the_last_sample(slot):
    [frames] = receive(radio(range(120), slot * BURST + 12), until=240 * FRAME)
    assert lost(frames) == list(range(120, 240)) and frames[0].time == 0


@pytest.mark.parametrize(("stall", "gap"), [(0.3, 0), (120.3, 120)])
def test_a_transmitter_that_stalls_stays_one_body_on_the_receivers_clock(stall, gap):
    [frames] = receive(radio(range(60)), radio(range(60, 120), (60 + stall) * FRAME))
    assert lost(frames) == list(range(60, 60 + gap)) and len(frames) == 120 + gap
    assert frames[-1].time == pytest.approx((119 + stall) / 60, abs=1 / 120)


def test_samples_that_were_dropped_unannounced_cost_only_their_frames():
    [frames] = receive(radio(range(60)), radio(range(70, 150), 60.4 * FRAME, facing=30))
    assert lost(frames) == list(range(60, 70)) and len(frames) == 150


@pytest.mark.parametrize(("lead", "facing"), [(10, 60), (60, 0)])
def test_a_radio_that_was_drowned_out_does_not_continue_the_louder_one(lead, facing):
    louder, weaker = radio(range(60)), radio(range(60 + lead, 180), 60 * FRAME + 300, facing)
    assert [len(frames) for frames in receive(louder, weaker)] == [60, 120 - lead]


@pytest.mark.parametrize("ppm", [-40, 40])
def test_times_follow_the_receivers_clock_and_not_the_senders(ppm):
    numbers = [*range(6000), *range(30_000, 30_060)]
    [frames] = receive(radio(numbers, period=FRAME * (1 + ppm * 1e-6)))
    assert len(frames) == 30_060 and len(lost(frames)) == 24_000
    assert frames[-1].time == pytest.approx(30_059 / 60 * (1 + ppm * 1e-6), abs=1e-3)


@pytest.mark.parametrize("users", [1, 2, 7, 24])
def test_recordings_without_the_silence_keep_their_time(users):
    numbers = [*range(40), *range(100, 120)]
    bodies = receive(*(radio(numbers, u * BURST + 12, 0, u, users * BURST) for u in range(users)))
    assert [lost(frames) for frames in bodies] == [list(range(40, 100))] * users
    assert [frames[-1].time for frames in bodies] == pytest.approx([119 / 60] * users, abs=2e-3)


def test_bursts_on_no_schedule_are_sorted_by_their_counters():
    starts = np.random.default_rng(0).integers(3000, 9000, 60).cumsum().tolist()
    [frames] = receive([Arrival(0, n, start, turned(0)) for n, start in enumerate(starts)])
    assert len(frames) == 60 and not lost(frames)


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 60), st.integers(BURST, 3 * FRAME))))
def test_any_packets_give_each_sender_frames_in_order(events):
    if not events:
        return
    starts = np.cumsum([step for _, _, step in events]).tolist()
    arrivals = [Arrival(u, n, at, turned(n)) for (u, n, _), at in zip(events, starts, strict=True)]
    for frames in receive(arrivals):
        assert set(np.diff([each.number for each in frames])) <= {1}
        assert (np.diff([each.time for each in frames]) > 0).all()


def format_2(numbers, heard, stream=1, first_sample=0, facing=0, period=FRAME):
    """A radio that turns by a degree a frame, of whose packets only some are heard."""
    return [
        Arrival(
            0,
            number,
            first_sample + at * period,
            turned(facing + number),
            previous=turned(facing + number - 1) if at else None,
            stream=stream,
        )
        for at, number in enumerate(numbers)
        if number in heard
    ]


@given(st.sets(st.integers(0, 58)), st.sampled_from([FRAME, BURST]))
def test_a_frame_is_lost_only_if_the_next_packet_is_lost_too(missed, period):
    heard = set(range(64)) - missed
    [frames] = receive(format_2(range(64), heard, period=period))
    first = max(min(heard) - 1, 0)
    assert [each.number for each in frames] == list(range(first, 64))
    for each in frames:
        assert each.lost == ({each.number, each.number + 1} <= missed)
        assert each.recovered == (each.number in missed and not each.lost)
        assert each.lost or heading(each) == each.number
        assert each.time == pytest.approx(each.number / 60, abs=1e-6)


def test_no_frame_waits_for_the_next_packet():
    timeline, arrivals = Timeline(), format_2(range(6), {0, 1, 2, 4, 5})
    given = [[each.number for each in timeline([x], x.sample + BURST)] for x in arrivals]
    assert given == [[], [0, 1], [2], [3, 4], [5]]


def test_a_frame_from_before_the_reception_is_left_out():
    [frames] = receive(format_2(range(40, 50), range(41, 50), first_sample=500 - FRAME))
    assert (frames[0].number, frames[0].time) == (41, 0)


def test_stream_numbers_part_a_radio_that_takes_over_exactly_from_another():
    first, second = receive(format_2(range(40), range(20)), format_2(range(40), range(21, 40), 2))
    assert [each.number for each in first + second] == list(range(40))


@pytest.mark.parametrize("jump", [-100 * FRAME, 30 * FRAME + 5000])
def test_a_stream_number_keeps_one_body_through_dropped_samples_and_stalls(jump):
    later = range(120 if jump < 0 else 20, 140)
    sent = format_2(range(140), range(20)), format_2(range(140), later, first_sample=jump + 999)
    [frames] = receive(*sent)
    measured = [heading(each) for each in frames if not each.lost]
    assert measured == [*range(20), *([119] if jump < 0 else []), *later]


@given(st.lists(st.integers(0, FRAME * 9 // 10), min_size=30, max_size=30), st.integers(10, 20))
def test_a_stream_number_keeps_one_body_through_jitter_new_time_slots_and_repeats(shifts, repeated):
    sent = format_2(range(33), range(33))
    sent[3:] = [
        x._replace(sample=x.sample + shift) for x, shift in zip(sent[3:], shifts, strict=True)
    ]
    echo = sent[repeated]._replace(sample=sent[20].sample + 900)
    [frames] = receive(sent, [echo])
    assert list(map(heading, frames)) == list(range(33)) and not lost(frames)
    np.testing.assert_allclose([each.time for each in frames], np.arange(33) / 60, atol=2e-3)


def test_two_radios_that_drew_the_same_stream_number_are_still_kept_apart():
    other = format_2(range(30), range(30), first_sample=9000, facing=90)
    first, second = receive(format_2(range(30), range(30)), other)
    assert list(map(heading, first + second)) == [*range(30), *range(90, 120)]


@pytest.mark.parametrize("stream", [0, 1])
@pytest.mark.parametrize("stall", [1, 2, 3])
def test_a_stall_of_whole_frames_is_flagged_and_keeps_the_times_true(stall, stream):
    late = format_2(range(40), range(20, 40), stream, stall * FRAME)
    [frames] = receive(format_2(range(40), range(20), stream), late)
    assert lost(frames) == list(range(20, 20 + stall))
    assert (heading(frames[-1]), frames[-1].time) == (39, pytest.approx((39 + stall) / 60))


@pytest.mark.parametrize("dropped", range(50, 4 * BURST, 97))
def test_a_simulation_that_drops_samples_keeps_one_body(dropped):
    after = range(21 + dropped // BURST, 50)
    heard = format_2(range(50), range(20), period=BURST)
    heard += format_2(range(50), after, first_sample=-dropped, period=BURST)
    announced = [Arrival(0, each.number, each.sample - 12) for each in heard]
    [frames] = receive(announced, heard)
    assert list(map(heading, frames))[after[0] :] == list(after) and len(frames) == 50
