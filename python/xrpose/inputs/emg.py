"""sEMG recordings: a table with a row for each sample, as people and Mindrove armbands save it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.formats.tables import Table
from xrpose.sensing.emg.labels import unified

MAX_CHANNELS = 256
# The first of these that some columns match names the channels. Mindrove saves both of the first.
_CHANNELS = (r"channel\d+", r"filteredchannel\d+", r".*emg.*", r"(ch|chan|electrode)\d+.*")
_OTHERS = (
    r"|unnamed\d*|t|.*time.*|sec(onds)?|ms|index|sample.*|frame|.*counter|(re)?labels?|class|gesture"
    r"|subject|trial|repetition|.*trigger|marker|battery|(acc|gyr|mag|quat).*"
)


@dataclass(frozen=True)
class Recording:
    """`samples` [n, channels], the channels' `columns`, and each sample's label if it has any."""

    samples: np.ndarray
    columns: list[str]
    labels: np.ndarray | None = None


def read_emg(path: StrPath, channels: str = "", prefer: Sequence[str] = ()) -> Recording:
    """Read the channels, and the column `label` if there is one. An empty label is "".

    Args:
        channels: "FIRST-LAST", counted from 1, for one band of several in the file.
        prefer: the columns to take, in this order, if the file has them all.
    """
    table = Table(path)
    columns = _channel_columns(table)
    if len(columns) > MAX_CHANNELS:
        raise InputError(f"{path}: has more than the limit of {MAX_CHANNELS} channels")
    samples = table.numbers(columns) if columns else np.zeros((1, 0))
    # A column that only rises is a clock or a counter, whatever its name.
    signals = np.flatnonzero(~((samples[1:] >= samples[:-1]).all(0) & (samples[-1] > samples[0])))
    names = [table.names[columns[at]] for at in signals]
    if channels:
        order = _span(channels, len(names), path)
    elif len(set(prefer)) == len(prefer) > 0 and set(prefer) <= set(names) and all(prefer):
        order = [names.index(name) for name in prefer]
    else:
        order = list(range(len(names)))
    if not order:
        raise InputError(f"{path}: has no column of sEMG")
    samples = samples[:, signals[order]]
    samples[:, np.isnan(samples).all(axis=0)] = 0  # A dead channel, saved as empty cells.
    if len(bad := np.flatnonzero(~(abs(samples) < 1e15).all(axis=1))):
        raise InputError(
            f"{path}: line {table.line(bad[0])} lacks a sample, or has an infinite one"
        )
    labels = unified(table.texts("label")) if table.has(["label"]) else None
    return Recording(samples, [names[at] for at in order], labels)


def _channel_columns(table: Table) -> list[int]:
    if not any(table.names):
        return list(range(len(table.names)))
    free = {at: name for at, name in enumerate(table.names) if not re.fullmatch(_OTHERS, name)}
    matches = ([at for at, name in free.items() if re.fullmatch(kind, name)] for kind in _CHANNELS)
    return next(filter(None, matches), list(free))


def _span(text: str, count: int, path: StrPath) -> list[int]:
    match = re.fullmatch(r"(\d{1,4})-(\d{1,4})", text)
    if not (match and 1 <= int(match[1]) <= int(match[2]) <= count):
        raise InputError(f"{path}: channels must be FIRST-LAST within 1-{count}, not {text}")
    return list(range(int(match[1]) - 1, int(match[2])))
