"""Joins what the first and the second look have found, so that each packet is given once."""

from collections import deque
from typing import NamedTuple

from xrpose.phy.decoding import SAME_WITHIN, ReceivedBurst
from xrpose.phy.framing import Header

_MEMORY = 1 << 16  # Samples. Neither look reaches further back.
# Another preamble can make a burst seem to begin so many samples off.
_REPLACES_WITHIN = 512


class _Given(NamedTuple):
    sample: int
    header: Header | None


class BurstMerger:
    """Takes the results of successive pieces of samples.

    Attributes:
        rescued: how many packets only the second look has given.
        replaced: how many of the first look's bursts those stand for, which were damaged.
    """

    def __init__(self) -> None:
        self.rescued = self.replaced = 0
        self._given, self._careful_until = deque[_Given](), -_MEMORY

    def __call__(
        self, first: list[ReceivedBurst], second: list[ReceivedBurst]
    ) -> list[ReceivedBurst]:
        """In the order of their times."""
        merged = []
        looks = [*((burst, False) for burst in first), *((burst, True) for burst in second)]
        for burst, is_second in sorted(looks, key=lambda x: x[0].sample + x[1] * SAME_WITHIN):
            while self._given and self._given[0].sample < burst.sample - _MEMORY:
                self._given.popleft()
            if burst.disturbed or is_second:  # On clean air nothing is found twice.
                self._careful_until = burst.sample + _MEMORY
            if burst.sample < self._careful_until and self._has_given(burst):
                continue
            if is_second:
                self._count(burst)
            self._given.append(_Given(burst.sample, burst.header))
            merged.append(burst)
        return sorted(merged, key=lambda burst: burst.sample) if second else merged

    def _has_given(self, burst: ReceivedBurst) -> bool:
        return burst.header is not None and any(
            header == burst.header and abs(sample - burst.sample) < SAME_WITHIN
            for sample, header in self._given
        )

    def _count(self, rescued: ReceivedBurst) -> None:
        self.rescued += 1
        for given in self._given:
            if given.header is None and abs(given.sample - rescued.sample) < _REPLACES_WITHIN:
                self._given.remove(given)
                self.replaced += 1
                return
