"""The two ends of the robust link, each as one block."""

import numpy as np

from gnuradio.xrpose import ports
from gnuradio.xrpose.base import Hierarchy
from gnuradio.xrpose.bursts import BurstMaker, burst_sync
from gnuradio.xrpose.error_correction import SlotEncoder, fec_decoder
from gnuradio.xrpose.packets import PacketMaker, packet_decoder
from gnuradio.xrpose.poses import pose_decoder
from gnuradio.xrpose.receivers import ReceiverBlock
from xrpose.body.decoder import DEFAULT_POSE_MODEL
from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.link.grid import ResourceGrid
from xrpose.link.receiver import Receiver


class _FrameEncoder(PacketMaker):
    def __init__(self, grid: ResourceGrid) -> None:
        super().__init__(ports.bits(grid))
        self._encode = SlotEncoder(grid)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        self._encode(self.packets(inputs[0]), outputs[0])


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
        if receiver == "perfect":
            raise InputError(
                "the perfect receiver needs the paper profile, which knows the channel"
            )
        self.sync = burst_sync(antennas)
        super().__init__([ports.SAMPLES] * antennas, [ports.POSE, ports.IMU, ports.llr(grid)])
        self.detector = ReceiverBlock(Receiver(receiver, grid, provider=provider), antennas)
        self.fec, self.packets = fec_decoder(grid), packet_decoder()
        self.decoder = pose_decoder(pose_model)
        for antenna in range(antennas):
            self.connect((self, antenna), (self.sync, antenna))
        self.connect(self.sync, self.detector, self.fec, self.packets, self.decoder, self)
        self.connect(self.packets, (self, 1))
        self.connect(self.detector, (self, 2))

    def counts(self) -> dict[str, int]:
        """How far things got, stage by stage."""
        return {
            "overflows": self.sync.overflows,
            "preambles": self.sync.synchronizer.preambles,
            "bursts": self.sync.synchronizer.bursts,
            "failed_crc": self.packets.damaged,
            "other_version": self.packets.other_versions,
            "delivered": self.packets.delivered,
            "concealed": self.packets.timeline.lost,
        }
