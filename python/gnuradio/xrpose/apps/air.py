"""`xrpose air`: the simulated air between a station and headsets that are separate programs."""

import math
import signal
import threading
from argparse import Namespace
from contextlib import closing, suppress

from gnuradio.xrpose.apps.cell_radio_options import AIR_PORT
from xrpose.channel.air_server import AirServer
from xrpose.channel.cell_air import MAX_PEOPLE, CellAir
from xrpose.channel.noise import check_db
from xrpose.channel.places import Place
from xrpose.command import INTERRUPTED
from xrpose.errors import InputError
from xrpose.outputs.address import parse_address


def air_address(text: str) -> str:
    """ZeroMQ's form of `[tcp://][HOST][:PORT]`. Without a host it is loopback."""
    if "://" in (rest := text.removeprefix("tcp://")):
        raise InputError(f"{text}: must be tcp://HOST:PORT")
    return "tcp://{}:{}".format(*parse_address(rest, AIR_PORT))


def main(options: Namespace) -> int:
    check_db("--headset-dbm", options.headset_dbm or 0)
    address, place = air_address(options.zmq), Place.load(options.place, options.antennas)
    air, ending = CellAir(place, MAX_PEOPLE, options.seed, options.headset_dbm), threading.Event()
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, lambda *_: ending.set())
    with closing(AirServer(air, address)) as server:
        print(f"the air is at {server.address}", flush=True)
        present = server.present
        while server.seconds < (options.duration or math.inf) and not ending.is_set():
            server.step()
            if server.present != present:
                station, headsets = present = server.present
                line = f"{'a' if station else 'no'} station, headsets {headsets}"
                with suppress(OSError):
                    print(f"{server.seconds:.1f} s, {line}", flush=True)
    return INTERRUPTED if ending.is_set() else 0
