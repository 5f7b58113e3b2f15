"""Joins what the first and the second look have found, so that each packet is given once."""

from collections.abc import Iterable

from xrpose.phy.decoding import SAME_WITHIN, ReceivedBurst
from xrpose.phy.framing import Header

_MEMORY = 1 << 16  # Samples. Neither look reaches further back.
# Another preamble can make a burst seem to begin so many samples off.
_REPLACES_WITHIN = 512


class BurstMerger:
    """Takes the results of successive pieces of samples.

    Attributes:
        rescued: how many packets only the second look has given.
        replaced: how many of those the first had given as damaged.
    """

    def __init__(self) -> None:
        self.rescued = self.replaced = 0
        self._first, self._second = (
            list[tuple[int, Header | None]](),
            list[tuple[int, Header | None]](),
        )

    def __call__(
        self, first: list[ReceivedBurst], second: list[ReceivedBurst]
    ) -> list[ReceivedBurst]:
        if not (first or second):
            return first
        oldest = min(burst.sample for burst in first + second) - _MEMORY
        self._first = [each for each in self._first if each[0] > oldest]
        if self._second:
            self._second = [each for each in self._second if each[0] > oldest]
            first = [burst for burst in first if not _is_among(burst, self._second)]
        self._first += [(burst.sample, burst.header) for burst in first]
        if not second:
            return first
        for burst in second:
            if _is_among(burst, self._first) or _is_among(burst, self._second):
                continue
            first.append(burst)
            self._second.append((burst.sample, burst.header))
            self.rescued += 1
            for each in self._first:
                if each[1] is None and abs(each[0] - burst.sample) < _REPLACES_WITHIN:
                    self._first.remove(each)
                    self.replaced += 1
                    break
        return sorted(first, key=lambda burst: burst.sample)


def _is_among(burst: ReceivedBurst, given: Iterable[tuple[int, Header | None]]) -> bool:
    return any(
        abs(at - burst.sample) < SAME_WITHIN and header == burst.header for at, header in given
    )
