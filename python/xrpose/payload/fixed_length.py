"""Air format 1's codec: one frame as 816 bits, in a packet. lib/ packs the bits."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from xrpose import _kernels
from xrpose.phy.framing import CRC_BITS, append_crc


def encode(frames: np.ndarray, users: Sequence[int], numbers: ArrayLike) -> tuple[np.ndarray, int]:
    """Frames [n, 204] to packets, uint8 [n, 896], and how many accelerations lay beyond 160 m/s².

    A sensor that holds no rotation is sent as absent.
    """
    bodies, clipped = _kernels.encode_packets(frames, 1, users, numbers)
    return append_crc(bodies), clipped


def decode(packets: np.ndarray) -> np.ndarray:
    """Packets [n, 896] to frames, float32 [n, 204]. Only `read_headers` tells which are whole."""
    return _kernels.decode_packets(packets[:, :-CRC_BITS])
