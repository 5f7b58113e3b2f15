"""Unsigned integers as bits, most significant first, and the CRC that seals them."""

import zlib
from collections.abc import Sequence

import numpy as np

from xrpose.phy.framing import CRC_BITS


def to_bits(values: Sequence[int], widths: Sequence[int]) -> np.ndarray:
    word = 0
    for value, width in zip(values, widths, strict=True):
        word = word << width | int(value) % (1 << width)
    count = sum(widths)
    return np.unpackbits(np.frombuffer(word.to_bytes(count // 8 + 1, "big"), np.uint8))[-count:]


def from_bits(bits: np.ndarray, widths: Sequence[int]) -> list[int]:
    """The fields at the start of `bits`."""
    left = sum(widths)
    word = int.from_bytes(np.packbits(bits[:left]).tobytes(), "big") >> (-left % 8)
    return [word >> (left := left - width) & (1 << width) - 1 for width in widths]


def sealed(body: np.ndarray, size: int, key: int = 0) -> np.ndarray:
    """`size` bits: the body, zeros, and a CRC-32 that starts from `key`."""
    octets = np.packbits(body).tobytes().ljust((size - CRC_BITS) // 8, b"\0")
    octets += zlib.crc32(octets, key).to_bytes(4, "little")
    return np.unpackbits(np.frombuffer(octets, np.uint8))


def are_whole(packets: np.ndarray, keys: Sequence[int]) -> list[bool]:
    """Whether each of `packets` [n, size] was sealed with its key."""
    rows = map(np.ndarray.tobytes, np.packbits(packets, axis=1))
    return [
        zlib.crc32(octets[:-4], key).to_bytes(4, "little") == octets[-4:]
        for octets, key in zip(rows, keys, strict=True)
    ]
