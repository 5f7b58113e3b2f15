"""Blocks between IMU frames and packets."""

import numpy as np

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import WORK_DONE, Block, Hierarchy
from gnuradio.xrpose.timeline import TimelineSource
from xrpose.air import packet


class PacketMaker(Block):
    """A block that starts by making packets of IMU frames, with `user` and `frame` in the header.

    Attributes:
        clipped: how many accelerations so far lay beyond what a packet holds.
    """

    def __init__(self, output: ports.Port) -> None:
        super().__init__([ports.IMU], [output])
        self._identity, self.clipped = tags.Identity(), 0

    def packets(self, frames: np.ndarray) -> np.ndarray:
        bits, clipped = packet.encode(frames, *self._identity.read(self, len(frames)))
        self.clipped += clipped
        return bits


class packet_encoder(PacketMaker):
    """An IMU frame to a packet's 896 bits."""

    def __init__(self) -> None:
        super().__init__(ports.PACKET)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        outputs[0][:] = self.packets(inputs[0])


class _PacketSink(Block):
    def __init__(self, frames: TimelineSource) -> None:
        super().__init__([ports.PACKET], [])
        self._frames = frames

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int | None:
        [bits] = inputs
        samples, snr = (
            list(map(dict(tags.find(self, len(bits), name)).get, range(len(bits))))
            for name in ("sample", "snr")
        )
        self._frames.put(self._frames.unpack(bits, samples, snr), samples[-1])
        return WORK_DONE if self._frames.closed else None

    def finish(self) -> None:
        self._frames.finish()


class packet_decoder(Hierarchy):
    """Packets to IMU frames. Damaged ones are dropped, and the gaps filled with frames tagged lost.

    Attributes:
        frames: the `TimelineSource`, with the counts.
    """

    def __init__(self) -> None:
        super().__init__([ports.PACKET], [ports.IMU])
        self.frames = TimelineSource()
        self._packets = _PacketSink(self.frames)
        self.connect(self, self._packets)
        self.connect(self.frames, self)
