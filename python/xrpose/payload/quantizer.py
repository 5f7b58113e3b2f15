"""The paper's source code: each of a frame's 204 values on a uniform scale, in one slot."""

import numpy as np

from xrpose.errors import require_one_of
from xrpose.imu import frame
from xrpose.imu.frame import FRAME_SIZE, ORIENTATION_VALUES, SENSOR_OF_VALUE, SENSORS
from xrpose.phy.scrambler import scrambling_bits

BIT_DEPTHS = range(4, 11)
ACCELERATION_FULL_SCALE = 64.0  # m/s², about 6.5 g.
FULL_SCALE = np.where(
    np.arange(FRAME_SIZE) < ORIENTATION_VALUES, 1, ACCELERATION_FULL_SCALE
).astype(np.float32)


class Quantizer:
    """Frames to a slot's bits, and LLRs back to frames.

    A slot holds the values, most significant bit first. The rest of it repeats one bit for each
    sensor, set where it is absent. All of it is whitened, so that still sensors do not send one
    symbol over and over.

    Args:
        bits: for each value, 4 to 10.
        slot_bits: what a slot carries, `grid.num_bits`.

    Attributes:
        payload_bits: those at the start of the slot that hold values.
        clipped: how many accelerations so far lay beyond full scale.
    """

    def __init__(self, bits: int, slot_bits: int) -> None:
        require_one_of("bits", bits, BIT_DEPTHS)
        self.bits, self.payload_bits, self.clipped = bits, bits * FRAME_SIZE, 0
        self._step = 2 * FULL_SCALE / ((1 << bits) - 1)
        self._flag_of_bit = np.arange(slot_bits - self.payload_bits) % len(SENSORS)
        self._flags = np.eye(len(SENSORS), dtype=np.float32)[self._flag_of_bit]
        self._scrambler = scrambling_bits(slot_bits)

    def encode(self, frames: np.ndarray) -> np.ndarray:
        """Frames [n, 204] to bits, uint8 [n, slot_bits]."""
        present = frame.present(frames)
        values = np.where(present[:, SENSOR_OF_VALUE], frames, 0)
        self.clipped += int((abs(frame.split(values)[1]) > ACCELERATION_FULL_SCALE).sum())
        levels = np.rint((values.clip(-FULL_SCALE, FULL_SCALE) + FULL_SCALE) / self._step)
        words = np.unpackbits(levels.astype(">u2", order="C")[..., None].view(np.uint8), axis=2)
        payload = words[..., -self.bits :].reshape(len(frames), self.payload_bits)
        return np.hstack([payload, ~present[:, self._flag_of_bit]]) ^ self._scrambler

    def decode(self, llr: np.ndarray) -> np.ndarray:
        """LLRs [n, slot_bits] to frames, float32 [n, 204], by hard decisions as in the paper."""
        payload, flags = np.hsplit((llr > 0) ^ self._scrambler, [self.payload_bits])
        weights = np.float32(2) ** np.arange(self.bits, dtype=np.float32)[::-1]
        frames = (
            payload.reshape(len(llr), FRAME_SIZE, self.bits) @ weights * self._step - FULL_SCALE
        )
        # A clear majority, so that a slot of pure noise does not read as missing sensors.
        absent = flags @ self._flags > 0.75 * self._flags.sum(axis=0)
        frames[absent[:, SENSOR_OF_VALUE]] = np.nan
        return frames


def squared_errors(frames: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The squared error [n, 204] of each value in units of its full scale, as the paper has it."""
    return ((frames - truth) / FULL_SCALE) ** 2
