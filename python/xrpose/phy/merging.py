"""Joins what the first and the second look find, so that each packet is given once."""

from collections import deque

from xrpose.phy.collisions import CollisionResolver
from xrpose.phy.decoding import ReceivedBurst
from xrpose.phy.sync import Excerpt

_MEMORY = 1 << 15  # Samples. Neither look reaches further back.
# Another preamble can make a burst seem to begin so many samples off.
_REPLACES_WITHIN = 512
# Second looks are slow, so those that find nothing are rationed: to one in so many samples, and
# so many in a row. Each packet that is rescued earns some more.
_SAMPLES_A_LOOK, _MOST_CREDIT, _CREDIT_A_PACKET = 48_000, 32, 6


class BurstMerger:
    """Takes the results of successive pieces of samples.

    Attributes:
        rescued: how many packets only the second look has given.
        replaced: how many of the first look's bursts those stand for, which were damaged.
        repeats: how many of the first look's it has left out, since they were found twice.
    """

    def __init__(self, resolver: CollisionResolver) -> None:
        self.rescued = self.replaced = self.repeats = 0
        self._resolver, self._given = resolver, deque[ReceivedBurst]()
        self._careful_until, self._last_look, self._credit = -_MEMORY, 0, float(_MOST_CREDIT)

    def __call__(self, bursts: list[ReceivedBurst], excerpts: list[Excerpt]) -> list[ReceivedBurst]:
        """The first look's `bursts` and what else `excerpts` hold, in the order of their times."""
        merged, waiting = list[ReceivedBurst](), deque(bursts)
        for excerpt in excerpts:
            while waiting and waiting[0].sample < excerpt.start + excerpt.samples.shape[1]:
                merged += self._take(waiting.popleft())
            merged += self._look_again(excerpt)
        for burst in waiting:
            merged += self._take(burst)
        return sorted(merged, key=lambda burst: burst.sample) if excerpts else merged

    def _take(self, burst: ReceivedBurst) -> list[ReceivedBurst]:
        while self._given and self._given[0].sample < burst.sample - _MEMORY:
            self._given.popleft()
        if burst.disturbed:  # On clean air nothing is found twice.
            self._careful_until = burst.sample + _MEMORY
        if burst.sample < self._careful_until and any(map(burst.is_same, self._given)):
            self.repeats += 1
            return []
        self._given.append(burst)
        return [burst]

    def _look_again(self, excerpt: Excerpt) -> list[ReceivedBurst]:
        earned = max(excerpt.start - self._last_look, 0) / _SAMPLES_A_LOOK
        self._credit, self._last_look = min(self._credit + earned, _MOST_CREDIT), excerpt.start
        if self._credit < 1:
            return []
        found = self._resolver(excerpt, [burst for burst in self._given if burst.header])
        self._credit += _CREDIT_A_PACKET * len(found) - 1
        self.rescued += len(found)
        for burst in found:
            for index, other in enumerate(self._given):
                if not other.header and abs(other.sample - burst.sample) < _REPLACES_WITHIN:
                    del self._given[index]
                    self.replaced += 1
                    break
            self._careful_until = burst.sample + _MEMORY
            self._take(burst)
        return found
