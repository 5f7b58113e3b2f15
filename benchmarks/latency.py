"""Prints the milliseconds from each IMU frame to its pose, at 60 Hz, as JSON.

It uses only documented names, so that it runs under earlier releases too. The argument is the
number of antennas. With more than one, the simulated channel lies in the way as well.
"""

import json
import sys
import time

import numpy as np
from gnuradio import blocks, gr, xrpose

SECONDS, WARM_UP_FRAMES = 10, 30


class PacedFrames(gr.sync_block):
    def __init__(self, frames: np.ndarray) -> None:
        super().__init__("paced_frames", None, [(np.float32, frames.shape[1])])
        self._frames, self.times = frames, list[float]()

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        if (sent := len(self.times)) == len(self._frames):
            return -1
        time.sleep(max(self.times[0] + sent / 60 - time.perf_counter(), 0) if sent else 0)
        outputs[0][0] = self._frames[sent]
        self.times.append(time.perf_counter())
        return 1


class Stopwatch(gr.basic_block):
    def __init__(self) -> None:
        super().__init__("stopwatch", [(np.float32, 75)], None)
        self.times: list[float] = []

    def handle_forecast(self, room: int, inputs: int) -> list[int]:
        return [1]

    def handle_general_work(self, room: int, waiting: list[int], *buffers: object) -> int:
        """In place of `general_work`, so that GNU Radio's wrappers are not timed."""
        self.times += [time.perf_counter()] * waiting[0]
        self.consume_each(waiting[0])
        return 0


def delays(antennas: int) -> np.ndarray:
    graph, grid, kept = gr.top_block(), xrpose.ResourceGrid(), blocks.vector_sink_f(204)
    graph.connect(motion := xrpose.motion_source(seconds=SECONDS), kept)  # noqa: F841
    graph.run()
    graph, start, end = gr.top_block(), PacedFrames(np.reshape(kept.data(), (-1, 204))), Stopwatch()
    tx, rx = xrpose.radio_transmitter(grid, silence=False), xrpose.radio_receiver(grid, antennas)
    chain = (
        [start, tx, xrpose.multipath_channel(grid, 20, antennas)] if antennas > 1 else [start, tx]
    )
    graph.connect(*chain)
    for port in range(antennas):
        graph.connect((chain[-1], port), (rx, port))
    graph.connect(rx, end)
    graph.run()
    return np.subtract(end.times, start.times)[WARM_UP_FRAMES:] * 1e3


if __name__ == "__main__":
    print(json.dumps(delays(int(sys.argv[1])).tolist()))
