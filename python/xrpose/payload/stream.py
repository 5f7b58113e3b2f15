"""The packets of one transmitter between two of its starts."""

import math

import numpy as np

from xrpose.clock import FRAME_RATE
from xrpose.payload.concealment import LONGEST_BLEND, Concealer, TimedFrame
from xrpose.payload.schedule import (
    JITTER_SAMPLES,
    MOST_DRIFT,
    Arrival,
    frames_between,
    largest_turn,
    tolerance,
    within_reach,
)
from xrpose.senders import Sender

# A stream that is silent for longer has ended.
LONGEST_GAP = 10 * 60 * FRAME_RATE
# In frames: how far packets may be out of order, how many a stalled transmitter may spoil, and
# how many a receiver may drop without saying so.
_REORDERING, _STALL_LOSS, _LONGEST_DROP = 3, 8, LONGEST_BLEND
# Samples after its start by which the demodulator has given a burst, also under interference.
_LONGEST_DECODING = 24_000


class Stream:
    """Judges packets by their counters alone, for want of a clock.

    Attributes:
        latest: the arrival with the highest number.
        claims: arrivals that are off its schedule, but may be its own after a stall or lost
            samples. If it is heard on schedule again, they were another transmitter's.
        superseded: whether another stream took its user's number since it was last heard.
    """

    def __init__(
        self, sender: Sender, first: Arrival, time: float, output: list[TimedFrame]
    ) -> None:
        # A frame from before the reception began has no time to be given at.
        restated, too_early = first.previous is not None and time > 0, time < 0
        start = time - first.number / FRAME_RATE
        self.frames = Concealer(sender, first.number - restated + too_early, start, output)
        self.latest, self.claims, self.superseded = first, list[Arrival](), False
        self._index = first.number  # Of `latest`.
        self._imu: np.ndarray | None = None
        self._announced = False
        self._received: int | None = None  # The number of the last frame that was received.
        self._stream = first.stream

    def may_own(self, arrival: Arrival) -> bool:
        """Whether the stream numbers allow that `arrival` is its own."""
        return None in (self._stream, arrival.stream) or arrival.stream == self._stream

    def expects(self, arrival: Arrival) -> bool:
        """Whether `arrival` is on its schedule."""
        if (ahead := self._ahead(arrival)) == 0:
            return largest_turn(self._imu, arrival.imu) == 0
        return -_STALL_LOSS <= ahead <= LONGEST_BLEND

    def mismatch(self, arrival: Arrival) -> tuple[float, ...]:
        """What ranks the streams that all expect `arrival`."""
        ahead = self._ahead(arrival)
        return ahead < 0, abs(ahead - 1), largest_turn(self._imu, arrival.imu)

    def may_claim(self, arrival: Arrival) -> bool:
        """Whether `arrival` may be its own, although it is off schedule."""
        if self.claims:
            return 0 < frames_between(self.claims[-1].number, arrival.number) <= LONGEST_BLEND
        return 0 < self._ahead(arrival) <= LONGEST_GAP

    def accept(self, arrival: Arrival) -> bool:
        """Take an arrival as its own. Returns whether that came too late to be used."""
        ahead = self._ahead(arrival)
        index = self._index + ahead
        if ahead > 0:
            index += self._retime(arrival, ahead)
            self.latest, self._index = arrival, index
        self.superseded = False
        if arrival.imu is None:
            self._announced = True
            return False
        if index < self.frames.next_index:
            return True
        self.frames.set_radio_time(index, arrival.radio_time)
        # After a stall the index before is free, although the frame before has been given.
        given = self._received is not None and frames_between(self._received, arrival.number) == 1
        if arrival.previous is not None and index > self.frames.next_index and not given:
            self.frames.add(index - 1, arrival.previous, None, recovered=True)
        self._imu, self._received, self._stream = arrival.imu, arrival.number, arrival.stream
        self.frames.add(index, arrival.imu, arrival.snr)
        return False

    def advance(self, sample: int, final: bool) -> bool:
        """Give the frames that are overdue at `sample`. Returns whether the stream has ended."""
        return False

    @property
    def time(self) -> float:
        """Of `latest`."""
        return self.frames.time_of(self._index)

    def _ahead(self, arrival: Arrival) -> int:
        return frames_between(self.latest.number, arrival.number)

    def _retime(self, arrival: Arrival, ahead: int) -> int:
        """Follow the sender's timing. Returns how many frames passed that it did not count."""
        return 0


