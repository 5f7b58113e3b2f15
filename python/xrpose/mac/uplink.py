"""A granted burst's packet and code. The grant says whose it is, so the packet need not."""

import functools
import struct
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xrpose.imu.frame import FRAME_SIZE
from xrpose.mac import fields
from xrpose.mac.schedule import CELL_MODES, MOST_MEMBERS
from xrpose.phy.framing import CRC_BITS, PACKET_SIZES, PAYLOAD_BITS
from xrpose.phy.ldpc import LdpcCode
from xrpose.phy.scrambler import scrambling_bits
from xrpose.phy.signal_field import code_of, signal_of
from xrpose.phy.waveform import modulate_bits

# A packet takes one that holds it, and the station tries them until a CRC passes.
SIZES = 152, 184, 224, 272, 328, 400, 488, 592, 720, 856
OLDEST_REFERENCE = 15
NO_REFERENCE = np.full(FRAME_SIZE, np.nan, np.float32)
_HEADER = 4, 1, 3  # The reference's age, whether the headset leaves, and zeros.
_HEADER_BITS = sum(_HEADER)
_SEQUENCE = scrambling_bits(CELL_MODES[0].grid.num_bits + MOST_MEMBERS)


class Packet(NamedTuple):
    """A frame, coded against an earlier one.

    Attributes:
        age: how many frames back the payload's reference is; 0 for none.
        leaving: whether it is the headset's last.
        size: an index in SIZES.
    """

    age: int
    leaving: bool
    payload: np.ndarray
    size: int


def key_of(cell: int, serial: int, frame: int) -> int:
    """What a packet's CRC starts from, so that it passes in no other cell, slot or frame."""
    return zlib.crc32(struct.pack(">3I", cell, serial, frame % (1 << 32)))


def size_for(payload_bits: int) -> int:
    needed = _HEADER_BITS + payload_bits + CRC_BITS
    return next(index for index, size in enumerate(SIZES) if size >= needed)


def signal_for(mode: int, member: int) -> int:
    """Each member has pilots of its own."""
    return signal_of(code_of(CELL_MODES[mode].number, PACKET_SIZES.start), member)


def modulate_packet(packet: Packet, key: int, mode: int, member: int) -> np.ndarray:
    """The mode's symbols, without a preamble."""
    size, numerology = SIZES[packet.size], CELL_MODES[mode].numerology
    header = fields.to_bits((packet.age, packet.leaving, 0), _HEADER)
    body = np.concatenate([header, packet.payload])[: size - CRC_BITS]
    bits = _code(mode, packet.size).encode(fields.sealed(body, size, key)[None])
    bits ^= _SEQUENCE[member : member + bits.shape[1]]
    [burst] = modulate_bits(CELL_MODES[mode], bits, [signal_for(mode, member)])
    return np.asarray(burst[numerology.preamble_length : numerology.occupied_length])


def decode_packets(
    llr: np.ndarray,
    mode: int,
    members: np.ndarray,
    keys: Sequence[int],
    likely_sizes: Sequence[int],
    attempts: int,
) -> list[Packet | None]:
    """LLRs [n, num_bits] to packets, or None where no size passes its CRC.

    Args:
        keys: each one's `key_of`.
        attempts: how many sizes are tried, from those nearest to each one's likely size.
    """
    llr = llr * _signs(llr.shape[1])[members]
    packets: list[Packet | None] = [None] * len(llr)
    waiting = list(range(len(llr)))
    for attempt in range(attempts):
        rows_of = defaultdict[int, list[int]](list)
        for row in waiting:
            rows_of[_ORDERS[likely_sizes[row]][attempt]].append(row)
        for size, rows in rows_of.items():
            decoded = _code(mode, size).decode(llr[rows])
            wholes = fields.are_whole(decoded, [keys[row] for row in rows])
            for row, bits, whole in zip(rows, decoded, wholes, strict=True):
                if whole:
                    packets[row] = _parse(bits, size)
        if not (waiting := [row for row in waiting if packets[row] is None]):
            break
    return packets


def payloads_of(packets: Sequence[Packet]) -> np.ndarray:
    """[n, 816], as the codec takes them."""
    payloads = np.zeros((len(packets), PAYLOAD_BITS), np.uint8)
    for row, packet in zip(payloads, packets, strict=True):
        row[: len(packet.payload)] = packet.payload
    return payloads


def _parse(bits: np.ndarray, size: int) -> Packet:
    age, leaving, _ = fields.from_bits(bits, _HEADER)
    return Packet(age, bool(leaving), bits[_HEADER_BITS:-CRC_BITS], size)


# A size mostly stays, or grows by one, or shrinks by two.
_STEPS = 0, 1, -2, 2, -3, 3, -1
_ORDERS = [
    [
        size
        for size in dict.fromkeys([*np.add(first, _STEPS).tolist(), *range(len(SIZES))])
        if 0 <= size < len(SIZES)
    ]
    for first in range(len(SIZES))
]


@functools.cache
def _code(mode: int, size: int) -> LdpcCode:
    grid = CELL_MODES[mode].grid
    return LdpcCode(SIZES[size], grid.num_bits, grid.bits_per_symbol)


@functools.cache
def _signs(count: int) -> np.ndarray:
    return sliding_window_view(1 - 2 * _SEQUENCE.astype(np.float32), count)
