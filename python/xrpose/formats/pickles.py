"""Reads pickles of arrays, as data sets and Keras weights come, without running any code."""

import pickle
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from xrpose.errors import InputError, one_line
from xrpose.formats.files import MAX_ARCHIVE_BYTES, StrPath

# The pure Python unpickler, since the C one allocates whatever a damaged memo index asks for.
Unpickler = pickle._Unpickler


class _Type:
    """Stands in for a dtype. NumPy's own unpickling trusts its input, and crashes on damage."""

    def __init__(self, code: str, *_: object) -> None:
        if not re.fullmatch(r"[biufcSUO]\d{1,6}", code):
            raise ValueError("it holds an array of records")
        self._dtype = np.dtype("O" if code[0] == "O" else code)

    def __setstate__(self, state: tuple) -> None:
        self._dtype = self._dtype.newbyteorder(state[1])

    def array(self, data: bytes | str | list, shape: tuple, order: Any = "C") -> np.ndarray:
        if self._dtype.hasobject:
            return np.fromiter(data, object).reshape(shape, order=order)
        data = data.encode("latin1") if isinstance(data, str) else memoryview(data)  # type: ignore[assignment, arg-type]
        return np.frombuffer(data, self._dtype).reshape(shape, order=order).view(_Array)  # type: ignore[arg-type]


class _Array(np.ndarray):
    def __setstate__(self, state: tuple) -> None:  # type: ignore[override]
        shape, kind, fortran, data = state[-4:]
        checked = _Type.array(kind, data, shape, "F" if fortran else "C")
        super().__setstate__(checked.__reduce__()[2])  # type: ignore[arg-type]


_NUMPY = {
    "ndarray": None,
    "dtype": _Type,
    "_reconstruct": lambda *_: _Array(0),
    "_frombuffer": lambda data, kind, shape, order: _Type.array(kind, data, shape, order),
    "scalar": lambda kind, data: _Type.array(kind, data, ()).item(),
}


class Record:
    """Stands in for an object of another package: it has the attributes, and none of the code."""


# What old pickles rebuild any object with.
_OBJECT_PARTS = {"_reconstructor": lambda *_: Record(), "object": Record, "set": set}


class _ArrayUnpickler(Unpickler):
    inert: Collection[str] = ()

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in _NUMPY:
            return _NUMPY[name]
        if module.partition(".")[0] in self.inert:
            return Record
        if self.inert and name in _OBJECT_PARTS:
            return _OBJECT_PARTS[name]
        if (module, name) == ("_codecs", "encode"):  # How protocol 2 spells bytes.
            return lambda text, _: text.encode("latin1")
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only arrays are admitted")


def read_pickle(path: StrPath, inert: Collection[str] = ()) -> Any:
    """Lists, dicts, numbers, text and arrays, and the `inert` packages' objects as `Record`s."""
    if Path(path).stat().st_size > MAX_ARCHIVE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_ARCHIVE_BYTES >> 30} GiB")
    with open(path, "rb") as file:
        unpickler = _ArrayUnpickler(file, encoding="latin1")
        unpickler.inert = inert
        try:
            return unpickler.load()
        except Exception as error:  # A damaged pickle can fail in any way.
            raise InputError(
                f"{path}: cut off, or not a pickle of arrays ({one_line(error)})"
            ) from None
