"""Reads a tensor that PyTorch saved, without PyTorch and without running any code."""

import pickle
import zipfile
from typing import Any

import numpy as np

from xrpose.errors import InputError, one_line
from xrpose.formats.files import StrPath
from xrpose.formats.pickles import Unpickler

_STORAGES = {"HalfStorage": "<f2", "FloatStorage": "<f4", "DoubleStorage": "<f8"}


class _TensorUnpickler(Unpickler):
    """Gives a tensor's layout in place of the tensor."""

    def find_class(self, module: str, name: str) -> Any:
        if name == "_rebuild_tensor_v2":
            return lambda storage, start, shape, strides, *_: (*storage, start, shape, strides)
        if name == "OrderedDict":
            return dict
        if name not in _STORAGES:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}")
        return _STORAGES[name]

    def persistent_load(self, storage: tuple) -> tuple:
        return storage[1:3]


def map_tensor(path: StrPath) -> np.ndarray:
    """The one floating-point tensor in a file of `torch.save`, mapped from the disk."""
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            members = {item.filename.partition("/")[2]: item for item in archive.infolist()}
            kind, key, start, shape, strides = _TensorUnpickler(
                archive.open(members["data.pkl"])
            ).load()
            data = members[f"data/{key}"]
            if data.compress_type != zipfile.ZIP_STORED:
                raise ValueError("it was compressed")
            archive.open(data).close()  # This leaves the file at the member's first byte.
            if kind not in _STORAGES.values():
                raise ValueError("its type is damaged")
            stored = np.memmap(file, np.uint8, "r", file.tell(), data.file_size)
            size = np.dtype(kind).itemsize
            return np.ndarray(
                shape, kind, stored, start * size, [stride * size for stride in strides]
            )
        except Exception as error:
            raise InputError(
                f"{path}: cut off, or not one tensor of floats ({one_line(error)})"
            ) from None
