"""How fast a station alone is, poses included, on the recorded samples of a simulated cell."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from timing import shared_file
from xrpose import Station
from xrpose.channel.cell_air import CellAir
from xrpose.channel.places import Place
from xrpose.clock import FRAME_RATE
from xrpose.experiments.cell import SimulatedCell
from xrpose.formats.rows import aligned
from xrpose.imu.pose_decoder import PoseDecoder
from xrpose.inputs.motion import load_motion
from xrpose.mac.schedule import FRAME

JOINING, TIMED, REPEATS = 60, 120, 3  # Frames, frames and runs.
IMUS = load_motion(shared_file("mocap/samples/13_29.bvh") or "demo").imus()


def record(people: int, antennas: int) -> tuple[int, list[np.ndarray]]:
    """The cell's identity, with which a station repeats the run, and each frame's samples."""
    air = CellAir(Place.load("hall", antennas), people, seed=7)
    motions = [lambda frame, at=at: IMUS[(frame + 97 * at) % len(IMUS)] for at in range(people)]
    cell, recording, receive = SimulatedCell(air, motions), [], air.receive_station
    air.receive_station = lambda count: recording.append(receive(count)) or recording[-1]
    for _ in range(JOINING + TIMED):
        cell.step()
    return cell.station.cell, recording


def replay(cell: int, recording: list[np.ndarray]) -> tuple[float, float]:
    """Its speed over real time, with the poses on a second thread as in the block, and its loss."""
    station, decoder, lost = Station(len(recording[0]), cell=cell), PoseDecoder(), []
    with ThreadPoolExecutor(1) as poses:
        for number, samples in enumerate(recording):
            if number == JOINING:
                began, lost = time.perf_counter(), []
            station.transmit(station.now + FRAME + 1)
            if frames := station.receive(samples):
                senders, _, _, imus, flags, *_ = zip(*frames, strict=True)
                poses.submit(decoder, np.array(imus), senders, flags)
                lost += flags
    return TIMED / FRAME_RATE / (time.perf_counter() - began), float(np.mean(lost))


def row(people: int, antennas: int) -> list[str]:
    recorded = record(people, antennas)
    speeds, losses = zip(*(replay(*recorded) for _ in range(REPEATS)), strict=True)
    return [str(people), str(antennas), f"{np.median(speeds):.2f}", f"{losses[0]:.2%}"]


if __name__ == "__main__":
    with threadpool_limits(1):
        rows = [row(*size) for size in ((8, 4), (64, 4), (64, 16))]
    print(aligned([["people", "antennas", "times real time", "frames lost"], *rows]))
