"""Who sends when in a frame of 1/60 s: the beacon, the granted bursts, and the contention slots."""

from typing import NamedTuple

import numpy as np

from xrpose.phy.modes import DEFAULT_MODE, MODES
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY

FRAME = DEFAULT_NUMEROLOGY.frame_length
MOST_MEMBERS = 120
# A beacon grants the frame after its own, and acknowledges the frame that ended a frame before it.
GRANT_AHEAD, ACK_BEHIND = 1, 2
# In frames without an acknowledgement, and without a packet. A headset thus always gives up its
# number before the station can give it to another.
LEASE, TIMEOUT = 45, 60
JOINING_SECONDS = 2  # Whoever takes longer to join is late.

CELL_MODES = list(MODES.values())  # From the most robust to the shortest.
# What a grant can state in place of a mode.
NO_TURN, NO_MEMBER = 6, 7
BACKOFFS_DB = np.array([0, 7, 14, 21])

_GUARD = 24
# Of each mode's burst with its guard. It has no preamble.
LENGTHS = np.zeros(NO_MEMBER + 1, int)
LENGTHS[: len(CELL_MODES)] = [
    mode.numerology.symbols * mode.numerology.symbol_length + _GUARD for mode in CELL_MODES
]
FIRST_BURST = DEFAULT_MODE.numerology.burst_length + 150
CONTENTION_SLOT, _MOST_CONTENTION_SLOTS = 2048, 8
ROOM = FRAME - FIRST_BURST - CONTENTION_SLOT  # For granted bursts.


class Schedule(NamedTuple):
    """One frame's grants, as arrays over the members' numbers.

    Attributes:
        modes: an index in CELL_MODES, or NO_TURN or NO_MEMBER.
        backoffs: an index in BACKOFFS_DB, by which a headset stays below its full power.
    """

    modes: np.ndarray
    backoffs: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return np.asarray(LENGTHS[self.modes])

    @property
    def starts(self) -> np.ndarray:
        """In samples from the frame's start. The bursts follow one another."""
        lengths = self.lengths
        return np.asarray(FIRST_BURST + lengths.cumsum() - lengths)

    @property
    def contention_slots(self) -> range:
        """The starts of those that fit at the frame's end."""
        free = (FRAME - FIRST_BURST - int(self.lengths.sum())) // CONTENTION_SLOT
        count = min(free, _MOST_CONTENTION_SLOTS)
        return range(FRAME - count * CONTENTION_SLOT, FRAME, CONTENTION_SLOT)


class Transmission(NamedTuple):
    """Samples to send, from the sample `at` of the sender's own receive clock."""

    at: int
    samples: np.ndarray
