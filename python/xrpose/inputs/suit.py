"""What a live suit's network protocol provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from xrpose.imu.calibration import Calibration
from xrpose.inputs.latest import Latest
from xrpose.inputs.udp import Address


class Suit(ABC):
    """A protocol with no socket or clock of its own. It refuses a stream with an InputError.

    Attributes:
        port: the protocol's default UDP port.
        broadcasts: whether its devices look for a server by broadcast.
        calibration: None if its readings are raw.
        facings: as for `calibrate`.
        contacted: whether a device of this kind has been heard, usable or not.
    """

    port: int
    broadcasts = False
    calibration: Calibration | None = None
    facings: Mapping[int, str] | None = None

    def __init__(self) -> None:
        self.latest, self.contacted = Latest(), False

    @abstractmethod
    def receive(self, datagram: bytes, sender: Address, now: float) -> list[bytes]:
        """Take in a datagram that arrived at `now`, and give the replies to its sender."""

    @abstractmethod
    def why_not_ready(self, found: np.ndarray) -> str | None:
        """Why frames cannot begin with the sensors in `found`, bool [17]; None if they can."""

    def heartbeats(self, now: float) -> list[tuple[bytes, Address]]:
        """What is due to be sent unprompted."""
        return []

    def fix_headings(self) -> None:  # noqa: B027
        """From now on, a calibration relies on each sensor keeping its heading."""
