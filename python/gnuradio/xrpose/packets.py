"""Blocks between IMU frames and packets."""

import math
from collections.abc import Iterator

import numpy as np

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import Block, Converter, Piece
from xrpose.air import packet
from xrpose.air.timeline import Timeline
from xrpose.imu import frame
from xrpose.series import Series


class packet_encoder(Block):
    """An IMU frame to a packet's 896 bits, with the `user` and `frame` tags in its header.

    Attributes:
        clipped: how many accelerations so far lay beyond what a packet holds.
    """

    def __init__(self) -> None:
        super().__init__([ports.IMU], [ports.PACKET])
        self._identity, self.clipped = tags.Identity(), 0

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        [frames] = inputs
        self.clipped += np.count_nonzero(abs(frame.split(frames)[1]) > packet.MAX_ACCELERATION)
        outputs[0][:] = packet.encode(frames, *self._identity.read(self, len(frames)))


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
        snr, start = self._snr.read(self, len(bits))[rows], 0

        def received(stop: int) -> Piece:
            rows = slice(start, stop)
            return self._piece(frames[rows], users[rows], numbers[rows], snr[rows], lost=False)

        for row, (user, number) in enumerate(zip(users.tolist(), numbers.tolist(), strict=True)):
            missing = self.timeline.before(user, number, frames[row])
            if missing is None:
                yield received(row)
                start = row + 1
            elif gap := len(missing):
                yield received(row)
                start, earlier = row, np.arange(number - gap, number) % packet.FRAME_NUMBERS
                yield self._piece(missing, np.full(gap, user), earlier, np.full(gap, np.nan), True)
        yield received(len(rows))

    def _piece(
        self,
        frames: np.ndarray,
        users: np.ndarray,
        numbers: np.ndarray,
        snr: np.ndarray,
        lost: bool,
    ) -> Piece:
        self.snr.append(snr)
        self.losses.append(np.full(len(frames), float(lost)))
        labels = {"user": users.tolist(), "frame": numbers.tolist(), "lost": [lost] * len(frames)}
        return Piece([frames], labels if lost else {**labels, "snr": snr.tolist()})
