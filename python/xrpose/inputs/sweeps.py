"""Recorded beam sweeps. They stay on disk, and are read as they play."""

from collections.abc import Callable
from pathlib import Path
from tokenize import TokenError

import numpy as np

from xrpose.errors import InputError, one_line
from xrpose.formats.files import StrPath
from xrpose.formats.tensors import map_tensor
from xrpose.sensing.beams.sweeps import BEAMS

_READERS: dict[str, Callable[[StrPath], np.ndarray]] = {
    ".npy": lambda path: np.lib.format.open_memmap(path, "r"),
    ".pth": map_tensor,
    ".pt": map_tensor,
    ".f32": lambda path: np.memmap(path, np.float32, "r").reshape(-1, *BEAMS),
}
SUFFIXES = tuple(_READERS)


def read_sweeps(path: StrPath) -> np.ndarray:
    """Runs of sweeps [runs, sweeps, 50, 56], from NumPy, PyTorch or a File Sink's raw floats."""
    try:
        sweeps = _READERS.get(Path(path).suffix.lower(), map_tensor)(path)
    except InputError:
        raise
    except (ValueError, SyntaxError, OverflowError, TokenError) as error:
        raise InputError(
            f"{path}: cut off, or not an array of sweeps ({one_line(error)})"
        ) from None
    if sweeps.shape[-2:] != BEAMS or sweeps.ndim not in (3, 4) or not sweeps.size:
        raise InputError(
            f"{path}: must hold [n, 50, 56] or [n, 20, 50, 56], not {list(sweeps.shape)}"
        )
    if sweeps.dtype.kind not in "fiu":
        raise InputError(f"{path}: must hold powers, which are real, not {sweeps.dtype}")
    return sweeps if sweeps.ndim == 4 else sweeps[None]
