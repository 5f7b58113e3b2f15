"""A headset's request to join, which is an ordinary burst since its timing is not yet known."""

from typing import NamedTuple

import numpy as np

from xrpose.mac import fields
from xrpose.mac.beacon import CELL_BITS, SERIAL_BITS
from xrpose.phy.decoding import ReceivedBurst
from xrpose.phy.framing import HEADER_BITS, PACKET_SIZES, PAYLOAD_BITS, Header, make_packets
from xrpose.phy.modem import Modulator
from xrpose.phy.modes import MODES

REQUEST_MODE = MODES["qpsk-8"]
# Samples into its slot at which a request is sent. Range and the radios' delays make it later.
REQUEST_START = 128
_FIELDS = CELL_BITS, SERIAL_BITS, 1, 8


class Request(NamedTuple):
    """What a headset asks of a cell.

    Attributes:
        serial: drawn at random whenever a headset starts.
        user: the number that its person should have in the results; None for any.
    """

    cell: int
    serial: int
    user: int | None

    def samples(self, frame: int) -> np.ndarray:
        payload = np.zeros((1, PAYLOAD_BITS), np.uint8)
        values = self.cell, self.serial, self.user is not None, self.user or 0
        payload[0, : sum(_FIELDS)] = fields.to_bits(values, _FIELDS)
        # Stream 0 tells it from a frame. Its user only gives it pilots that others seldom have.
        header = Header(2, self.serial % 255, frame, stream=0, size=PACKET_SIZES.start)
        return np.asarray(Modulator(REQUEST_MODE)(make_packets([header], payload))[0])


def read_request(burst: ReceivedBurst) -> Request | None:
    if not burst.header or burst.header.version != 2 or burst.header.stream:
        return None
    cell, serial, has_user, user = fields.from_bits(burst.packet[HEADER_BITS:], _FIELDS)
    return Request(cell, serial, user if has_user else None)
