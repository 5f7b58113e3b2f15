"""The two ends of the robust link, each as one block."""

from collections.abc import Iterator

import numpy as np

from gnuradio.xrpose import ports
from gnuradio.xrpose.base import Hierarchy, Piece
from gnuradio.xrpose.bursts import BurstFinder, BurstMaker
from gnuradio.xrpose.packets import PacketMaker
from gnuradio.xrpose.timeline import TimelineSource
from xrpose.body.decoder import DEFAULT_POSE_MODEL, PoseDecoder
from xrpose.formats.files import StrPath
from xrpose.link.grid import ResourceGrid
from xrpose.link.receiver import Receiver
from xrpose.payload.schedule import Arrival
from xrpose.phy.convolutional import SlotCode
from xrpose.phy.modem import Demodulator


class _FrameEncoder(PacketMaker):
    def __init__(self, grid: ResourceGrid) -> None:
        super().__init__(ports.bits(grid))
        self._code = SlotCode(grid.num_bits)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        outputs[0][:] = self._code.encode(self.packets(inputs[0]))


class radio_transmitter(Hierarchy):
    """IMU frames to samples. The second output, which may stay unconnected, has the slots' bits.

    Args:
        users, silence: as for `burst_modulator`.
    """

    def __init__(self, grid: ResourceGrid, users: int = 1, silence: bool = True) -> None:
        super().__init__([ports.IMU], [ports.SAMPLES, ports.bits(grid)])
        # Its four stages run in two threads, since a hop between threads costs more than a stage.
        self.encoder = _FrameEncoder(grid)
        self.modulator = BurstMaker(ports.bits(grid), grid.map, users, silence)
        self.connect(self, self.encoder, self.modulator, self)
        self.connect(self.encoder, (self, 1))


class _Demodulation(BurstFinder):
    """Samples to packets, which go to `frames`, and on an optional output their LLRs."""

    def __init__(self, receiver: Receiver, antennas: int, frames: TimelineSource) -> None:
        super().__init__(antennas, ports.llr(receiver.grid), optional_outputs=1)
        self.demodulator, self._frames = Demodulator(receiver, antennas), frames

    def take(self, streams: list[np.ndarray], sent: list[Arrival]) -> Iterator[Piece]:
        arrivals = sent
        if found := self.demodulator(streams):
            labels = self.labels(found.bursts)
            received = self._frames.unpack(found.packets, labels["sample"], labels["snr"])
            arrivals = sorted(sent + received, key=lambda arrival: arrival.sample or 0)
            yield Piece([found.llr], labels)
        self._frames.put(arrivals, self.samples)
        self.ended = self._frames.closed

    def finish(self) -> None:
        self._frames.finish()


class radio_receiver(Hierarchy):
    """Each antenna's samples to poses. Two more outputs may stay unconnected: IMU frames, and LLRs.

    Args:
        receiver: as for `xrpose.Receiver`, but not "perfect".
    """

    def __init__(
        self,
        grid: ResourceGrid,
        antennas: int = 1,
        receiver: StrPath | None = None,
        pose_model: StrPath = DEFAULT_POSE_MODEL,
        provider: str | None = None,
    ) -> None:
        self.receiver = Receiver(receiver, grid, provider=provider)
        self.frames = TimelineSource(PoseDecoder(pose_model))
        self.sync = _Demodulation(self.receiver, antennas, self.frames)
        super().__init__([ports.SAMPLES] * antennas, [ports.POSE, ports.IMU, ports.llr(grid)])
        for antenna in range(antennas):
            self.connect((self, antenna), (self.sync, antenna))
        self.connect(self.frames, self)
        self.connect((self.frames, 1), (self, 1))
        self.connect(self.sync, (self, 2))

    def end(self) -> None:
        """Take no more samples, and give the frames that are due up to here."""
        self.frames.finish()

    def counts(self) -> dict[str, int]:
        """How far things got, stage by stage."""
        synchronizer = self.sync.demodulator.synchronizer
        return {
            "overflows": self.sync.overflows,
            "preambles": synchronizer.preambles,
            "bursts": synchronizer.bursts,
            "failed_crc": self.frames.damaged,
            "other_version": self.frames.other_versions,
            "delivered": self.frames.delivered,
            "late": self.frames.timeline.late,
            "concealed": self.frames.concealed,
        }
