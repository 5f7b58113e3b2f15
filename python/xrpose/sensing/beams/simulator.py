"""Poses to beam sweeps: a bistatic 60 GHz link across a room with one person in it."""

import math

import numpy as np

from xrpose.arrays import phasor
from xrpose.clock import FRAME_RATE
from xrpose.sensing.beams import limbs
from xrpose.sensing.beams.antenna import PhasedArray
from xrpose.sensing.beams.people import Person
from xrpose.sensing.beams.room import Room
from xrpose.sensing.beams.sweeps import (
    BANDWIDTH,
    BEAMS,
    LIGHT_SPEED,
    PAIRS,
    RX_BEAMS,
    SWEEP_RATE,
    TX_BEAMS,
    WAVELENGTH,
)

NOISE_DBM = -174 + 10 * math.log10(BANDWIDTH) + 10  # A noise figure of 10 dB.
SAMPLES_PER_PAIR = BANDWIDTH / (SWEEP_RATE * PAIRS)
# The receiver's gain is unsteady by this much from pair to pair, and again from sweep to sweep.
_JITTER_DB = 0.2
# The weaker ones lie behind the arrays, far below the noise.
_ROOM_PATHS = 12
# A travelling person stops this far from the mark, short of the arrays and the walls.
_MAX_TRAVEL = 1.2
_HARDWARE_SEED = 60
_BATCH = 20


