"""The simulated air's server, its clients and their messages, within one process."""

import threading
from contextlib import closing

import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from gnuradio.xrpose.apps.air import air_address
from gnuradio.xrpose.radio.cell_node import RadioClock
from xrpose import InputError
from xrpose.channel import air_client, air_server
from xrpose.channel.air_client import AirClient
from xrpose.channel.air_messages import STEP, Kind, Message, unpack
from xrpose.channel.cell_air import CellAir
from xrpose.channel.places import Place

BURST = (0.2 * np.exp(0.3j * np.arange(500))).astype(np.complex64)
MESSAGE = Message(Kind.STATION, 5, 2, 1000, [(2000, BURST[:3]), (3000, BURST[:2])]).pack()


def new_air():
    return CellAir(Place.load("hall", 2), 2, seed=3)


@pytest.fixture
def connect(monkeypatch):
    monkeypatch.setattr(air_client, "_REPEAT_LOOKS", 2)
    server, ending, clients = (
        air_server.AirServer(new_air(), air_address(":0")),
        threading.Event(),
        [],
    )

    def serve():
        with closing(server):
            while not ending.is_set():
                server.step()

    def client(*arguments):
        clients.append(AirClient(server.address, *arguments))
        return clients[-1]

    (thread := threading.Thread(target=serve)).start()
    client.address = server.address
    yield client
    for each in clients:
        each.close()
    ending.set()
    thread.join()


def exchange(client, bursts=()):
    client.ask(bursts)
    while not (parts := client.answer()):
        pass
    return parts[0][0], np.array([samples for _, samples in parts])


def test_a_burst_arrives_as_on_the_air_within_one_process(connect, monkeypatch):
    monkeypatch.setattr(air_server, "PATIENCE", 10)
    headset, station, direct = connect(Kind.HEADSET, 1), connect(Kind.STATION), new_air()
    exchange(headset)
    station.ask([])
    while not (parts := station.answer()):  # The headset's turn may come first, or with it.
        start, heard = exchange(headset)
    end = start + heard.shape[1]
    headset.ask([(end + 5000, BURST)])
    _, received = exchange(station)
    steps = round(end / STEP)
    direct.receive_station(steps * STEP)
    direct.send_up(0, direct.headset_time(0, 0) + end + 5000, BURST)
    np.testing.assert_array_equal(received, direct.receive_station(STEP))
    assert parts[0][0] == 0


def test_one_that_stalls_is_left_out_and_finds_that_it_has_dropped_samples(connect):
    headset, station = connect(Kind.HEADSET, 1), connect(Kind.STATION, 1)
    exchange(headset)
    assert [exchange(station)[0] for _ in range(4)] == [n * STEP for n in range(4)]
    assert exchange(headset)[0] == pytest.approx(5 * STEP, abs=5)


def test_a_second_station_is_refused_until_the_first_is_gone(connect):
    first, second, leaving = connect(Kind.STATION), connect(Kind.STATION), threading.Event()
    exchange(first)

    def keep_going():
        while not leaving.is_set():
            exchange(first)

    (thread := threading.Thread(target=keep_going)).start()
    try:
        with pytest.raises(InputError, match="already has a station"):
            exchange(second)
    finally:
        leaving.set()
        thread.join()
    first.close()
    assert exchange(connect(Kind.STATION))[0] == 0


def test_the_air_goes_on_after_bad_messages_and_refuses_what_it_lacks(connect):
    with zmq.Context() as context, context.socket(zmq.DEALER) as stranger:
        stranger.connect(connect.address)
        for data in b"", MESSAGE[:-1], Message(Kind.HELLO, 1).pack():
            stranger.send(data)
        assert unpack(stranger.recv()).antennas == 2
    with pytest.raises(InputError, match="has 2 antennas, not 3"):
        connect(Kind.STATION, 3)
    with pytest.raises(InputError, match="cannot listen there"):
        air_server.AirServer(new_air(), connect.address)
    assert abs(exchange(connect(Kind.STATION), [(1 << 59, BURST), (0, 1e30 * BURST)])[1]).max() < 1


def test_a_program_gives_up_on_an_air_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(air_client, "_MOST_LOOKS", 2)
    stopped = air_server.AirServer(new_air(), air_address(":0"))
    with closing(stopped), pytest.raises(InputError, match="no air answers"):
        AirClient(stopped.address, Kind.HEADSET)


def test_an_address_is_loopback_unless_it_names_a_host():
    assert air_address("tcp://:6000") == air_address("6000") == "tcp://127.0.0.1:6000"
    with pytest.raises(InputError):
        air_address("ipc://air")


@given(st.integers(0, len(MESSAGE)), st.binary(max_size=9), st.integers(0, 9))
def test_a_message_is_read_exactly_or_refused(place, inserted, removed):
    data = MESSAGE[:place] + inserted + MESSAGE[place + removed :]
    try:
        assert unpack(data).pack() == data
    except InputError:
        assert data != MESSAGE


def test_samples_that_are_not_finite_are_refused():
    with pytest.raises(InputError):
        unpack(Message(Kind.HEADSET, 1, parts=[(0, BURST * np.nan)]).pack())


@pytest.mark.parametrize(
    ("jump", "skipped"), [(0, 0), (0.5, 1_920_000), (-5, 3_840_000), (1e6, 3_840_000)]
)
def test_a_radios_time_gives_the_samples_that_it_dropped(jump, skipped):
    clock = RadioClock()
    clock.stamp(100.0)
    clock.now += 3_840_000
    clock.stamp(101 + jump)
    assert clock.now == 3_840_000 + skipped and clock.overflows == bool(jump)
    assert clock.seconds_at(clock.now + 38_400) == pytest.approx(101.01 + jump, abs=1e-9)
