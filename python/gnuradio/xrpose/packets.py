"""Blocks between IMU frames and packets."""

import math
from collections.abc import Iterator

import numpy as np

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import Block, Converter, Piece
from xrpose.air import packet
from xrpose.air.timeline import Timeline
from xrpose.series import Series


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


class packet_decoder(Converter):
    """Packets to IMU frames. Damaged ones are dropped, and the gaps filled with frames tagged lost.

    Attributes:
        damaged, other_versions, delivered: counts of packets.
        timeline: its `lost` counts the frames that it made up.
        snr, losses: for each frame given out.
    """

    def __init__(self) -> None:
        super().__init__([ports.PACKET], [ports.IMU], most=256)
        self.damaged = self.other_versions = self.delivered = 0
        self.timeline, self.snr, self.losses = Timeline(), Series(), Series()
        self._snr = tags.Follower("snr", math.nan)

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        [bits] = inputs
        rows, users, numbers, frames, other_versions = packet.decode(bits)
        self.damaged += len(bits) - len(rows) - other_versions
        self.other_versions += other_versions
        self.delivered += len(rows)
        measured, start = self._snr.read(self, len(bits)), 0
        snr = [measured[row] for row in rows]

        def received(stop: int) -> Piece:
            run = slice(start, stop)
            return self._piece(frames[run], users[run], numbers[run], snr[run])

        for row, (user, number) in enumerate(zip(users, numbers, strict=True)):
            missing = self.timeline.before(user, number, frames[row])
            if missing is None:
                yield received(row)
                start = row + 1
            elif gap := len(missing):
                yield received(row)
                start = row
                earlier = [each % packet.FRAME_NUMBERS for each in range(number - gap, number)]
                yield self._piece(missing, [user] * gap, earlier, snr=None)
        yield received(len(rows))

    def _piece(
        self, frames: np.ndarray, users: list[int], numbers: list[int], snr: list[float] | None
    ) -> Piece:
        lost = [snr is None] * len(frames)
        self.snr.append(snr or [math.nan] * len(frames))
        self.losses.append(lost)
        return Piece([frames], {"user": users, "frame": numbers, "lost": lost, "snr": snr or []})