class ClockedStream(Stream):
    """Judges packets by when they arrive, with `period` samples in a frame.

    Args:
        span: by how many samples after it is due a burst has ended.
    """

    def __init__(
        self,
        sender: Sender,
        first: Arrival,
        period: int,
        span: int,
        output: list[TimedFrame],
    ) -> None:
        self._period, self._span = period, span
        self._due = self._clock(first)  # When `latest` was due, in frames.
        # All streams start on one grid of 1/60 s, whichever time slot they have.
        time = math.floor(self._due + tolerance(0, period)) / FRAME_RATE
        super().__init__(sender, first, time, output)
        self._recent = dict[int, np.ndarray]()  # Of format 1, by their numbers.
        self._repeats = 0  # Late packets since one was on time. Each may have taken up a frame.

    def expects(self, arrival: Arrival) -> bool:
        if arrival.stream and self._announced and self._ahead(arrival) == 0:
            return True
        if arrival.stream and not self._announced and (behind := -self._ahead(arrival)) >= 0:
            # A repeat, unless another transmitter has drawn the same stream number.
            if behind:
                return behind <= LONGEST_BLEND and within_reach(self._imu, arrival.imu, behind)
            return largest_turn(self._imu, arrival.imu) == 0
        # A frame that it has had, but with other values, is another transmitter's.
        had = None if arrival.stream else self._recent.get(arrival.number)
        return largest_turn(had, arrival.imu) == 0 and self._on_schedule(arrival)

    def accept(self, arrival: Arrival) -> bool:
        self._repeats += (late := super().accept(arrival))
        if arrival.stream == 0 and arrival.imu is not None and not self._announced:
            self._recent[arrival.number] = arrival.imu
            if len(self._recent) > _REORDERING + 1:
                del self._recent[next(iter(self._recent))]
        return late

    def mismatch(self, arrival: Arrival) -> tuple[float, ...]:
        delay = abs(self._timing(arrival)[0]) * self._period
        return delay // JITTER_SAMPLES, largest_turn(self._imu, arrival.imu), delay

    def may_claim(self, arrival: Arrival) -> bool:
        before = self.claims[-1] if self.claims else self.latest._replace(imu=self._imu)
        ahead = frames_between(before.number, arrival.number)
        elapsed = self._clock(arrival) - self._clock(before)
        if self.claims and abs(elapsed - ahead) <= tolerance(elapsed, self._period):
            return True
        if self._stream:  # It names its transmitter, so its pose need not.
            return 0 < ahead <= LONGEST_GAP
        most = _LONGEST_DROP if elapsed <= _REORDERING + 1 else _STALL_LOSS
        return 0 < ahead <= most and within_reach(before.imu, arrival.imu, ahead)

    def advance(self, sample: int, final: bool) -> bool:
        elapsed, decoding = sample / self._period - self._due, _LONGEST_DECODING / self._period
        if self._announced:  # Nothing was sent beyond `latest`.
            overdue = self._index + (1 if final else -math.ceil(decoding))
        elif final:
            overdue = self._index + math.floor(
                elapsed + 1 - (self._span - JITTER_SAMPLES) / self._period
            )
        else:
            patience = max(decoding, 0.5) + tolerance(elapsed, self._period)
            overdue = self._index + math.floor(elapsed - patience)
        waited = overdue - self.frames.next_index > LONGEST_BLEND or self.frames.holding
        if (waited or (final and self._announced)) and not (self.claims or self.superseded):
            self.frames.hold(min(overdue, self._index + LONGEST_GAP))
        return elapsed > LONGEST_GAP

    def _clock(self, arrival: Arrival) -> float:
        assert arrival.sample is not None
        return arrival.sample / self._period

    def _timing(self, arrival: Arrival) -> tuple[float, float]:
        """By how many frames it is late, and by how many clocks and echoes could make it so."""
        elapsed = self._clock(arrival) - self._due
        return elapsed - self._ahead(arrival), tolerance(elapsed, self._period)

    def _on_schedule(self, arrival: Arrival) -> bool:
        delay, allowed = self._timing(arrival)
        # With a stream number to know it by, a transmitter may move within its frame. So may a
        # simulated one, whose announcements do not say whether it hops or collides.
        may_move = self._stream or self._announced
        if abs(delay) <= (max(1 - 2 * allowed, allowed) if may_move else allowed):
            return True
        if abs(frames := round(delay)) > _REORDERING or abs(delay - frames) > allowed:
            return False
        # Packets out of order are early or behind. Any other whole frame of delay is a stall.
        return frames <= self._repeats or self._ahead(arrival) <= 0

    def _retime(self, arrival: Arrival, ahead: int) -> int:
        delay, allowed = self._timing(arrival)
        if not self._on_schedule(arrival):
            self._due, self._repeats = self._clock(arrival), 0
            # After a stall the frames go on at the time that they arrive, not where they left off.
            return max(round(delay), 0)
        if abs(delay) <= allowed:
            self._repeats = 0
        elif abs(delay - round(delay)) <= allowed:
            delay -= round(delay)
        else:  # It has moved within its frame, which is followed as slowly as a clock's drift.
            delay = math.copysign(MOST_DRIFT * ahead, delay)
        self._due += ahead + delay
        if not self._announced:
            self.frames.drift += delay / FRAME_RATE
        return 0
