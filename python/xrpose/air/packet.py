"""One IMU frame as one packet of 112 bytes that decodes on its own: header, payload and CRC."""

import zlib
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from xrpose.imu import frame

VERSION = 1
FRAME_NUMBERS = 1 << 23
HEADER_BITS, PAYLOAD_BITS, CRC_BITS = 48, 816, 32
PACKET_BITS = HEADER_BITS + PAYLOAD_BITS + CRC_BITS
MAX_ACCELERATION = 160.0  # m/s², the 16 g of common sensors.
# A frame takes the finest of these, in m/s², at which its accelerations fit. The last always does.
STEPS = (2 ** (np.arange(16) / 2) / 32).astype(np.float32)

_SENSORS = len(frame.SENSORS)
_BODY_BYTES = (HEADER_BITS + PAYLOAD_BITS) // 8
_QUATERNION_SCALE = 127 * 2**0.5
_OTHER_THREE = np.array([[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]])
_LEAST_WIDTH, _MOST_WIDTH = 3, 10
# The bits of each field, up to the accelerations, whose widths the last of these give.
_FIELDS = {
    "version": [3],
    "user": [5],
    "frame": [23],
    "present": [17],
    "largest": [2] * _SENSORS,
    "smallest_three": [8] * 3 * _SENSORS,
    "step": [4],
    "width": [3] * _SENSORS,
}
_FIXED = np.concatenate(list(_FIELDS.values()))
_FIELD_ENDS = np.cumsum([len(widths) for widths in _FIELDS.values()])[:-1]
_ACCELERATION_BITS = HEADER_BITS + PAYLOAD_BITS - _FIXED.sum()


class Packets(NamedTuple):
    """The packets that passed their CRC and are of this version."""

    rows: np.ndarray  # Which of the decoder's rows they were.
    users: np.ndarray
    numbers: np.ndarray
    frames: np.ndarray  # float32 [n, 204]
    other_versions: int


def encode(frames: np.ndarray, users: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Frames [n, 204] to bits, uint8 [n, 896]. A sensor that holds no rotation is sent as absent."""
    orientations, accelerations = frame.split(frames)
    present = ~np.isnan(frame.split(frame.mark_absent(frames))[1][..., 0])
    orientations = np.where(present[..., None, None], orientations, np.eye(3))
    step, widths, levels = _fit_accelerations(np.where(present[..., None], accelerations, 0))
    fields = [
        np.full(len(frames), VERSION),
        users,
        numbers % FRAME_NUMBERS,
        present @ (1 << np.arange(_SENSORS)[::-1]),
        *_smallest_three(orientations),
        step,
        widths - _LEAST_WIDTH,
        levels + (1 << widths - 1)[..., None],
    ]
    values = np.hstack([field.reshape(len(frames), -1) for field in fields])
    body = _pack(values, _all_widths(widths))
    return np.unpackbits(np.hstack([body, _crc(body)]), axis=1)


def decode(bits: np.ndarray) -> Packets:
    """Bits [n, 896] to the frames of those that are whole."""
    body, crc = np.hsplit(np.packbits(bits, axis=1), [_BODY_BYTES])
    whole, ours = (_crc(body) == crc).all(axis=1), body[:, 0] >> 5 == VERSION
    rows = np.flatnonzero(whole & ours)
    body = body[rows]
    fixed = _unpack(body, np.broadcast_to(_FIXED, (len(rows), len(_FIXED))))
    _, users, numbers, present, largest, three, step, widths = np.hsplit(fixed, _FIELD_ENDS)
    widths = widths + _LEAST_WIDTH
    levels = _unpack(body, widths.repeat(3, axis=1), _FIXED.sum()).reshape(-1, _SENSORS, 3)
    accelerations = (levels - (1 << widths - 1)[..., None]) * STEPS[step, None]
    frames = frame.join(_orientations(largest.ravel(), three.reshape(-1, 3)), accelerations)
    frames[present >> _SENSORS - 1 - frame.SENSOR_OF_VALUE & 1 == 0] = np.nan
    return Packets(rows, users[:, 0], numbers[:, 0], frames, int((whole & ~ours).sum()))


def _smallest_three(orientations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which part of each unit quaternion is largest, and the other three, which then fix it."""
    quaternions = Rotation.from_matrix(orientations.reshape(-1, 3, 3)).as_quat()
    largest, rows = np.abs(quaternions).argmax(axis=1), np.arange(len(quaternions))
    three = quaternions[rows[:, None], _OTHER_THREE[largest]]
    three *= np.sign(quaternions[rows, largest])[:, None] * _QUATERNION_SCALE
    return largest, np.rint(three).astype(int) + 128


def _orientations(largest: np.ndarray, three: np.ndarray) -> np.ndarray:
    if not len(largest):
        return np.empty((0, 3, 3))
    rest, rows = (three - 128) / _QUATERNION_SCALE, np.arange(len(largest))
    quaternions = np.empty((len(rest), 4))
    quaternions[rows[:, None], _OTHER_THREE[largest]] = rest
    quaternions[rows, largest] = np.sqrt(np.maximum(1 - (rest * rest).sum(axis=1), 0))
    return Rotation.from_quat(quaternions).as_matrix()


def _fit_accelerations(accelerations: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The step [n], the bits a value [n, 17] and the signed levels [n, 17, 3]."""
    values = accelerations.clip(-MAX_ACCELERATION, MAX_ACCELERATION)
    peaks = np.rint(np.abs(values).max(axis=2)[:, None] / STEPS[:, None])
    widths = np.maximum(np.frexp(peaks)[1] + 1, _LEAST_WIDTH).astype(int)
    fits = (3 * widths.sum(axis=2) <= _ACCELERATION_BITS) & (widths.max(axis=2) <= _MOST_WIDTH)
    step = fits.argmax(axis=1)
    levels = np.rint(values / STEPS[step, None, None]).astype(int)
    return step, widths[np.arange(len(values)), step], levels


def _all_widths(widths: np.ndarray) -> np.ndarray:
    return np.hstack(
        [np.broadcast_to(_FIXED, (len(widths), len(_FIXED))), widths.repeat(3, axis=1)]
    )


def _pack(values: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Fields [n, k] of up to 24 bits, first bit first, to bytes [n, 108]."""
    ends, size = widths.cumsum(axis=1), _BODY_BYTES + 4
    byte = (ends - widths) // 8
    words = (values << 32 - (ends - 8 * byte)).astype(">u4").view(np.uint8)
    places = (byte + size * np.arange(len(values))[:, None])[..., None] + np.arange(4)
    data = np.bincount(places.ravel(), words.ravel(), size * len(values))
    return data.reshape(-1, size)[:, :_BODY_BYTES].astype(np.uint8)


def _unpack(body: np.ndarray, widths: np.ndarray, first_bit: int = 0) -> np.ndarray:
    ends = first_bit + widths.cumsum(axis=1)
    byte = (ends - widths) // 8
    places = (byte + _BODY_BYTES * np.arange(len(body))[:, None])[..., None] + np.arange(4)
    words = body.take(places, mode="clip").view(">u4")[..., 0].astype(int)
    return words >> 32 - (ends - 8 * byte) & (1 << widths) - 1


def _crc(body: np.ndarray) -> np.ndarray:
    return (
        np.array([zlib.crc32(row.tobytes()) for row in body], ">u4").view(np.uint8).reshape(-1, 4)
    )
