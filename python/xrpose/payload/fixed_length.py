"""The IMU codec: one frame as one packet that decodes on its own. lib/ packs the bits."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from xrpose import _kernels
from xrpose.errors import require_one_of
from xrpose.phy.framing import CRC_BITS, USER_NUMBERS, VERSION, append_crc


def encode(frames: np.ndarray, users: Sequence[int], numbers: ArrayLike) -> tuple[np.ndarray, int]:
    """Frames [n, 204] to packets, uint8 [n, 896], and how many accelerations lay beyond 160 m/s².

    A sensor that holds no rotation is sent as absent.
    """
    for user in set(users):
        require_one_of("a packet's user", int(user), range(USER_NUMBERS))
    bodies, clipped = _kernels.encode_packets(frames, VERSION, users, numbers)
    return append_crc(bodies), clipped


def decode(packets: np.ndarray) -> np.ndarray:
    """Packets [n, 896] to frames, float32 [n, 204]. Only `read_headers` tells which are whole."""
    return _kernels.decode_packets(packets[:, :-CRC_BITS])
