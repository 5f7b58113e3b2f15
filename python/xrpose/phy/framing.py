"""What the modem knows of a packet: its length, its header and its CRC."""

import zlib
from typing import NamedTuple

import numpy as np

VERSION = 1
HEADER_BITS, PAYLOAD_BITS, CRC_BITS = 48, 816, 32
PACKET_BITS = HEADER_BITS + PAYLOAD_BITS + CRC_BITS
USER_NUMBERS, FRAME_NUMBERS = 1 << 5, 1 << 23
# The CRC-32 of any bytes that end in their own CRC-32.
_RESIDUE = 0x2144DF1C


class Header(NamedTuple):
    version: int
    user: int
    number: int


def append_crc(bodies: np.ndarray) -> np.ndarray:
    """Headers and payloads [n, 864] to packets [n, 896]. A bit is a uint8 of 0 or 1."""
    sums = np.array([[zlib.crc32(body)] for body in np.packbits(bodies, axis=1)], "<u4")
    return np.concatenate([bodies, np.unpackbits(sums.view(np.uint8), axis=1)], axis=1)


def read_headers(packets: np.ndarray) -> list[Header | None]:
    """The header of each of `packets` [n, 896], or None where the CRC fails."""
    return [
        _header(int.from_bytes(octets[:4], "big")) if zlib.crc32(octets) == _RESIDUE else None
        for octets in map(np.ndarray.tobytes, np.packbits(packets, axis=1))
    ]


def _header(word: int) -> Header:
    return Header(word >> 29, (word >> 24) % USER_NUMBERS, (word >> 1) % FRAME_NUMBERS)
