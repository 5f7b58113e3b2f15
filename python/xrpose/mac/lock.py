"""A headset's hold on the station's timing and carrier."""

import numpy as np

from xrpose.mac.beacon import Beacon, read_beacon
from xrpose.mac.schedule import FRAME
from xrpose.phy.modes import DEFAULT_MODE
from xrpose.phy.sync import Synchronizer

_MARGIN = 192  # Samples that it listens before and after a beacon is due.
_WINDOW = DEFAULT_MODE.numerology.occupied_length + 2 * _MARGIN
_MOST_MISSES = 12  # Then it listens all the time again.
_MEMORY = 20  # Beacons.
_JUMP = 16  # Samples. A beacon that is further off shows that the clock was disturbed.


class BeaconLock:
    """Finds the beacon, and then listens only when the next is due.

    A least-squares line through the beacons' times, with a fading memory, gives the frames' starts.

    Attributes:
        now: the next sample that it expects.
        beacons: how many the present lock rests on; 0 while it searches.
        offset: Hz by which the station's carrier is above its own.
        mirrored: whether its radio swaps I and Q.
        snr_db: of the last beacon.
    """

    def __init__(self) -> None:
        self.now = self.beacons = self._frame = self._due = 0
        self.offset, self.mirrored, self.snr_db = 0.0, False, np.nan
        self._start, self._period, self._cell = 0.0, float(FRAME), -1
        self._synchronizer = Synchronizer(1)
        # Where the last run of samples began, for it and for the synchronizer.
        self._unbroken = 0, 0

    def start_of(self, frame: int, sample: int = 0) -> int:
        """Its own time at a sample of one of the station's frames."""
        return round(self._start + (frame - self._frame + sample / FRAME) * self._period)

    def frame_at(self, sample: int) -> int:
        """The station's frame in which one of its own samples lies."""
        return self._frame + int((sample - self._start) // self._period)

    def wanted(self, until: int) -> range:
        """The next samples before `until` that it listens to."""
        if not self.beacons:
            return range(self.now, until)
        first = self.start_of(self._due) - _MARGIN
        return range(max(first, self.now), min(first + _WINDOW, until))

    def receive(self, samples: np.ndarray, start: int) -> list[Beacon]:
        """Take samples from its sample `start` on. Those that are not wanted may be left out."""
        beacons, end = [], start + len(samples)
        self._move_to(start)
        while wanted := self.wanted(end):
            # A search stops soon after a beacon, lest it take the next without having locked.
            wanted = wanted[: FRAME // 4]
            beacons += self._listen(
                samples[wanted.start - start : wanted.stop - start], wanted.start
            )
            self._move_to(wanted.stop)
        self._move_to(end)
        return beacons

    def _move_to(self, sample: int) -> None:
        self.now = max(self.now, sample)
        while self.beacons and self.now >= self.start_of(self._due) - _MARGIN + _WINDOW:
            self._due += 1
            if self._due - self._frame > _MOST_MISSES:
                self.beacons = 0

    def _listen(self, samples: np.ndarray, start: int) -> list[Beacon]:
        own, taken = self._unbroken
        if start - own != self._synchronizer.samples - taken:
            own, taken = self._unbroken = start, self._synchronizer.samples
        beacons = []
        for found in self._synchronizer([samples]):
            for row in np.flatnonzero(found.start >= taken).tolist():
                if beacon := read_beacon(found, row):
                    self._follow(
                        beacon, own + int(found.start[row]) - taken, found.carrier_offset[row]
                    )
                    self.mirrored, self.snr_db = (
                        bool(found.mirrored[row]),
                        -10 * np.log10(found.noise_var[row]),
                    )
                    beacons.append(beacon)
        return beacons

    def _follow(self, beacon: Beacon, start: int, offset: float) -> None:
        frames = beacon.frame - self._frame
        expected = self._start + frames * self._period
        if beacon.cell != self._cell or frames <= 0 or abs(start - expected) > _JUMP:
            self.beacons = 0
        count = self.beacons = min(self.beacons + 1, _MEMORY)
        if count == 1:
            self._start, self._period = start, FRAME
        else:
            self._start = expected + (start - expected) * 2 * (2 * count - 1) / (
                count * (count + 1)
            )
            self._period += (start - expected) / frames * 6 / (count * (count + 1))
        self.offset += (offset - self.offset) / min(count, _MEMORY // 2)
        self._cell, self._frame, self._due = beacon.cell, beacon.frame, beacon.frame + 1
