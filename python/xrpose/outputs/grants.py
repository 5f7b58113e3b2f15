"""What a cell's station granted and measured in one frame, for pages and tables."""

import math
from typing import NamedTuple

import numpy as np

from xrpose.mac.schedule import BACKOFFS_DB, CELL_MODES, NO_MEMBER, NO_TURN
from xrpose.mac.station import Granted
from xrpose.senders import Sender

# By a schedule's mode numbers. The colours run from red for the longest burst to blue.
MODE_NAMES = {
    **{number: mode.name for number, mode in enumerate(CELL_MODES)},
    NO_TURN: "no turn",
    NO_MEMBER: "not joined",
}
_COLOURS = (200, 45, 45), (240, 150, 40), (150, 190, 60), (40, 165, 165), (50, 90, 200)
MODE_COLOURS = dict(zip(MODE_NAMES, (*_COLOURS, (60, 60, 60), (190, 190, 190)), strict=True))


class Grant(NamedTuple):
    """One person's part of a frame. The defaults are those of someone who is not a member.

    Attributes:
        mode: a key of MODE_NAMES.
        start, length: of the burst with its guard, in samples.
        snr_db: per antenna, as the station measured it, with interference counted as noise.
        backoff_db: by how much the headset stayed below its full power.
    """

    mode: int = NO_MEMBER
    start: int = 0
    length: int = 0
    snr_db: float = math.nan
    backoff_db: float = 0

    def in_words(self) -> str:
        snr = f", {round(self.snr_db)} dB" if math.isfinite(self.snr_db) else ""
        return MODE_NAMES[self.mode] + snr


def read_grants(granted: Granted, antennas: int) -> dict[Sender, Grant]:
    schedule = granted.schedule
    backoffs = BACKOFFS_DB[schedule.backoffs]
    snr_db = granted.sinr_db - backoffs - 10 * math.log10(antennas)
    columns = schedule.modes, schedule.starts, schedule.lengths, snr_db, backoffs
    rows = zip(granted.people, *map(np.ndarray.tolist, columns), strict=True)
    return {person.sender: Grant(*row) for person, *row in rows if person}
