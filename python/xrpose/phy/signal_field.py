"""Air format 2's signal field, by which a burst states its mode, packet size and user.

It takes no airtime, since it rides on the pilots. With W[i] the ith Walsh function of length 128,
its chips spread over the subcarriers in a pseudo-random order, the pilots are multiplied by

    (W[user] + j W[user xor code]) / (1 + j),    code = 16 mode + the size's index.

Users from 128 on have another order. Every user thus has pilots of their own, and user 0 with code
0 has format 1's. lib/ reads the field.

A `signal` is the number 256 code + user.
"""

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


_IN_PHASE, _QUADRATURE = (_walsh_functions() * np.complex64(x / (1 + 1j)) for x in (1, 1j))


def code_of(mode_number: int, packet_size: int) -> int:
    return len(PACKET_SIZES) * mode_number + PACKET_SIZES.index(packet_size)


def signal_of(code: int | np.ndarray, user: int | np.ndarray) -> np.ndarray:
    return np.asarray(_USERS * code + user)


def user_of(signals: np.ndarray) -> np.ndarray:
    return signals % _USERS


def packet_size_of(signals: np.ndarray) -> np.ndarray:
    return PACKET_SIZES.start + PACKET_SIZES.step * (signals // _USERS % len(PACKET_SIZES))


def apply_signal(
    slots: np.ndarray, pilot_symbols: Sequence[int], signals: np.ndarray, undo: bool = False
) -> None:
    """Give `slots` [n, antennas, symbols, 128] their signals' pilots, or with `undo` the grid's."""
    codes, users = np.divmod(signals, _USERS)
    factors = (_IN_PHASE[users] + _QUADRATURE[users ^ codes])[:, None]
    for symbol in pilot_symbols:
        slots[:, :, symbol] *= factors.conj() if undo else factors
