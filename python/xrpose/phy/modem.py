"""Packets to samples and back, as plain objects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xrpose.air.sync import Bursts, Synchronizer
from xrpose.errors import InputError
from xrpose.link.receiver import Receiver
from xrpose.phy.convolutional import SlotCode


class Demodulated(NamedTuple):
    """The bursts that a piece of samples completed, before their CRC is checked."""

    bursts: Bursts
    llr: np.ndarray
    packets: np.ndarray


class Demodulator:
    """Takes each antenna's samples in pieces of any size."""

    def __init__(self, receiver: Receiver, antennas: int) -> None:
        if receiver.name == "perfect":
            raise InputError(
                "the perfect receiver needs the paper profile, which knows the channel"
            )
        receiver.require_antennas(antennas)
        self.receiver, self.synchronizer = receiver, Synchronizer(antennas)
        self._code = SlotCode(receiver.grid.num_bits)

    def __call__(self, streams: Sequence[np.ndarray] | np.ndarray) -> Demodulated | None:
        if (bursts := self.synchronizer(streams)) is None:
            return None
        llr = self.receiver(bursts.y, bursts.noise_var)
        return Demodulated(bursts, llr, self._code.decode(llr))
