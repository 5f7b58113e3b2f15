"""What passes between the air and the programs on it: a fixed header, then complex64 samples."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from xrpose.errors import InputError
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, MAX_ANTENNAS

STEP = DEFAULT_NUMEROLOGY.frame_length // 2  # Samples by which the air advances at a time.
MOST_PARTS, _LONGEST_PART, _LATEST = MAX_ANTENNAS, STEP + 64, 1 << 60

_MAGIC, _VERSION, _SAMPLE = b"XAIR", 1, np.dtype("<c8")
_HEADER, _PART = struct.Struct("<4sBBBBQQ"), struct.Struct("<QQ")
LONGEST_MESSAGE = _HEADER.size + MOST_PARTS * (_PART.size + _LONGEST_PART * _SAMPLE.itemsize)

Part = tuple[int, np.ndarray]
"""Samples, and the number of the first on the program's clock."""


class Kind(IntEnum):
    HELLO = 0  # Asks for the air's antennas, or gives them.
    STATION = 1  # Hands bursts over, and asks for the next samples.
    HEADSET = 2
    GOODBYE = 3  # Hands the last bursts over.
    SAMPLES = 4  # Has a part for each antenna.
    REFUSAL = 5


class Message(NamedTuple):
    """Attributes: the program's random `identity`, and the `next_sample` that it expects."""

    kind: Kind
    identity: int
    antennas: int = 1
    next_sample: int = 0
    parts: Sequence[Part] = ()

    def pack(self) -> bytes:
        counts = self.kind, self.antennas, len(self.parts)
        pieces = [_HEADER.pack(_MAGIC, _VERSION, *counts, self.identity, self.next_sample)]
        for at, samples in self.parts:
            pieces += [_PART.pack(at, len(samples)), np.asarray(samples, _SAMPLE).tobytes()]
        return b"".join(pieces)


def unpack(data: bytes) -> Message:
    """Anything but a whole message within the limits raises `InputError`."""
    try:
        magic, version, kind, antennas, count, identity, next_sample = _HEADER.unpack_from(data)
        parts, end = list[Part](), _HEADER.size
        for _ in range(min(count, MOST_PARTS)):
            at, length = _PART.unpack_from(data, end)
            samples = np.frombuffer(data, _SAMPLE, min(length, _LONGEST_PART), end + _PART.size)
            if length > _LONGEST_PART or at > _LATEST or not np.isfinite(samples).all():
                break
            parts.append((at, samples))
            end += _PART.size + samples.nbytes
        whole = (magic, version, count, end) == (_MAGIC, _VERSION, len(parts), len(data))
        if whole and 1 <= antennas <= MAX_ANTENNAS and next_sample <= _LATEST:
            return Message(Kind(kind), identity, antennas, next_sample, parts)
    except (struct.error, ValueError):
        pass
    raise InputError("a message is damaged, or not from this version of xrpose")
