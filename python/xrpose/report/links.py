"""Each frame's place and grant for a person in a cell, as a capture keeps them and as a table."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from xrpose.body.track import Track
from xrpose.formats.rows import write_csv
from xrpose.mac.schedule import FRAME
from xrpose.outputs.capture import Capture
from xrpose.outputs.grants import MODE_NAMES, Grant
from xrpose.senders import Sender

LINK, LINK_FILE = "link", "link.csv"
# Rows of two flags: whether the link lost the frame, and whether the suit was silent in it.
CAUSES = "causes"
_FIELDS = "x", "y", "heading", *Grant._fields
_ROW = np.dtype([(name, np.float32) for name in _FIELDS])


class Link:
    """The rows of one person, which begin with their first frame."""

    def __init__(self, capture: Capture, sender: Sender) -> None:
        self._track = capture.track(sender, LINK, len(_FIELDS)) or Track([], len(_FIELDS))
        self._causes = capture.track(sender, CAUSES, 2) or Track([], 2)

    def __len__(self) -> int:
        return len(self._track)

    def rows(self, start: int, stop: int) -> np.ndarray:
        """With the fields `x`, `y` and `heading`, and those of a `Grant`."""
        return self._track[start:stop].view(_ROW)[:, 0]

    def steps(self, stride: int) -> np.ndarray:
        """A row for each `stride` frames, with the mode that was most often used in them."""
        starts = range(0, len(self), stride)
        steps = np.empty(len(starts), _ROW)
        for step, start in enumerate(starts):
            rows = self.rows(start, start + stride)
            steps[step] = rows[0]
            steps["mode"][step] = np.bincount(rows["mode"].astype(int)).argmax()
        return steps

    def figures(self) -> dict[str, Any]:
        modes, samples, snr_sum, measured = np.zeros(max(MODE_NAMES) + 1), 0.0, 0.0, 0
        for rows in self._chunks():
            modes += np.bincount(rows["mode"].astype(int), minlength=len(modes))
            samples += float(rows["length"].sum(dtype=float))
            snr_sum += float(np.nansum(rows["snr_db"]))
            measured += int(np.isfinite(rows["snr_db"]).sum())
        frames = max(len(self), 1)
        return {
            "frames_suit_silent": sum(int(x[:, 1].sum()) for x in self._causes.chunks()),
            "airtime": samples / frames / FRAME,
            "snr_db": snr_sum / measured if measured else None,
            "modes": {name: float(modes[mode]) / frames for mode, name in MODE_NAMES.items()},
        }

    def write(self, path: Path, times: np.ndarray, lost: np.ndarray) -> None:
        header = ["time", "x", "y", "heading_deg", "mode", "snr_db", "backoff_db"]
        header += ["lost", "link_lost", "suit_silent"]
        rows = (row for chunk in self._chunks() for row in chunk.tolist())
        causes = (row for chunk in self._causes.chunks() for row in chunk.astype(int).tolist())
        lines = map(_line, times.round(4), lost, rows, causes)
        write_csv(path, itertools.chain([header], lines))

    def _chunks(self) -> Iterator[np.ndarray]:
        return (chunk.view(_ROW)[:, 0] for chunk in self._track.chunks())


def _line(time: float, lost: bool, row: tuple[Any, ...], causes: list[int]) -> list[object]:
    (x, y, heading), grant = row[:3], Grant(*row[3:])
    snr = "" if math.isnan(grant.snr_db) else round(grant.snr_db, 1) + 0  # Never -0.0.
    place = round(x, 2), round(y, 2), round(math.degrees(heading))
    return [time, *place, MODE_NAMES[int(grant.mode)], snr, grant.backoff_db, int(lost), *causes]
