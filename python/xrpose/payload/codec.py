"""The IMU codec of air format 2: predicted residuals in a range code, as docs/codec.md specifies.

A sensor that holds a NaN or no rotation is sent as absent, and decodes to NaN.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xrpose import _kernels
from xrpose.errors import InputError
from xrpose.imu.frame import FRAME_SIZE, SENSORS
from xrpose.payload import codec_tables
from xrpose.phy.framing import PAYLOAD_BITS


class Part(NamedTuple):
    """What a part of the body shares with its mirror image.

    Attributes:
        resolution: steps in a unit of its modified Rodrigues parameters, so about 4 radians.
        step: of its accelerations at level 0, in 1/32 m/s².
    """

    parent: str | None
    resolution: int
    step: int


# In the order of coding. The steps follow what each part's errors do to the pose and the root.
PARTS = {
    "pelvis": Part(None, 416, 1),
    "sternum": Part("pelvis", 360, 6),
    "head": Part("sternum", 360, 4),
    "shoulder": Part("sternum", 360, 6),
    "upper_arm": Part("shoulder", 360, 8),
    "forearm": Part("upper_arm", 360, 8),
    "thigh": Part("pelvis", 544, 3),
    "shin": Part("thigh", 544, 3),
    "hand": Part("forearm", 360, 8),
    "foot": Part("shin", 416, 4),
}
# By how many sensors are present. The fewer there are, the more the pose rests on accelerations.
_FIRST_LEVELS = [1] * 9 + [2] * 7 + [3] * 2


class Payloads(NamedTuple):
    """Coded frames, one a row.

    Attributes:
        bits: uint8 [n, 816], each 0 or 1, with zeros after the end.
        length: int [n], the bits used.
        frame_length: int [n], those for the frame itself. With zeros after them they are a whole
            payload without a restatement.
        clipped: how many accelerations of the frames themselves lay beyond ±160 m/s².
    """

    bits: np.ndarray
    length: np.ndarray
    frame_length: np.ndarray
    clipped: int


def make_kernel(means: ArrayLike, models: ArrayLike, contexts: ArrayLike) -> _kernels.ImuCodec:
    """The codec with tables that are shaped as those in `codec_tables`."""
    sides = ("", "left_", "right_")
    order = [(side, part) for part in PARTS for side in sides if side + part in SENSORS]
    position = {side + part: index for index, (side, part) in enumerate(order)}
    sensors = []
    for side, part in order:
        parent, resolution, step = PARTS[part]
        parent_at = position.get(side + parent, position.get(parent)) if parent else -1
        twin_at = position[f"left_{part}"] if side == "right_" else -1
        sensors.append((SENSORS.index(side + part), parent_at, twin_at, resolution, step))

    rows = [list(PARTS).index(part) for _, part in order]
    mirror = [(1, -1, -1) if side == "right_" else (1, 1, 1) for side, _ in order]
    expanded = np.zeros((len(codec_tables.CONTEXTS), len(order) + 1, 7), int)
    expanded[..., :4] = np.asarray(models)[:, [*rows, len(PARTS)]]
    expanded[0, :-1, 4:] = np.asarray(means)[rows] * mirror
    return _kernels.ImuCodec(np.array(sensors), expanded, contexts, _FIRST_LEVELS, PAYLOAD_BITS)


_KERNEL = make_kernel(codec_tables.MEANS, codec_tables.MODELS, codec_tables.CONTEXTS)


def encode(frames: np.ndarray, previous: np.ndarray, has_previous: np.ndarray) -> Payloads:
    """Payloads for frames [n, 204] that stand alone.

    Where `has_previous` [n], each also restates that row of `previous` [n, 204], as accurately as
    the room left allows. With too little room it is left out, and `length` equals `frame_length`.
    """
    _require_shape("frames", frames, len(frames), FRAME_SIZE)
    _require_shape("previous", previous, len(frames), FRAME_SIZE)
    _require_shape("has_previous", has_previous, len(frames))
    return Payloads(*_KERNEL.encode(frames, previous, has_previous))


def decode(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Any bits [n, 816] to `encode`'s three arguments. A frame that is not restated is all NaN."""
    _require_shape("bits", bits, len(bits), PAYLOAD_BITS)
    return _KERNEL.decode(bits)


def encode_against(frames: np.ndarray, references: np.ndarray) -> Payloads:
    """Payloads for frames [n, 204], each coded against a frame that the receiver has.

    Args:
        references: [n, 204], as `decode` or `decode_against` gave them, not as they were measured.
            Then no error accumulates along a chain. One that is all NaN lets its frame stand alone.
    """
    _require_shape("frames", frames, len(frames), FRAME_SIZE)
    _require_shape("references", references, len(frames), FRAME_SIZE)
    return Payloads(*_KERNEL.encode_against(frames, references))


def decode_against(bits: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Any bits [n, 816] to frames, float32 [n, 204], given the `references` of `encode_against`."""
    _require_shape("bits", bits, len(bits), PAYLOAD_BITS)
    _require_shape("references", references, len(bits), FRAME_SIZE)
    return _KERNEL.decode_against(bits, references)


def _require_shape(name: str, array: np.ndarray, *shape: int) -> None:
    if np.shape(array) != shape:
        raise InputError(f"{name} must have the shape {shape}, not {np.shape(array)}")
