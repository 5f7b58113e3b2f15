"""From a packet to a slot's bits and back, with a mode's code."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xrpose.errors import InputError
from xrpose.phy.convolutional import ConvolutionalCoding
from xrpose.phy.framing import PACKET_BITS, USER_NUMBERS, unchecked_headers
from xrpose.phy.ldpc import LdpcCode
from xrpose.phy.modes import Mode
from xrpose.phy.scrambler import scrambling_bits
from xrpose.phy.signal_field import code_of, packet_size_of, signal_of, user_of

_ldpc_code = functools.cache(LdpcCode)


class LdpcCoding:
    """Air format 2's: rate-matched to fill the slot, and scrambled differently for each user."""

    def __init__(self, mode: Mode) -> None:
        self._mode, self._slot = mode, (mode.grid.num_bits, mode.grid.bits_per_symbol)
        sequence = scrambling_bits(mode.grid.num_bits + USER_NUMBERS[2])
        self._scramblers = sliding_window_view(sequence, mode.grid.num_bits)
        self._signs = sliding_window_view(1 - 2 * sequence.astype(np.float32), mode.grid.num_bits)

    def encode(self, packets: np.ndarray) -> tuple[np.ndarray, list[int]]:
        """Packets [n, 896] to the slots' bits [n, num_bits], and their signals [n]."""
        headers, number = unchecked_headers(packets), self._mode.number
        if any(header.version != 2 for header in headers):
            raise InputError(f"the mode {self._mode.name} takes packets of air format 2")
        signals = [signal_of(code_of(number, x.size), x.user) for x in headers]
        bits = self._scramblers[[header.user for header in headers]]
        for size, rows in _rows_by_size(signals):
            bits[rows] ^= _ldpc_code(size, *self._slot).encode(packets[rows, :size])
        return bits, signals

    def decode(self, llr: np.ndarray, signals: Sequence[int]) -> np.ndarray:
        """LLRs [n, num_bits] to packets [n, 896]."""
        llr = llr * self._signs[list(map(user_of, signals))]
        packets = np.zeros((len(llr), PACKET_BITS), np.uint8)
        for size, rows in _rows_by_size(signals):
            packets[rows, :size] = _ldpc_code(size, *self._slot).decode(llr[rows])
        return packets


@functools.cache
def coding_of(mode: Mode) -> LdpcCoding | ConvolutionalCoding:
    return LdpcCoding(mode) if mode.air_format == 2 else ConvolutionalCoding(mode.grid.num_bits)


def _rows_by_size(signals: Sequence[int]) -> Iterable[tuple[int, list[int] | slice]]:
    rows = defaultdict[int, list[int]](list)
    for row, signal in enumerate(signals):
        rows[packet_size_of(signal)].append(row)
    return rows.items() if len(rows) > 1 else [(size, slice(None)) for size in rows]
