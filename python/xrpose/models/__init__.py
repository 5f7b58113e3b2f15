"""ONNX models: the shipped files, and the check that a file fits its job."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from xrpose.errors import InputError, one_line
from xrpose.formats.files import StrPath

SHIPPED = Path(__file__).parent
FORMAT_VERSION = 1
METADATA_PREFIX = "xrpose."
MAX_MODEL_BYTES = 2 << 30

Shapes = Mapping[str, Sequence[int | None]]
"""The float32 tensors that a job passes, by name. None stands for any size."""


class Model:
    """An ONNX file in ONNX Runtime. It pickles with its contents, to travel to a cluster.

    Args:
        path: the file.
        threads: for one inference.
        provider: an ONNX Runtime execution provider, such as "CUDA"; by default the CPU's.

    Attributes:
        metadata: what the file says of itself (kind, grid, format, command, data, steps).
    """

    def __init__(self, path: StrPath, threads: int = 1, provider: str | None = None) -> None:
        if Path(path).stat().st_size > MAX_MODEL_BYTES:
            raise InputError(f"{path}: larger than ONNX's limit of {MAX_MODEL_BYTES >> 30} GiB")
        self.__setstate__((str(path), Path(path).read_bytes(), threads, provider))

    def __getstate__(self) -> tuple[str, bytes, int, str | None]:
        return self._state

    def __setstate__(self, state: tuple[str, bytes, int, str | None]) -> None:
        self._state, self.path = state, state[0]
        self._session = _open(*state)
        self.metadata: dict[str, str] = {
            key.removeprefix(METADATA_PREFIX): value
            for key, value in self._session.get_modelmeta().custom_metadata_map.items()
            if key.startswith(METADATA_PREFIX)
        }
        self.shapes = {
            port.name: [size if isinstance(size, int) else None for size in port.shape]
            for port in _ports(self._session)
        }

    def require(self, inputs: Shapes, outputs: Shapes, **purpose: str) -> None:
        """Refuse the model unless its tensors fit and no metadata contradicts `purpose`."""
        version = self.metadata.get("format", "1")
        if not version.isdecimal() or int(version) > FORMAT_VERSION:
            raise InputError(f"{self.path}: model format {version} needs a newer gr-xrpose")
        for key, wanted in purpose.items():
            if (stated := self.metadata.get(key, wanted)) != wanted:
                raise InputError(f"{self.path}: its {key} is {stated}, but {wanted} is needed")
        takes = {port.name: port.type for port in self._session.get_inputs()}
        if takes != dict.fromkeys(inputs, "tensor(float)"):
            raise InputError(
                f"{self.path}: must take float32 {' and '.join(inputs)}, but takes "
                + ", ".join(f"{name} {kind}" for name, kind in takes.items())
            )
        for name, wanted_shape in {**inputs, **outputs}.items():
            if name not in self.shapes:
                raise InputError(f"{self.path}: has no output named {name}")
            if self.shapes[name] and not _fits(self.shapes[name], wanted_shape):
                shape, needed = _describe(self.shapes[name]), _describe(wanted_shape)
                raise InputError(f"{self.path}: its {name} is {shape}, but {needed} is needed")

    def run(self, outputs: list[str], inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        try:
            results: list[np.ndarray] = self._session.run(outputs, inputs)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise InputError(f"{self.path}: fails on this input ({one_line(error)})") from None
        return results


def load_runtime() -> Any:
    """Import ONNX Runtime with its telemetry off. Import it nowhere else."""
    # Otherwise the import itself stores a device identifier and starts an uploader.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # Training shares this package and may run without it.

    # If the program imported it earlier, this at least keeps our models out of what is sent.
    onnxruntime.disable_telemetry_events()
    return onnxruntime


@functools.lru_cache(maxsize=8)
def _open(path: str, contents: bytes, threads: int, provider: str | None) -> Any:
    onnxruntime = load_runtime()
    offered = {
        name.removesuffix("ExecutionProvider").lower(): name
        for name in onnxruntime.get_available_providers()
    }
    chosen = offered.get((provider or "cpu").lower().removesuffix("executionprovider"))
    if chosen is None:
        raise InputError(f"this ONNX Runtime has no provider {provider}, only {', '.join(offered)}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    # Spinning threads would starve GNU Radio's scheduler.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path",
        os.fsencode(Path(path).resolve().parent),
    )
    try:
        session = onnxruntime.InferenceSession(contents, options, [chosen], enable_fallback=False)
        # Damaged text in it fails only when read.
        str([session.get_modelmeta().custom_metadata_map, *map(str, _ports(session))])
    except Exception as error:
        raise InputError(f"{path}: cut off, or not an ONNX model ({one_line(error)})") from None
    if chosen not in session.get_providers():
        raise InputError(f"ONNX Runtime could not start {chosen}; check its driver and libraries")
    return session


def _ports(session: Any) -> list[Any]:
    return [*session.get_inputs(), *session.get_outputs()]


def _fits(shape: Sequence[int | None], wanted: Sequence[int | None]) -> bool:
    return len(shape) == len(wanted) and all(
        None in sizes or sizes[0] == sizes[1] for sizes in zip(shape, wanted, strict=True)
    )


def _describe(shape: Sequence[int | None]) -> str:
    return "[" + ", ".join("n" if size is None else str(size) for size in shape) + "]"
