"""The source at which received frames leave the timeline.

GNU Radio does not call a block once its input has ended, and the timeline still has frames to give
then. So packets reach this block through a queue, which the block before it closes.
"""

import math
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

import numpy as np

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import Converter, Piece
from xrpose.air import packet
from xrpose.body.decoder import PoseDecoder
from xrpose.body.skeleton import FRAME_RATE
from xrpose.imu.frame import ORIENTATION_VALUES, SENSORS
from xrpose.payload.concealment import TimedFrame
from xrpose.payload.schedule import Arrival
from xrpose.payload.timeline import Timeline
from xrpose.senders import Sender
from xrpose.series import Series

_QUEUE_LENGTH = 16


class TimelineSource(Converter):
    """Gives IMU frames, or with a `decoder` poses and optionally IMU frames.

    Attributes:
        damaged, other_versions, delivered: counts of packets.
        concealed: how many frames it has made up.
        snr: of the received frames, over time.
        sensors: for each sender, how many received frames had each sensor, and how many in all.
    """

    def __init__(self, decoder: PoseDecoder | None = None) -> None:
        outputs = [ports.POSE, ports.IMU] if decoder else [ports.IMU]
        super().__init__([], outputs, most=0, optional_outputs=len(outputs) - 1)
        self.decoder, self.timeline, self.tagged_outputs = decoder, Timeline(), len(outputs)
        self.damaged = self.other_versions = self.delivered = self.concealed = 0
        self.snr, self.sensors = Series(), defaultdict[Sender, np.ndarray](_no_counts)
        self._queue = deque[tuple[list[Arrival], int | None]]()
        self._changed, self.closed = threading.Condition(), False
        self._streams, self._blind = tags.Changes(0), tags.Changes(False)

    def unpack(
        self, bits: np.ndarray, samples: Sequence[int | None], snr: Sequence[float | None]
    ) -> list[Arrival]:
        """Those of the packets `bits` [n, 896] that are whole."""
        rows, users, numbers, frames, other_versions = packet.decode(bits)
        self.damaged += len(bits) - len(rows) - other_versions
        self.other_versions += other_versions
        self.delivered += len(rows)
        found = zip(rows, users, numbers, frames, strict=True)
        return [Arrival(user, n, samples[row], imu, snr[row]) for row, user, n, imu in found]

    def put(self, arrivals: list[Arrival], sample: int | None) -> None:
        """From another thread: what has arrived by the time of `sample`. It waits for room."""
        with self._changed:
            self._changed.wait_for(lambda: self.closed or len(self._queue) < _QUEUE_LENGTH)
            if not self.closed:
                self._queue.append((arrivals, sample))
            self._changed.notify_all()

    def finish(self) -> None:
        """Nothing more will be put."""
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        frames: list[TimedFrame] = []
        while not (frames or self.ended):
            with self._changed:
                self._changed.wait_for(lambda: self.closed or self._queue)
                batches, self.ended = list(self._queue), self.closed
                self._queue.clear()
                self._changed.notify_all()
            for arrivals, sample in batches:
                frames += self.timeline(arrivals, sample)
            if self.ended:
                frames += self.timeline.finish()
        if frames:
            yield self._piece(frames)

    def sensors_missing(self) -> dict[Sender, dict[str, float]]:
        """The sensors in each sender's packets, and the share of packets that lacked each."""
        return {
            sender: {
                name: 1 - n / counts[-1] for name, n in zip(SENSORS, counts, strict=False) if n
            }
            for sender, counts in self.sensors.copy().items()
        }

    def _count(self, frames: list[TimedFrame], imu: np.ndarray) -> None:
        present = np.ones((len(imu), len(SENSORS) + 1), bool)
        present[:, :-1] = np.isfinite(imu[:, ORIENTATION_VALUES::3])
        for frame, sensors in zip(frames, present, strict=True):
            if not frame.lost:
                self.sensors[frame.sender] += sensors
        snr = (math.nan if frame.snr is None else frame.snr for frame in frames)
        self.snr.append(snr, (round(frame.time * FRAME_RATE) for frame in frames))

    def _piece(self, frames: list[TimedFrame]) -> Piece:
        senders, numbers, times, rows, lost, snr = zip(*frames, strict=True)
        users, streams = zip(*senders, strict=True)
        imu = np.array(rows)
        self.concealed += sum(lost)
        self._count(frames, imu)
        labels = {"user": users, "frame": numbers, "time": times, "lost": lost, "snr": snr}
        labels["stream"] = tuple(self._streams(streams))
        if self.decoder is None:
            return Piece([imu], labels)
        labels["blind"] = tuple(self._blind(np.isnan(imu).all(axis=1).tolist()))
        return Piece([self.decoder(imu, senders, lost), imu], labels)


def _no_counts() -> np.ndarray:
    return np.zeros(len(SENSORS) + 1, int)
