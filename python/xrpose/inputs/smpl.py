"""The user's own SMPL model file: the official pickle, without chumpy, or an .npz of it."""

import zipfile
from typing import Any

import numpy as np
from scipy import sparse

from xrpose.body.skin import Skin, mannequin_skin
from xrpose.errors import InputError
from xrpose.formats.files import StrPath, read_arrays
from xrpose.formats.pickles import Record, read_pickle

_ARRAYS = ("v_template", "f", "weights", "J_regressor", "posedirs")


def load_skin(path: StrPath | None) -> Skin:
    """The model's mean shape, or the mannequin if `path` is empty."""
    if not path:
        return mannequin_skin()
    is_npz = zipfile.is_zipfile(path)
    model = read_arrays(path, _ARRAYS) if is_npz else read_pickle(path, ("chumpy", "scipy"))
    try:
        vertices, faces, weights, regressor, correctives = (_dense(model[name]) for name in _ARRAYS)
        count, faces = len(vertices), faces.astype(int)
        shapes = vertices.shape, faces.shape[1:], weights.shape, regressor.shape, correctives.shape
        if shapes != ((count, 3), (3,), (count, 24), (24, count), (count, 3, 207)):
            raise ValueError("it does not have 24 joints; SMPL-H and SMPL-X do not fit")
        if not (0 <= faces.min() <= faces.max() < count < 1 << 16 and np.isfinite(vertices).all()):
            raise ValueError("its mesh is damaged")
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path}: not an SMPL model ({error})") from None
    return Skin(vertices, faces, weights, regressor @ vertices, correctives)


def _dense(value: Any) -> np.ndarray:
    if isinstance(value, Record) and "indptr" in (parts := vars(value)):
        matrix = sparse.csc_matrix(
            (parts["data"], parts["indices"], parts["indptr"]), parts["_shape"]
        )
        matrix.check_format()
        value = matrix.toarray()
    return np.ascontiguousarray(value.x if isinstance(value, Record) else value, np.float32)  # type: ignore[attr-defined]
