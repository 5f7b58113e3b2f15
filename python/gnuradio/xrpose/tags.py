"""The stream tags that travel with each item."""

from collections.abc import Iterable

import numpy as np
import pmt
from gnuradio import gr

_TO_PMT = {
    "user": pmt.from_long,  # Whose item it is, from 0.
    "frame": pmt.from_long,  # Its number in that user's stream, from 0.
    "lost": pmt.from_bool,  # Whether the link failed to deliver it.
    "noise_var": pmt.from_double,  # Noise power per antenna and element.
    "snr": pmt.from_double,  # The mean signal power over that, in dB.
}
_KEYS = {name: pmt.intern(name) for name in _TO_PMT}


def write(block: gr.sync_block, port: int = 0, **values: Iterable[float]) -> None:
    """Tag the items now being produced: one value each, for every key."""
    first, add = block.nitems_written(port), block.gateway.add_item_tag
    for name, column in values.items():
        key, convert = _KEYS[name], _TO_PMT[name]
        for offset, value in enumerate(column, first):
            add(port, offset, key, convert(value))


def forward(block: gr.sync_block, count: int) -> None:
    """Copy the tags of the first input alone, where several inputs carry the same ones."""
    for tag in block.get_tags_in_window(0, 0, count):
        block.add_item_tag(0, tag)


class Follower:
    """Reads one key on a block's first input. An untagged item keeps the value before it."""

    def __init__(self, name: str, initial: float) -> None:
        self._key, self._value = _KEYS[name], initial
        self._from_pmt = pmt.to_double if name != "lost" else pmt.to_bool

    def read(self, block: gr.sync_block, count: int) -> np.ndarray:
        """The values [count] for the items now being consumed."""
        values, first = np.full(count, self._value), block.nitems_read(0)
        for tag in block.get_tags_in_window(0, 0, count, self._key):
            values[tag.offset - first :] = self._from_pmt(tag.value)
        self._value = values[-1]
        return values