class Testbed:
    """The room and its two arrays, whose hardware errors are always the same.

    Args:
        power_dbm: fed to the transmitting array.
    """

    __test__ = False  # Or pytest would collect it.

    def __init__(self, room: Room | None = None, power_dbm: float = 0.0) -> None:
        room, error_rng = room or Room(), np.random.default_rng(_HARDWARE_SEED)
        self.transmitter = PhasedArray(np.array(room.transmitter), -1, TX_BEAMS, error_rng)
        self.receiver = PhasedArray(np.array(room.receiver), 1, RX_BEAMS, error_rng)
        self._field = 10 ** (power_dbm / 20) * WAVELENGTH / (4 * np.pi)
        paths = room.paths()
        legs = [np.linalg.norm(np.diff(path.corners, axis=0), axis=1) for path in paths]
        lengths = np.array([leg.sum() for leg in legs])
        fields = self._field * np.array([path.reflection for path in paths]) / lengths
        tx_gains = self._towards(self.transmitter, np.array([path.corners[1] for path in paths]))
        rx_gains = self._towards(self.receiver, np.array([path.corners[-2] for path in paths]))
        peaks = abs(fields) * abs(tx_gains).max(axis=1) * abs(rx_gains).max(axis=1)
        kept = np.sort(np.argsort(-peaks)[:_ROOM_PATHS])
        self._room = [values[kept] for values in (fields, lengths, tx_gains, rx_gains)]
        self._rays = np.concatenate(
            [np.stack([paths[at].corners[:-1], paths[at].corners[1:]], axis=1) for at in kept]
        )
        reached = [(legs[at].cumsum(), legs[at], lengths[at]) for at in kept]
        self._beyond = np.concatenate(
            [np.stack([end - leg, whole - end], axis=1) for end, leg, whole in reached]
        ).astype(np.float32)
        self._first_rays = np.cumsum([0, *(len(legs[at]) for at in kept[:-1])])

    def power(self, ends: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """Limbs [n, limbs, 2, 3] to each beam pair's mean power over the band, mW [n, 50, 56].

        P = sum over paths p and q of a_p conj(a_q) sinc(bandwidth (delay_p - delay_q)),
        where a is a path's complex amplitude at the carrier, with both beams' gains.
        """
        through_room = [np.broadcast_to(x, (len(ends), *x.shape)) for x in self._room]
        attenuation = limbs.blockage(self._rays[None], ends, radii, self._beyond).prod(axis=2)
        through_room[0] = through_room[0] * np.multiply.reduceat(
            attenuation, self._first_rays, axis=1
        )
        fields, lengths, tx_gains, rx_gains = (
            np.concatenate(both, axis=1)
            for both in zip(through_room, self._off_limbs(ends, radii), strict=True)
        )
        tx_gains = (
            tx_gains * (fields * phasor(-lengths / WAVELENGTH)).astype(np.complex64)[..., None]
        )
        p, q = np.triu_indices(lengths.shape[1])
        weights = np.sinc(BANDWIDTH / LIGHT_SPEED * (lengths[:, p] - lengths[:, q])) * np.where(
            p < q, 2, 1
        )
        weights, power = weights.astype(np.complex64), np.empty((len(ends), *BEAMS), np.float32)
        # A sweep at a time, which stays in the cache.
        for out, weight, a, b in zip(power, weights, tx_gains, rx_gains, strict=True):
            a, b = a[p] * a.conj()[q] * weight[:, None], b.conj()[p] * b[q]
            np.matmul(np.vstack([a.real, a.imag]).T, np.vstack([b.real, b.imag]), out=out)
        return np.maximum(power, 0, out=power)

    def _off_limbs(self, ends: np.ndarray, radii: np.ndarray) -> list[np.ndarray]:
        arrays = self.transmitter, self.receiver
        points, fields = limbs.specular_reflections(
            arrays[0].position, arrays[1].position, ends, radii
        )
        legs = [np.linalg.norm(points - array.position, axis=-1) for array in arrays]
        fields = fields * self._field / (np.sqrt(4 * np.pi) * legs[0] * legs[1])
        for array in arrays:
            rays = np.stack(np.broadcast_arrays(points, array.position), axis=2)
            others = ~np.eye(len(radii), dtype=bool)
            fields *= limbs.blockage(rays, ends, radii).prod(axis=2, where=others)
        return [fields, legs[0] + legs[1], *(self._towards(array, points) for array in arrays)]

    @staticmethod
    def _towards(array: PhasedArray, points: np.ndarray) -> np.ndarray:
        rays = points - array.position
        return array.gains(rays / np.linalg.norm(rays, axis=-1, keepdims=True))


def measured(power: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """True powers in mW [n, 50, 56] to a receiver's noisy readings, in dBm."""
    noise = 10 ** (NOISE_DBM / 10)
    total = power + noise
    # The mean of many samples' powers is nearly normal, and so is its logarithm.
    variance = (10 / math.log(10)) ** 2 / SAMPLES_PER_PAIR * (1 - (power / total) ** 2)
    draws = random.standard_normal((len(power), power[0].size + 1), np.float32)
    errors = draws[:, 1:].reshape(power.shape) * np.sqrt(variance + _JITTER_DB**2)
    return 10 * np.log10(total) + errors + _JITTER_DB * draws[:, :1, None]


class SweepSimulator:
    """Turns a stream of poses at 60 Hz into sweeps at 154 Hz, however the stream is cut up.

    The root's translation counts from the person's position.
    """

    def __init__(
        self, person: Person | None = None, seed: int = 0, testbed: Testbed | None = None
    ) -> None:
        self._person, self._testbed = person or Person(), testbed or Testbed()
        self._random = np.random.default_rng(seed)
        self._poses = self._sweeps = 0
        self._held: list[np.ndarray] = []

    def __call__(self, poses: np.ndarray) -> np.ndarray:
        """The next poses [n, 75] to the sweeps that are due by the last one, dBm [m, 50, 56]."""
        poses = np.nan_to_num(np.array(poses, np.float32), posinf=0, neginf=0)
        poses[:, [72, 74]] = poses[:, [72, 74]].clip(-_MAX_TRAVEL, _MAX_TRAVEL)
        ends = np.concatenate([*self._held, self._person.limbs(poses)])
        self._poses += len(poses)
        due = (self._poses - 1) * SWEEP_RATE // FRAME_RATE + 1
        at = np.arange(self._sweeps, due) * FRAME_RATE / SWEEP_RATE - (self._poses - len(ends))
        self._held, self._sweeps = [ends[-1:]], due
        before = at.astype(int)
        step = ends[np.minimum(before + 1, len(ends) - 1)] - ends[before]
        ends = ends[before] + (at - before)[:, None, None, None] * step
        sweeps = np.empty((len(ends), *BEAMS), np.float32)
        for start in range(0, len(ends), _BATCH):
            power = self._testbed.power(ends[start : start + _BATCH], self._person.radii)
            sweeps[start : start + _BATCH] = measured(power, self._random)
        return sweeps
