"""Sorts packets into one stream of frames for each transmitter, all on the receiver's clock."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable

from xrpose.clock import FRAME_RATE
from xrpose.payload.concealment import TimedFrame
from xrpose.payload.schedule import Arrival, find_period, without_hop
from xrpose.payload.stream import ClockedStream, Stream
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, Numerology
from xrpose.senders import Sender

# Of one user's streams, only so many are listened for: those heard last.
_MOST_STREAMS = 32
# How many pairs of packets prove a frame period other than the true one, and after how many
# packets of one user the search for a period is given up.
_PAIRS_NEEDED, _MOST_UNTIMED = 3, 8
# A stream takes over what it claims after so many arrivals, or frames of silence.
_PROBATION = 10
_MOST_EVENTS = 100


class Timeline:
    """Gives one frame for every 1/60 s of every stream, received or flagged as lost.

    Attributes:
        late: how many packets were repeats, or came after their frame had been given up.
        events: sentences about restarts, second transmitters and breaks in timing.
    """

    def __init__(self, numerology: Numerology = DEFAULT_NUMEROLOGY) -> None:
        self._numerology = numerology
        self.late, self.events = 0, list[str]()
        self._streams = defaultdict[int, list[Stream]](list)
        self._started = Counter[int]()
        self._output: list[TimedFrame] = []
        self._untimed: list[Arrival] | None = []  # Held until the frame period is known.
        self._period: int | None = None
        self._sample = 0

    def __call__(self, arrivals: Iterable[Arrival], sample: int | None = None) -> list[TimedFrame]:
        """The frames that are settled by `arrivals`, and by the clock having reached `sample`."""
        for arrival in (without_hop(each, self._numerology) for each in arrivals):
            if self._untimed is None:
                self._sort(arrival)
            else:
                self._untimed.append(arrival)
                self._seek_period(arrival.user)
        self._sample = sample or self._sample
        return self._advance(final=False)

    def finish(self) -> list[TimedFrame]:
        """The frames that are left once nothing more can come."""
        if self._untimed:
            self._seek_period(self._untimed[0].user, final=True)
        return self._advance(final=True)

    def _seek_period(self, user: int, final: bool = False) -> None:
        assert self._untimed is not None
        own = [arrival for arrival in self._untimed if arrival.user == user]
        period, pairs = find_period(own, self._numerology)
        if own[0].sample is None:
            self._period = None
        elif pairs >= (1 if final or period == self._numerology.frame_length else _PAIRS_NEEDED):
            self._period = period
        elif final:
            self._period = self._numerology.frame_length if len(own) <= 2 else None
        elif len(own) < _MOST_UNTIMED:
            return
        if self._period not in (None, self._numerology.frame_length):
            self.events.append("Frames have no silence between them, so each counts as 1/60 s.")
        held, self._untimed = self._untimed, None
        for arrival in held:
            self._sort(arrival)

    def _sort(self, arrival: Arrival) -> None:
        streams = [stream for stream in self._streams[arrival.user] if stream.may_own(arrival)]
        if fitting := [stream for stream in streams if stream.expects(arrival)]:
            stream = fitting[0]
            if len(fitting) > 1:
                stream = min(fitting, key=lambda each: each.mismatch(arrival))
            self.late += stream.accept(arrival)
            if stream.claims:
                self._refuse_claims(stream)
        elif claimant := next((each for each in streams if each.may_claim(arrival)), None):
            claimant.claims.append(arrival)
            if len(claimant.claims) >= _PROBATION:
                self._grant_claims(claimant)
        else:
            self._start(arrival)

    def _start(self, first: Arrival) -> Stream:
        sender, rivals = Sender(first.user, self._started[first.user]), self._streams[first.user]
        self._started[first.user] += 1
        if self._period:
            numerology = first.numerology or self._numerology
            span = numerology.frame_length if first.hopping else numerology.burst_length
            stream: Stream = ClockedStream(sender, first, self._period, span, self._output)
        else:
            now = max((each.time for row in self._streams.values() for each in row), default=0.0)
            earliest = 0 if first.previous is None else 1 / FRAME_RATE
            stream = Stream(sender, first, max(now, earliest), self._output)
        if sender.stream:
            self._note(
                f"At {stream.time:.1f} s a second transmitter, or a restart, took the number of "
                f"user {first.user}. It is kept apart as {sender.name}."
            )
        for rival in rivals:
            rival.superseded = True
        if len(rivals) == _MOST_STREAMS:
            rivals.remove(min(rivals, key=lambda rival: rival.time))
        rivals.append(stream)
        stream.accept(first)
        return stream

    def _refuse_claims(self, stream: Stream) -> None:
        (first, *rest), stream.claims = stream.claims, []
        other = self._start(first)
        stream.superseded = False
        self.late += sum(map(other.accept, rest))

    def _grant_claims(self, stream: Stream) -> None:
        claims, stream.claims = stream.claims, []
        if self._period:
            self._note(
                f"After {stream.time:.1f} s the timing of {stream.frames.sender.name} jumped, as "
                "when a transmitter stalls or samples are dropped. Times after that may be off by "
                "as much as the jump."
            )
        self.late += sum(map(stream.accept, claims))

    def _advance(self, final: bool) -> list[TimedFrame]:
        for streams in self._streams.values():
            for stream in list(streams):
                if stream.claims and (final or self._on_probation_too_long(stream.claims[0])):
                    self._grant_claims(stream)
                if stream.advance(self._sample, final):
                    streams.remove(stream)
        settled = self._output.copy()
        self._output.clear()
        return settled

    def _on_probation_too_long(self, first: Arrival) -> bool:
        if self._period is None or first.sample is None:
            return False
        return self._sample - first.sample > _PROBATION * self._period

    def _note(self, event: str) -> None:
        if len(self.events) < _MOST_EVENTS:
            self.events.append(event)
            logging.getLogger(__name__).warning(event)
