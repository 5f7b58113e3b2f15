"""Each place's SNRs at its default powers, and the CPU time that its air takes for a burst."""

import time

import numpy as np

from xrpose.channel.cell_air import CellAir
from xrpose.channel.places import Place
from xrpose.formats.rows import aligned

PEOPLE, FRAME, FRAMES = 64, 64_000, 60
BEACON, WINDOW, BURST = 2640, 3000, 1300
PERCENTILES = 0.1, 1, 10, 50, 90, 99


def snrs(name: str) -> list[list[str]]:
    air = CellAir(Place.load(name), PEOPLE)
    moments = [(person, t) for person in range(PEOPLE) for t in np.arange(0, 120, 0.51)]
    up, down = np.array([(air.snr_db(*at), air.downlink_snr_db(*at)) for at in moments]).T
    return [
        [f"{name}, {link}", *(f"{snr:.1f}" for snr in np.percentile(values, PERCENTILES))]
        for link, values in (("uplink", up), ("downlink", down))
    ]


def milliseconds(name: str) -> list[str]:
    air, x, spent = CellAir(Place.load(name), PEOPLE), np.ones(BEACON, np.complex64), np.zeros(2)
    for frame in range(0, FRAMES * FRAME, FRAME):
        started = time.process_time()
        air.send_down(frame + 100, x)
        for person in range(PEOPLE):
            air.receive_headset(person, air.headset_time(person, frame), WINDOW)
        between = time.process_time()
        for person in range(PEOPLE):
            air.send_up(person, air.headset_time(person, frame + WINDOW + 900 * person), x[:BURST])
        air.receive_station(FRAME)
        spent += time.process_time() - between, between - started
    return [name, *(f"{seconds / FRAMES / PEOPLE * 1e3:.3f}" for seconds in spent)]


if __name__ == "__main__":
    print(aligned([["dB", *(f"{p}%" for p in PERCENTILES)], *snrs("hall"), *snrs("munich")]))
    print(aligned([["ms", "uplink", "downlink"], milliseconds("hall"), milliseconds("munich")]))
