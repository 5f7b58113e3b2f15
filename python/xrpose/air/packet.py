"""One IMU frame as one packet that decodes on its own: header, payload and CRC. lib/ packs it."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xrpose import _kernels
from xrpose.errors import require_one_of

USER_NUMBERS, FRAME_NUMBERS = 1 << 5, 1 << 23
HEADER_BITS, PAYLOAD_BITS, CRC_BITS = 48, 816, 32
PACKET_BITS = HEADER_BITS + PAYLOAD_BITS + CRC_BITS
# The CRC-32 of any bytes that end in their own CRC-32.
_RESIDUE = 0x2144DF1C


class Packets(NamedTuple):
    """The packets that passed their CRC and are of this version."""

    rows: list[int]  # Which of the decoder's rows they were.
    users: list[int]
    numbers: list[int]
    frames: np.ndarray  # float32 [n, 204]
    other_versions: int


def encode(frames: np.ndarray, users: Sequence[int], numbers: ArrayLike) -> tuple[np.ndarray, int]:
    """Frames [n, 204] to bits, uint8 [n, 896], and how many accelerations lay beyond 160 m/s².

    A sensor that holds no rotation is sent as absent.
    """
    for user in set(users):
        require_one_of("a packet's user", int(user), range(USER_NUMBERS))
    bodies, clipped = _kernels.encode_packets(frames, users, numbers)
    sums = np.array([[zlib.crc32(body)] for body in np.packbits(bodies, axis=1)], "<u4")
    return np.concatenate([bodies, np.unpackbits(sums.view(np.uint8), axis=1)], axis=1), clipped


def decode(bits: np.ndarray) -> Packets:
    """Bits [n, 896] to the frames of those that are whole."""
    frames, headers = _kernels.decode_packets(bits[:, :-CRC_BITS])
    sums = map(zlib.crc32, np.packbits(bits, axis=1))
    whole = [row for row, total in enumerate(sums) if total == _RESIDUE]
    rows = [row for row in whole if headers[row][0] == _kernels.PACKET_VERSION]
    users, numbers = ([headers[row][field] for row in rows] for field in (1, 2))
    return Packets(rows, users, numbers, frames[rows], len(whole) - len(rows))
