"""Reads pickles of arrays, as data sets and Keras weights come, without running any code."""

import pickle
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from xrpose.errors import InputError
from xrpose.formats.files import MAX_ARCHIVE_BYTES, StrPath

_ARRAY = np.zeros(1)
# Taken from NumPy's own pickling, since the modules that hold them have moved between versions.
_NUMPY = {
    "ndarray": np.ndarray,
    "dtype": np.dtype,
    "_reconstruct": _ARRAY.__reduce__()[0],
    "_frombuffer": _ARRAY.__reduce_ex__(5)[0],
    "scalar": _ARRAY[0].__reduce__()[0],
}


class Record:
    """Stands in for an object of another package: it has the attributes, and none of the code."""


# What old pickles rebuild any object with.
_OBJECT_PARTS = {"_reconstructor": lambda *_: Record(), "object": Record, "set": set}


class _ArrayUnpickler(pickle.Unpickler):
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
            raise InputError(f"{path}: cut off, or not a pickle of arrays ({error})") from None


_STORAGES = {"HalfStorage": "<f2", "FloatStorage": "<f4", "DoubleStorage": "<f8"}


class _TensorUnpickler(pickle.Unpickler):
    """Gives a tensor's layout in place of the tensor."""

    def find_class(self, module: str, name: str) -> Any:
        if name == "_rebuild_tensor_v2":
            return lambda storage, start, shape, steps, *_: (*storage, start, shape, steps)
        if name == "OrderedDict":
            return dict
        if name not in _STORAGES:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}")
        return np.dtype(_STORAGES[name])

    def persistent_load(self, storage: tuple) -> tuple:
        return storage[1:3]


def map_tensor(path: StrPath) -> np.ndarray:
    """The one floating-point tensor in a file of `torch.save`, without PyTorch or any code run."""
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            members = {item.filename.partition("/")[2]: item for item in archive.infolist()}
            kind, key, start, shape, steps = _TensorUnpickler(
                archive.open(members["data.pkl"])
            ).load()
            data = members[f"data/{key}"]
            if data.compress_type != zipfile.ZIP_STORED:
                raise ValueError("it was compressed")
            archive.open(data).close()  # Which leaves the file at the member's first byte.
            stored = np.memmap(file, np.uint8, "r", file.tell(), data.file_size)
            size = kind.itemsize
            return np.ndarray(shape, kind, stored, start * size, [step * size for step in steps])
        except Exception as error:
            raise InputError(f"{path}: cut off, or not one tensor of floats ({error})") from None
