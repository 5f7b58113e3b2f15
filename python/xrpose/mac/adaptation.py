"""Each member's mode and power, from the SINR and the CRC of its bursts."""

import numpy as np

from xrpose.mac.schedule import (
    BACKOFFS_DB,
    CELL_MODES,
    LENGTHS,
    MOST_MEMBERS,
    NO_MEMBER,
    NO_TURN,
    ROOM,
    Schedule,
)
from xrpose.mac.uplink import SIZES

# By how much each mode falls short of Shannon's limit, where it loses one packet in ten.
_GAPS_DB = np.array([2.6, 2.0, 2.0, 2.5, 3.0])
_DATA_SYMBOLS = np.array([mode.grid.num_bits // mode.grid.bits_per_symbol for mode in CELL_MODES])
TARGET_LOSS = 0.006
# The margin is so many times the prediction's error. The CRCs move it within these bounds.
_LEAST_FACTOR, _FIRST_FACTOR, _MOST_FACTOR, _FACTOR_STEP = 1.2, 1.6, 3.5, 0.02
# The weights of a new burst in a member's mean SINR, its error and its size, and in a prediction.
_MEAN_WEIGHT, _ERROR_WEIGHT, _SIZE_WEIGHT, _LATEST_WEIGHT = 0.15, 0.03, 0.3, 0.2
_FIRST_ERROR_DB, _FIRST_SIZE = 3.0, 592
LEAST_SINR_DB = -12.0  # Pilots tell no less from silence.
# A member's own margin rises so much with a loss, and falls back over so many packets.
_CAUTION_DB, _CAUTION_PACKETS, _MOST_CAUTION_DB = 1.5, 100, 6
_SPARE_DB = 4  # Kept above the margin when power is turned down.
_RELIEFS_DB = 0, 0.5, 1, 1.5, 2  # Taken off every margin before members must take turns.


def required_sinr_db(bits: np.ndarray) -> np.ndarray:
    """For packets of so many `bits` [n], in each mode: [n, modes], with all antennas combined."""
    return np.asarray(10 * np.log10(2 ** (bits[:, None] / _DATA_SYMBOLS) - 1) + _GAPS_DB)


class Adaptation:
    """Gives each member the shortest mode that its predicted SINR allows, less a margin.

    A grant is used three frames after the last burst that is known, which is longer than a fade
    lasts at walking pace. So the prediction is mostly the recent mean, and the margin follows how
    far off it has been for that member. An outer loop scales all margins to TARGET_LOSS, and a
    member's own losses add to its margin for a while, so that no one bears them all.

    Args:
        fixed: the index of a mode that every member gets, at full power.

    Attributes:
        sinr_db: each member's mean, as it would be at full power.
    """

    def __init__(self, fixed: int | None = None) -> None:
        self._fixed, self._factor, self._relieved = fixed, _FIRST_FACTOR, False
        self.sinr_db, self._latest, self._variance, self._bits = np.zeros((4, MOST_MEMBERS))
        self._waited, self._caution = np.zeros(MOST_MEMBERS, int), np.zeros(MOST_MEMBERS)

    def start(self, member: int, sinr_db: float) -> None:
        self.sinr_db[member] = self._latest[member] = sinr_db
        self._variance[member], self._bits[member] = _FIRST_ERROR_DB**2, _FIRST_SIZE
        self._waited[member] = self._caution[member] = 0

    def predicted_db(self) -> np.ndarray:
        return np.asarray(self.sinr_db + _LATEST_WEIGHT * (self._latest - self.sinr_db))

    def learn(
        self,
        members: np.ndarray,
        mode: int,
        sinr_db: np.ndarray,
        predicted_db: np.ndarray,
        sizes: np.ndarray,
    ) -> None:
        """Take the bursts of one mode.

        Args:
            sinr_db: as measured, plus the backoff.
            predicted_db: when they were granted.
            sizes: each packet's index in SIZES, or -1 if it was lost.
        """
        whole = sizes >= 0
        # A headset that has missed a beacon is silent, which says little of its channel.
        sinr_db = np.maximum(sinr_db, np.maximum(predicted_db - 10, LEAST_SINR_DB))
        self._latest[members] = sinr_db
        self.sinr_db[members] += _MEAN_WEIGHT * (sinr_db - self.sinr_db[members])
        errors = (sinr_db - predicted_db) ** 2
        self._variance[members] += _ERROR_WEIGHT * (errors - self._variance[members])
        heard = members[whole]
        self._bits[heard] += _SIZE_WEIGHT * (np.take(SIZES, sizes[whole]) - self._bits[heard])
        if not self._relieved:
            caution = self._caution[members] + _CAUTION_DB * (~whole - 1 / _CAUTION_PACKETS)
            self._caution[members] = caution.clip(0, _MOST_CAUTION_DB)
            # No margin would have saved a burst in the most robust mode.
            lost = np.count_nonzero(~whole) if mode else 0
            factor = self._factor + _FACTOR_STEP * (lost - TARGET_LOSS * len(members))
            self._factor = min(max(factor, _LEAST_FACTOR), _MOST_FACTOR)

    def schedule(self, present: np.ndarray) -> Schedule:
        """The grants for those members' numbers at which `present` is true."""
        count = len(present)
        margins = self._factor * np.sqrt(self._variance) + self._caution
        floor = (self.predicted_db() - margins)[:count]
        surplus = floor[:, None] - required_sinr_db(self._bits[:count].clip(SIZES[0]))
        for relief in _RELIEFS_DB:
            shortest = (surplus[:, 1:] + relief >= 0).sum(axis=1)
            modes = np.where(present, shortest if self._fixed is None else self._fixed, NO_MEMBER)
            if LENGTHS[modes].sum() <= ROOM:
                break
        self._relieved = relief > 0
        # In a full cell those who have waited longest go first, so that all lose the same share.
        order = np.argsort(-self._waited[:count], kind="stable")
        left_out = order[(LENGTHS[modes[order]].cumsum() > ROOM) & present[order]]
        modes[left_out] = NO_TURN
        self._waited[left_out] += 1
        self._waited[:count][present] -= self._waited[:count][present].min(initial=1 << 30)
        backoffs = (surplus[:, -1:] - _SPARE_DB >= BACKOFFS_DB[1:]).sum(axis=1)
        return Schedule(modes, backoffs * (self._fixed is None))
