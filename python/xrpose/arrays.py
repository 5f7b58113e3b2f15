"""What lets one function serve NumPy at run time and PyTorch in training."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

Array = Any
"""A NumPy array or a PyTorch tensor. PyTorch is not there to be named at run time."""


def library(array: Array) -> ModuleType:
    """`numpy` or `torch`, whichever made `array`."""
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def like(array: Array, constant: np.ndarray) -> Array:
    """`constant` in the library, and on the device, of `array`."""
    if isinstance(array, np.ndarray):
        return constant
    return library(array).as_tensor(constant, device=array.device)


def phasor(turns: Array) -> Array:
    """exp(2 pi j turns). Real sines vectorise, which NumPy's complex exponential does not."""
    xp, angle = library(turns), turns * (2 * np.pi)
    if xp is not np:
        return xp.complex(xp.cos(angle), xp.sin(angle))
    result = np.empty(angle.shape, np.result_type(angle, np.complex64))
    result.real, result.imag = np.cos(angle), np.sin(angle)
    return result


def keep_freed_memory() -> None:
    """Have glibc reuse freed arrays, which makes batch loops up to three times as fast.

    It hands them back, to fault them in again for the next batch, until it has once seen a larger
    block freed.
    """
    np.empty(16 << 20, np.uint8)
