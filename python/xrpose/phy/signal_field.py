"""Air format 2's signal field, by which a burst states its mode, packet size and user.

It takes no airtime, since it rides on the pilots. With W[i] the ith Walsh function of length 128,
its chips spread over the subcarriers in a pseudo-random order, the pilots are multiplied by

    (W[user] + j W[user xor code]) / (1 + j),    code = 16 mode + the size's index.

Users from 128 on have another order. Every user thus has pilots of their own, and user 0 with code
0 has format 1's. lib/ reads the field.

A `signal` is the number 256 code + user.
"""

import functools
import hashlib
from collections.abc import Sequence

import numpy as np

from xrpose.phy.framing import PACKET_SIZES, USER_NUMBERS
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY

_CHIPS, _USERS = DEFAULT_NUMEROLOGY.subcarriers, USER_NUMBERS[2]
_KEYS = np.frombuffer(hashlib.shake_128(b"xrpose pilots").digest(4 * _USERS), ">u4")
CHIP_ORDERS = np.argsort(_KEYS.reshape(-1, _CHIPS))  # The chip that each subcarrier has.


def _walsh_functions() -> np.ndarray:
    """[users, subcarriers]"""
    hadamard = np.ones((1, 1), np.float32)
    while len(hadamard) < _CHIPS:
        hadamard = np.block([[hadamard, hadamard], [hadamard, -hadamard]])
    return np.vstack([hadamard[:, order] for order in CHIP_ORDERS])


_WALSH = _walsh_functions()


def code_of(mode_number: int, packet_size: int) -> int:
    return len(PACKET_SIZES) * mode_number + PACKET_SIZES.index(packet_size)


def signal_of(code: int, user: int) -> int:
    return _USERS * code + user


def user_of(signal: int) -> int:
    return signal % _USERS


def packet_size_of(signal: int) -> int:
    return PACKET_SIZES[signal // _USERS % len(PACKET_SIZES)]


def apply_signal(
    slots: np.ndarray, pilot_symbols: Sequence[int], signals: Sequence[int], undo: bool = False
) -> None:
    """Give `slots` [n, antennas, symbols, 128] their signals' pilots, or with `undo` the grid's."""
    factors = np.array([_factors(signal, undo) for signal in signals]).reshape(-1, 1, _CHIPS)
    for symbol in pilot_symbols:
        slots[:, :, symbol] *= factors


@functools.lru_cache(maxsize=4096)
def _factors(signal: int, undo: bool) -> np.ndarray:
    code, user = divmod(signal, _USERS)
    factors = (_WALSH[user] + 1j * _WALSH[user ^ (code % _CHIPS)]) / (1 + 1j)
    return np.asarray(factors.conj() if undo else factors, np.complex64)
