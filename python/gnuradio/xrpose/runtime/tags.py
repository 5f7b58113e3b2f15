"""The stream tags that travel with each item."""

import itertools
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

import pmt
from gnuradio import gr

from xrpose.senders import Sender

T = TypeVar("T")


def to_uhd_time(seconds: float) -> Any:
    return pmt.make_tuple(pmt.from_uint64(int(seconds)), pmt.from_double(seconds % 1))


def later(time: Any, seconds: float) -> Any:
    """A tag's value so much later, if it is a time in UHD's form; otherwise as it is."""
    if time is None or not pmt.is_tuple(time):
        return time
    whole, fraction = pmt.to_python(time)
    carry, fraction = divmod(fraction + seconds, 1)
    return pmt.make_tuple(pmt.from_uint64(max(int(whole + carry), 0)), pmt.from_double(fraction))


_TO_PMT = {
    "user": pmt.from_long,  # Whose item it is, from 0.
    "stream": pmt.from_long,  # Which of the transmitters that have used that number, from 0.
    "frame": pmt.from_long,  # Its number in that user's stream, from 0.
    "lost": pmt.from_bool,  # Whether the link failed to deliver it.
    "recovered": pmt.from_bool,  # Whether it came with the next packet. Written where it changes.
    "noise_var": pmt.from_double,  # Noise power per antenna and element.
    "snr": pmt.from_double,  # The mean signal power over that, in dB.
    "carrier_offset": pmt.from_double,  # Hz.
    "signal": pmt.from_long,  # What a burst's signal field states; 0 in air format 1.
    "blind": pmt.from_bool,  # Whether no sensor was behind a pose. Written where it changes.
    "rx_time": to_uhd_time,  # The radio's own time, where it gave one.
    "rx_rate": pmt.from_double,  # Samples in one of its seconds.
    "tx_time": lambda value: value,  # When a radio is to send it; passed on as it is.
    "tx_sob": pmt.from_bool,  # On the first sample of a burst that a USRP sends,
    "tx_eob": pmt.from_bool,  # and on its last.
    "sample": pmt.from_uint64,  # At which a burst began, counting those that the radio dropped.
    "time": pmt.from_double,  # Seconds into the stream: a frame's start, or a window's end.
}
_FROM_PMT = {pmt.from_bool: pmt.to_bool, pmt.from_uint64: pmt.to_uint64}
_KEYS = {name: pmt.intern(name) for name in (*_TO_PMT, "sweep")}


def write(
    block: gr.basic_block,
    port: int = 0,
    skip: int = 0,
    spacing: int = 1,
    /,
    **values: Iterable[Any],
) -> None:
    """Tag every `spacing`th item now being produced, from the `skip`th, with each key's values.

    A value of None gives no tag.
    """
    first, add = block.nitems_written(port) + skip, block.gateway.add_item_tag
    for name, column in values.items():
        key, convert = _KEYS[name], _TO_PMT[name]
        for offset, value in zip(itertools.count(first, spacing), column, strict=False):
            if value is not None:
                add(port, offset, key, convert(value))


def forward(block: gr.basic_block, count: int) -> None:
    """Copy the tags of the first input alone, where several inputs carry the same ones."""
    for tag in block.get_tags_in_window(0, 0, count):
        block.add_item_tag(0, tag)


def find(block: gr.basic_block, count: int, name: str) -> list[tuple[int, Any]]:
    """The place and value of each such tag among the first input's items now at hand."""
    first = block.nitems_read(0)
    value = _FROM_PMT.get(_TO_PMT[name], pmt.to_double)
    found = block.get_tags_in_window(0, 0, count, _KEYS[name])
    return [(tag.offset - first, value(tag.value)) for tag in found]


def raw(block: gr.basic_block, count: int, name: str) -> list[Any]:
    """For each of the first input's items now at hand, that tag's value as a PMT, or None."""
    first, values = block.nitems_read(0), [None] * count
    for tag in block.get_tags_in_window(0, 0, count, _KEYS[name]):
        values[tag.offset - first] = tag.value
    return values


def places(block: gr.basic_block, count: int, name: str) -> list[int]:
    """As `find`, for tags whose value does not matter."""
    first = block.nitems_read(0)
    return [tag.offset - first for tag in block.get_tags_in_window(0, 0, count, _KEYS[name])]


def overflows(block: gr.basic_block, count: int) -> list[int]:
    """Where a USRP dropped samples. UHD stamps the first sample, and the first after each drop."""
    return [at for at in places(block, count, "rx_time") if at or block.nitems_read(0)]


def radio_times(
    block: gr.basic_block, count: int, name: str = "rx_time"
) -> list[tuple[int, float | None]]:
    """The place of each such tag, and its seconds if it has them in UHD's form."""
    first, found = block.nitems_read(0), block.get_tags_in_window(0, 0, count, _KEYS[name])
    return [
        (tag.offset - first, sum(pmt.to_python(tag.value)) if pmt.is_tuple(tag.value) else None)
        for tag in found
    ]


def burst_starts(block: gr.basic_block, count: int) -> list[tuple[int, int, int]]:
    """The place, user and frame of each sample that begins a burst."""
    users = dict(find(block, count, "user"))
    return [(at, int(users.get(at, 0)), int(frame)) for at, frame in find(block, count, "frame")]


class Changes(Generic[T]):
    """For tags that are written only where their value changes."""

    def __init__(self, initial: T) -> None:
        self._value = initial

    def __call__(self, values: Iterable[T]) -> list[T | None]:
        changes: list[T | None] = []
        for value in values:
            changes.append(None if value == self._value else value)
            self._value = value
        return changes


class Follower(Generic[T]):
    """Reads one key on a block's first input. An untagged item keeps the value before it."""

    def __init__(self, name: str, initial: T) -> None:
        self._name, self._value, self._kind = name, initial, type(initial)

    def read(self, block: gr.basic_block, count: int) -> list[T]:
        """The values for the items now being consumed."""
        found, values = dict(find(block, count, self._name)), []
        if not found:
            return [self._value] * count
        for at in range(count):
            self._value = self._kind(found.get(at, self._value))  # type: ignore[call-arg]
            values.append(self._value)
        return values


class Identity:
    """Reads `user` and `frame`. A stream that never had a `frame` tag is numbered as it comes."""

    def __init__(self) -> None:
        self._users, self._frames = Follower("user", 0), Follower("frame", -1)

    def read(self, block: gr.basic_block, count: int) -> tuple[list[int], list[int]]:
        counted = enumerate(self._frames.read(block, count), block.nitems_read(0))
        return self._users.read(block, count), [at if frame < 0 else frame for at, frame in counted]


class Senders:
    """Reads `user` and `stream`, which together name one body."""

    def __init__(self) -> None:
        self._users, self._streams = Follower("user", 0), Follower("stream", 0)

    def read(self, block: gr.basic_block, count: int) -> list[Sender]:
        return list(map(Sender, self._users.read(block, count), self._streams.read(block, count)))


class Unmeasured:
    """Reads which poses only stand in: the link lost their frame, or no sensor was behind them."""

    def __init__(self) -> None:
        self._flags = Follower("lost", False), Follower("blind", False)

    def read(self, block: gr.basic_block, count: int) -> list[bool]:
        return list(map(max, *(flag.read(block, count) for flag in self._flags)))
