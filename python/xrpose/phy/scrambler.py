"""The fixed pseudo-random bits that scramble every slot, and that are the test pattern."""

import hashlib

import numpy as np


def scrambling_bits(count: int) -> np.ndarray:
    """uint8 [count]. A hash, unlike a random generator, is the same in every version of NumPy."""
    return np.frombuffer(hashlib.shake_128(b"xrpose").digest(count), np.uint8) & 1
