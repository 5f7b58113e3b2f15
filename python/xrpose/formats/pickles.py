"""Reads pickles of arrays, as data sets and Keras weights come, without running any code."""

import pickle
from typing import Any

import numpy as np

from xrpose.errors import InputError
from xrpose.formats.files import StrPath

_ARRAY = np.zeros(1)
# Taken from NumPy's own pickling, since the modules that hold them have moved between versions.
_NUMPY = {
    "ndarray": np.ndarray,
    "dtype": np.dtype,
    "_reconstruct": _ARRAY.__reduce__()[0],
    "_frombuffer": _ARRAY.__reduce_ex__(5)[0],
    "scalar": _ARRAY[0].__reduce__()[0],
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in _NUMPY:
            return _NUMPY[name]
        if (module, name) == ("_codecs", "encode"):  # How protocol 2 spells bytes.
            return lambda text, _: text.encode("latin1")
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only arrays are admitted")


def read_pickle(path: StrPath) -> Any:
    """Lists, dicts, numbers, text and NumPy arrays. Anything else is refused."""
    with open(path, "rb") as file:
        try:
            return _ArrayUnpickler(file, encoding="latin1").load()
        except Exception as error:  # A damaged pickle can fail in any way.
            raise InputError(f"{path}: cut off, or not a pickle of arrays ({error})") from None
