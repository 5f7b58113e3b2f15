"""The station's one transmission in each frame."""

import functools
from typing import NamedTuple

import numpy as np

from xrpose.mac import fields
from xrpose.mac.schedule import CELL_MODES, LENGTHS, MOST_MEMBERS, NO_TURN, ROOM, Schedule
from xrpose.phy import signal_field
from xrpose.phy.framing import CRC_BITS, PACKET_SIZES
from xrpose.phy.ldpc import LdpcCode
from xrpose.phy.modes import DEFAULT_MODE
from xrpose.phy.receiver import Receiver
from xrpose.phy.scrambler import scrambling_bits
from xrpose.phy.sync import Bursts
from xrpose.phy.waveform import modulate_bits

VERSION, CELL_BITS, SERIAL_BITS, MOST_ANSWERS = 1, 28, 32, 4
LARGEST_ADVANCE = 511
_HEADER = 4, CELL_BITS, 32, 1, 3, 7  # Version, cell, frame, full, answers, members.
_ANSWER = SERIAL_BITS, 7, 10  # Serial, member, advance + 512.
_GRANT = np.array([4, 2, 1, 2, 1, 1])  # The weights of a mode's, a backoff's and an ack's bits.
_USER = 255  # Of its signal field, whose size index stands for one of _SIZES.
_SIZES = range(256, 256 + 56 * len(PACKET_SIZES), 56)
_GRID = DEFAULT_MODE.grid
_SCRAMBLER = scrambling_bits(_GRID.num_bits)


class Answer(NamedTuple):
    """Gives the headset with this serial its number, and by how many samples it must send early."""

    serial: int
    member: int
    advance: int


class Beacon(NamedTuple):
    """What a station tells its cell.

    Attributes:
        cell: drawn at random whenever a station starts.
        frame: the number of the frame that it begins.
        full: whether members must take turns.
        schedule: of the next frame.
        acks: for each member, whether its packet in the frame before the last arrived.
    """

    cell: int
    frame: int
    full: bool
    answers: list[Answer]
    schedule: Schedule
    acks: np.ndarray

    def samples(self) -> np.ndarray:
        """A burst of the default mode."""
        header = VERSION, self.cell, self.frame, self.full, len(self.answers), len(self.acks)
        values = [*header]
        for serial, member, advance in self.answers:
            values += serial, member, advance + LARGEST_ADVANCE + 1
        grants = np.column_stack([*self.schedule, self.acks]).repeat((3, 2, 1), axis=1)
        body = np.r_[
            fields.to_bits(values, _HEADER + _ANSWER * len(self.answers)),
            (grants & _GRANT > 0).ravel(),
        ]
        index = next(i for i, size in enumerate(_SIZES) if size >= len(body) + CRC_BITS)
        bits = _code(index).encode(fields.sealed(body, _SIZES[index])[None]) ^ _SCRAMBLER
        code = signal_field.code_of(DEFAULT_MODE.number, PACKET_SIZES[index])
        return np.asarray(
            modulate_bits(DEFAULT_MODE, bits, [signal_field.signal_of(code, _USER)])[0]
        )


def read_beacon(found: Bursts, row: int) -> Beacon | None:
    """The beacon that one of the synchronizer's bursts is, if it is one and whole."""
    if found.mode != DEFAULT_MODE or signal_field.user_of(found.signal[row]) != _USER:
        return None
    code = _code(PACKET_SIZES.index(signal_field.packet_size_of(found.signal[row])))
    # A station is mostly loud enough for the textbook receiver, which takes a third of the time.
    for name in ("ls", "fast"):
        llr = _receiver(name)(found.y[row : row + 1], found.noise_var[row])
        packet = code.decode(np.where(_SCRAMBLER, -llr, llr))
        if fields.are_whole(packet, [0])[0]:
            return _parse(packet[0, :-CRC_BITS])
    return None


def _parse(bits: np.ndarray) -> Beacon | None:
    version, cell, frame, full, count, members = fields.from_bits(bits, _HEADER)
    first = sum(_HEADER + _ANSWER * count)
    if version != VERSION or members > MOST_MEMBERS or first + len(_GRANT) * members > len(bits):
        return None
    answers = []
    for at in range(sum(_HEADER), first, sum(_ANSWER)):
        serial, member, advance = fields.from_bits(bits[at:], _ANSWER)
        answers.append(Answer(serial, member, advance - LARGEST_ADVANCE - 1))
    grants = bits[first : first + len(_GRANT) * members].reshape(members, len(_GRANT)) * _GRANT
    modes, backoffs = grants[:, :3].sum(axis=1), grants[:, 3:5].sum(axis=1)
    if LENGTHS[modes].sum() > ROOM or ((modes >= len(CELL_MODES)) & (modes < NO_TURN)).any():
        return None
    return Beacon(cell, frame, bool(full), answers, Schedule(modes, backoffs), grants[:, 5] > 0)


@functools.cache
def _code(size_index: int) -> LdpcCode:
    return LdpcCode(_SIZES[size_index], _GRID.num_bits, _GRID.bits_per_symbol)


@functools.cache
def _receiver(name: str) -> Receiver:
    return Receiver(name, _GRID)
