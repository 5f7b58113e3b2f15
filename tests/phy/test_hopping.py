import hashlib
import json

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, xrpose
from hypothesis import given
from hypothesis import strategies as st

from hopping import loss
from tests.apps.test_radio import follows, record, transmitted
from tests.blocks.test_blocks import tag_values
from tests.blocks.test_modem_blocks import frames, run, stamp
from tests.payload.test_timeline import BURST, FRAME, format_2, heading, lost
from xrpose import MODES
from xrpose.payload.timeline import Timeline
from xrpose.phy.hopping import hopped_slot

NUMEROLOGIES = [mode.numerology for mode in MODES.values()]


@pytest.mark.parametrize(("user", "slots"), [(1, 24), (24, 24), (200, 86)])
def test_the_pattern_is_the_documented_one(user, slots):
    group, expected = user // slots, [user % slots]
    octets = hashlib.shake_128(f"xrpose hops {slots} {group}".encode()).digest(2 * slots * 500)
    for row in np.frombuffer(octets, ">u2").reshape(-1, slots).tolist():
        row[0] *= group > 0
        shuffle = sorted(range(slots), key=row.__getitem__)
        if all(2 <= (shuffle[s] - s) % slots <= slots - 2 for s in range(group == 0, slots)):
            expected.append(shuffle[expected[-1]])
    assert [hopped_slot(user, 1024 + n, slots) for n in range(10)] == expected[:10]


@given(st.sampled_from(NUMEROLOGIES), st.integers(0, 1), st.integers(0, 2**23))
def test_users_with_one_clock_never_share_a_slot(numerology, group, number):
    count = numerology.time_slots
    slots = [hopped_slot(group * count + user, number, count) for user in range(count)]
    assert sorted(slots) == list(range(count)) and (group or slots[0] == 0)


def test_no_offset_keeps_two_radios_in_collision():
    numerology = NUMEROLOGIES[0]
    assert loss(0, 0, numerology)[1] == 1
    assert max(loss(*pair, numerology)[1] for pair in [(0, 1), (5, 0), (0, 24)]) <= 1 / 1024
    for pair in (1, 2), (1, 25):
        mean, worst = loss(*pair, numerology)
        assert mean < (2 / 24) ** 2 and worst < 0.03


def hopping(user, numerology, heard, origin, ppm=0):
    """The arrivals of a radio whose frame 0 begins at the sample `origin`."""
    arrivals = []
    for each in format_2(range(max(heard) + 1), heard):
        slot = hopped_slot(user, each.number, numerology.time_slots)
        at = round(origin + (each.sample + slot * numerology.burst_length) * (1 + ppm * 1e-6))
        own = {"user": user, "sample": at, "radio_time": 5 + at / 3.84e6}
        arrivals.append(each._replace(**own, numerology=numerology, hopping=True))
    return arrivals


@given(
    st.sampled_from(NUMEROLOGIES),
    st.sampled_from([1, 23, 86]),
    st.integers(-15 * FRAME, 40 * FRAME).map(lambda at: at - at % 2000 + 1000),
    st.integers(0, 20),
    st.sampled_from([-100, -20, 0, 20, 100]),
)
def test_the_timeline_undoes_the_hops(numerology, user, origin, first, ppm):
    heard = [n for n in range(first, 65) if n % 7 != 3 and not 30 <= n < 50]
    timeline, given = Timeline(), []
    for each in hopping(user, numerology, heard, origin, ppm):
        if each.sample >= 0:
            given += timeline([], each.sample + 20_000) + timeline([each])
    given += timeline.finish()
    assert not timeline.events and {each.sender for each in given} == {(user, 0)}
    assert [each.number for each in given if each.lost and each.number != 49] == list(range(30, 49))
    assert given[0].time >= 0 and given[-1].number == 64
    for each in given:
        assert each.time == pytest.approx((origin // FRAME + each.number) / 60, abs=1.1e-3)
        assert each.radio_time == pytest.approx(5 + origin / 3.84e6 + each.number / 60, abs=1e-3)


@pytest.mark.parametrize("announced", [False, True])
def test_packets_that_are_decoded_late_end_an_outage(announced):
    timeline, given = Timeline(), []
    sent = format_2(range(90), range(90), period=BURST)
    for now in range(98):
        arrivals = [x._replace(imu=None, stream=None) for x in sent[now : now + announced]]
        arrivals += [x for x in sent if x.number == now - 8 and not 20 <= x.number < 60]
        given += timeline(arrivals, min(now + 1, 90) * BURST)
    given += timeline.finish()
    assert lost(given)[:39] == list(range(20, 59)) and heading(given[-1]) == 89
    assert len(lost(given)) <= 40


def test_a_tx_time_moves_with_its_burst():
    user = gr.python_to_tag((0, pmt.intern("user"), pmt.from_long(1)))
    source = frames(tags=[user, stamp(2, "tx_time", 1_700_000_000.9990234375)])
    sent = run(source, xrpose.radio_transmitter(), blocks.vector_sink_c())
    [tag] = [tag for tag in sent.tags() if str(tag.key) == "tx_time"]
    seconds, fraction = pmt.to_python(tag.value)
    assert (tag.offset, seconds) == (2 * FRAME + 15 * BURST, 1_700_000_001)
    assert fraction == pytest.approx(14 * BURST / 3.84e6 - 2**-10, abs=1e-9)


def test_a_simulation_with_silence_follows_its_hopping_users():
    source, receiver = xrpose.motion_source("waving", 3, seconds=0.4), xrpose.radio_receiver()
    channel = xrpose.multipath_channel(xrpose.ResourceGrid(), antennas=1, snr=30)
    poses = run(
        source, xrpose.radio_transmitter(users=3), channel, receiver, blocks.vector_sink_f(75)
    )
    assert not receiver.frames.timeline.events and not any(tag_values(poses, "lost"))
    assert sorted(tag_values(poses, "time")) == pytest.approx(np.arange(72) // 3 / 60)


@pytest.mark.parametrize(("mode", "users"), [("qpsk-14", (0, 1)), ("qam16-4", (1, 2))])
def test_two_radios_that_start_in_collision_part(command, tmp_path, mode, users):
    line, length = ["--mode", mode, "--duration", 0.7], MODES[mode].numerology.burst_length
    first = transmitted(command, tmp_path, "waving", *line, "--user", users[0])
    second = transmitted(command, tmp_path, "walking", *line, "--user", users[1])
    record(tmp_path / "air", np.pad(first, (length, 0)) + np.pad(second, (100, length - 100)))
    assert not command("rx", "--sigmf", "air").stderr
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (report["frames"], report["frames_lost"]) == (84, 0)
    for user, routine in zip(users, ("waving", "walking"), strict=True):
        assert follows(tmp_path / f"out/user-{user}", routine)


def test_no_hop_keeps_the_fixed_slot(command, tmp_path):
    samples = transmitted(command, tmp_path, "--user", 3, "--no-hop", "--duration", 0.1)
    assert set(np.flatnonzero(samples) % FRAME // BURST) == {3}
