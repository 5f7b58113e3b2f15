"""Watches the samples that go into a demodulator, and the bursts that come out."""

import dataclasses
import threading
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from xrpose.phy.decoding import ReceivedBurst
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, Numerology
from xrpose.phy.snapshot import Reading, Span, read_snapshot
from xrpose.phy.spectra import BLOCK
from xrpose.phy.survey import survey

_LATEST_BURST = 32_000  # Samples after its end by which a burst has been given.
_MOST_READINGS = 64
_MANY_ANTENNAS = 4
_OFFSET_MEMORY = 60  # Bursts.


@dataclasses.dataclass(eq=False)
class _Snapshot:
    start: int
    samples: np.ndarray
    filled: int = 0
    spans: list[Span] = dataclasses.field(default_factory=list)


class Monitor:
    """Copies a frame of samples now and then, and measures the copies when it is asked to.

    The copies since the last `measure` are spread evenly: when there are too many, every second one
    goes and the spacing doubles. So its cost follows how often it is asked, not the stream's speed.
    One thread may give it samples and bursts while another measures.

    Attributes:
        readings: spread over the whole stream.
        latest: the readings of the last `measure` that had any.
        offsets: each user's carrier offset in Hz, over about its last 60 whole packets.
        mirrored: the users whose I and Q are swapped.
        collisions: how many bursts were recovered only after cancelling another.
    """

    def __init__(self, antennas: int = 1, numerology: Numerology = DEFAULT_NUMEROLOGY) -> None:
        self.antennas, self.numerology = antennas, numerology
        self.readings, self.latest = list[Reading](), list[Reading]()
        self.offsets, self.mirrored, self.collisions = dict[int, float](), set[int](), 0
        self._packets = dict[int, int]()
        # So long that one of each user's bursts lies wholly within it.
        self._length = (numerology.frame_length + numerology.burst_length) // BLOCK * BLOCK + BLOCK
        self._patience = self._length + numerology.burst_length + _LATEST_BURST
        self._most = 6 if antennas <= 2 else 4 if antennas <= _MANY_ANTENNAS else 2  # At a time.
        self._snapshots, self._lock = list[_Snapshot](), threading.Lock()
        self._taken = self._decoded = self._next = self._read = 0
        self._spacing = self._reading_spacing = 1
        self._hurried = False
        self._faults = dict[int, str]()
        self._examples = deque[ReceivedBurst](maxlen=3)

    def take_samples(self, streams: Sequence[np.ndarray] | np.ndarray) -> int:
        """The next samples of each antenna. Returns how many it has had, for `take_bursts`."""
        first, self._taken = self._taken, self._taken + len(streams[0])
        with self._lock:
            while self._next < self._taken:
                self._plan_snapshot()
            for snapshot in self._snapshots:
                at = snapshot.start + snapshot.filled - first
                if (count := min(self._length - snapshot.filled, self._taken - first - at)) > 0:
                    if not snapshot.filled:
                        snapshot.samples = np.empty((self.antennas, self._length), np.complex64)
                    for row, stream in zip(snapshot.samples, streams, strict=True):
                        row[snapshot.filled : snapshot.filled + count] = stream[at : at + count]
                    snapshot.filled += count
        return self._taken

    def take_bursts(self, bursts: Sequence[ReceivedBurst], samples: int) -> None:
        """What the demodulator gave, in any order, once it had had so many `samples`."""
        for burst in bursts:
            if burst.header:
                self._note_packet(burst.header.user, burst)
        with self._lock:
            for snapshot in self._snapshots:
                if snapshot.start + self._patience > self._decoded:
                    first, end = (
                        snapshot.start - self.numerology.burst_length,
                        snapshot.start + self._length,
                    )
                    for burst in (x for x in bursts if first < x.sample < end):
                        snapshot.spans.append(Span.of(burst, snapshot.start))
            if bursts and not self._hurried:
                self._hurried = True
                if not any(x.spans for x in self._snapshots):
                    # A short transmission might fall between the copies.
                    self._next = self._earliest_start()
            self._decoded = samples

    def measure(self, ended: bool = False) -> None:
        """Read the copies whose bursts are all known, or all of them if the stream has `ended`."""
        with self._lock:
            due = [x for x in self._snapshots if ended or x.start + self._patience <= self._decoded]
            self._snapshots = self._snapshots[len(due) :]
            if due:
                self._hurried, self._next = False, self._earliest_start()
                self._spacing = max(self._spacing // 2, 1)
        # The stump at a stream's end says little, unless there is nothing else.
        whole = [x for x in due if x.filled == self._length]
        due = whole if whole or self.readings else [x for x in due if x.filled >= BLOCK]
        if self.antennas > _MANY_ANTENNAS and not ended:  # Each takes long.
            due = sorted(due, key=lambda x: bool(x.spans))[-1:]
        readings = [self._read_snapshot(x) for x in due]
        self.latest = readings or self.latest
        for reading in readings:
            if self._read % self._reading_spacing == 0:
                self.readings.append(reading)
            self._read += 1
            if len(self.readings) > _MOST_READINGS:
                self.readings, self._reading_spacing = self.readings[::2], 2 * self._reading_spacing

    def survey(
        self, latest: bool = False, carrier: float | None = None, resampled: bool = False
    ) -> dict[str, Any]:
        """The figures of all that was measured, or of the `latest` readings alone.

        Args:
            carrier: Hz, to give the offsets in ppm too.
            resampled: whether the samples were, which hides clipping.
        """
        users = [
            {
                "user": user,
                "offset_hz": round(offset),
                "offset_ppm": round(offset / carrier * 1e6, 2) if carrier else None,
                "mirrored": user in self.mirrored,
            }
            for user, offset in sorted(self.offsets.copy().items())
        ]
        readings = self.latest if latest else self.readings
        figures = survey(readings, self.readings, self.numerology, resampled)
        return {"antennas": self.antennas, "users": users, **figures}

    def constellation(self, bursts: int = 3) -> np.ndarray:
        """The data symbols of the latest bursts that were measured, up to three, of one mode.

        They are equalised by maximum-ratio combining, h^H y / h^H h.
        """
        examples, symbols = list(self._examples)[-bursts:], [np.empty(0, complex)]
        for burst in (x for x in examples if x.mode == examples[-1].mode):
            mask = burst.mode.grid.data_mask
            h, y = burst.channel[:, mask], burst.y[:, mask]
            symbols.append((h.conj() * y).sum(axis=0) / ((abs(h) ** 2).sum(axis=0) + 1e-30))
        points = np.concatenate(symbols)
        return np.asarray(points[np.isfinite(points)])

    def _read_snapshot(self, snapshot: _Snapshot) -> Reading:
        samples = np.ascontiguousarray(snapshot.samples[:, : snapshot.filled // BLOCK * BLOCK])
        reading = read_snapshot(samples, snapshot.spans, self._faults, self.numerology)
        if reading.level:
            self._faults = reading.faults
        if snapshot.spans:
            self._examples.append(max(snapshot.spans, key=lambda x: x.whole).burst)
        return reading

    def _note_packet(self, user: int, burst: ReceivedBurst) -> None:
        """All that is kept of every burst that passed its CRC."""
        count = self._packets[user] = min(self._packets.get(user, 0) + 1, _OFFSET_MEMORY)
        offset = self.offsets.get(user, 0.0)
        self.offsets[user] = offset + (burst.carrier_offset - offset) / count
        self.collisions += burst.collided
        (self.mirrored.add if burst.mirrored else self.mirrored.discard)(user)

    def _earliest_start(self) -> int:
        return max([self._taken, *(x.start + self._length for x in self._snapshots)])

    def _plan_snapshot(self) -> None:
        if len(self._snapshots) >= self._most:
            first, newest = (x for x in self._snapshots if x.spans), self._snapshots[-1]
            kept = [*self._snapshots[::2], next(first, newest if self._hurried else None)]
            self._snapshots = [x for x in self._snapshots if x in kept]
            self._spacing *= 2
        self._snapshots.append(_Snapshot(self._next, np.empty((0, 0), np.complex64)))
        self._next += self._spacing * self._length
