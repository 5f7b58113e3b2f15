"""Tables of numbers as loggers and spreadsheets save them, and JSON files of names."""

import csv
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from xrpose.errors import InputError
from xrpose.formats.files import StrPath

MAX_TEXT_BYTES = 1 << 30
_MAX_TITLE_LINES = 200
_SEPARATORS = "\t;,|"


def plain(name: object) -> str:
    """A name without case, spaces or punctuation, so that `Acc_X` is `acc x`."""
    return re.sub(r"[\W_]", "", str(name).lower())


def read_text(path: StrPath) -> str:
    if Path(path).stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_TEXT_BYTES >> 30} GiB")
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path}: is not UTF-8 text; if it is UTF-16, save it again as UTF-8")
    return text


def read_json(path: StrPath) -> dict:
    try:
        contents = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: cut off, or not JSON ({error})") from None
    if not isinstance(contents, dict):
        raise InputError(f"{path}: must hold one JSON object")
    return contents


class Table:
    """The rows under the first line that `is_header` accepts, given that line's `plain` names.

    Attributes:
        title: the text above the header.
        names: the columns' plain names.
    """

    def __init__(self, path: StrPath, is_header: Callable[[list[str]], bool], wanted: str) -> None:
        self.path, lines = path, read_text(path).splitlines()
        for number, line in enumerate(lines[:_MAX_TITLE_LINES], 1):  # noqa: B007
            self._separator = max(_SEPARATORS, key=line.count)
            self._separator = self._separator if self._separator in line else " "
            self.names = [plain(cell) for cell in self._cells(line[:100_000])]
            if is_header(self.names):
                break
        else:
            raise InputError(f"{path}: has no header line with {wanted}")
        self.title, blank = "\n".join(lines[: number - 1]), ' \t"' + _SEPARATORS
        self._rows = {
            at: row for at, row in enumerate(lines[number:], number + 1) if row.strip(blank)
        }
        if not self._rows:
            raise InputError(f"{path}: has no rows under its header")

    def has(self, names: Sequence[str]) -> bool:
        return set(names) <= set(self.names)

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """Those columns as float64 [rows, columns]. An empty cell is NaN."""
        rows, columns = list(self._rows.values()), [self._column(name) for name in names]
        separator = self._separator.strip(" ") or None
        try:
            return np.loadtxt(rows, delimiter=separator, usecols=columns, ndmin=2, comments=None)
        except ValueError:  # Quotes, empty cells or decimal commas: the slow way.
            cells = dict(self._row(at, row, columns) for at, row in self._rows.items())
            self._require_clear_commas(cells)
            return np.array([[self._number(at, cell) for cell in row] for at, row in cells.items()])

    def _column(self, name: str) -> int:
        if self.names.count(name) > 1:
            raise InputError(f"{self.path}: has two columns named {name}")
        return self.names.index(name)

    def _cells(self, line: str) -> list[str]:
        if '"' not in line:
            return line.split(self._separator.strip(" ") or None)
        return next(csv.reader([line.strip()], delimiter=self._separator, skipinitialspace=True))

    def _row(self, number: int, line: str, columns: list[int]) -> tuple[int, list[str]]:
        cells = self._cells(line)
        if len(cells) <= max(columns):
            raise InputError(f"{self.path}: line {number} is cut off")
        return number, [cells[column] for column in columns]

    def _require_clear_commas(self, cells: dict[int, list[str]]) -> None:
        """1,234 is a decimal only if other cells have commas that cannot group thousands."""
        commas = [(at, cell.strip()) for at, row in cells.items() for cell in row if "," in cell]
        if commas and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for _, cell in commas):
            raise InputError(
                "{}: line {}: the comma in {} may mark decimals or thousands; save numbers with "
                "a decimal point and no grouping".format(self.path, *commas[0])
            )

    def _number(self, line: int, cell: str) -> float:
        try:
            return float(cell.replace(",", ".").strip() or "nan")
        except ValueError:
            raise InputError(f"{self.path}: line {line}: {cell[:40]!r} is not a number") from None
