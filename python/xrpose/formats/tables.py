"""Tables of numbers as loggers and spreadsheets save them, and JSON files of names."""

import contextlib
import csv
import itertools
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from xrpose.errors import InputError
from xrpose.formats.files import StrPath

MAX_TEXT_BYTES = 1 << 30
_MAX_TITLE_LINES = 200
_SEPARATORS = "\t;,|"
_GROUPED = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_NUMBER = re.compile(r"\s*[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*")


def plain(name: object) -> str:
    """A name without case, spaces or punctuation, so that `Acc_X` is `acc x`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", str(name)).lower())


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
    """The rows under a header.

    Args:
        is_header: accepts the header by its `plain` names. Without it, the rows start where lines
            come to look like those further down, and a file may have no header at all.
        wanted: what the header must have, for the message.

    Attributes:
        title: the text above the header.
        names: the columns' plain names; empty ones without a header.
    """

    def __init__(
        self, path: StrPath, is_header: Callable[[list[str]], bool] | None = None, wanted: str = ""
    ) -> None:
        self.path, lines, blank = path, read_text(path).splitlines(), ' \t"' + _SEPARATORS
        self._rows = {at: row for at, row in enumerate(lines, 1) if row.strip(blank)}
        top = dict(itertools.islice(self._rows.items(), _MAX_TITLE_LINES))
        number = self._named_header(top, is_header, wanted) if is_header else self._any_header(top)
        self.title = "\n".join(lines[: max(number - 1, 0)])
        for at in range(number + 1):
            self._rows.pop(at, None)
        if not self._rows:
            raise InputError(f"{path}: has no rows under its header")

    def has(self, names: Sequence[str]) -> bool:
        return set(names) <= set(self.names)

    def line(self, row: int) -> int:
        """A row's line number in the file."""
        return list(self._rows)[row]

    def texts(self, name: str) -> list[str]:
        return [cell.strip() for _, cell in self._each_cell([self._column(name)])]

    def numbers(self, names: Sequence[str | int]) -> np.ndarray:
        """Those columns, by name or index, as float64 [rows, columns]. An empty cell is NaN."""
        rows, columns = self._rows.values(), [self._column(name) for name in names]
        separator = self._separator.strip(" ") or None

        def load(lines: Iterable[str]) -> np.ndarray:
            return np.loadtxt(lines, delimiter=separator, usecols=columns, ndmin=2, comments=None)

        with contextlib.suppress(ValueError):
            return load(rows)
        self._require_clear_commas(columns)
        if separator != ",":
            with contextlib.suppress(ValueError):
                return load(row.replace(",", ".") for row in rows)
        # Quotes or empty cells: the slow way, which also finds the line of a fault.
        values = itertools.starmap(self._number, self._each_cell(columns))
        return np.fromiter(values, float, len(rows) * len(columns)).reshape(len(rows), -1)

    def _named_header(
        self, top: dict[int, str], is_header: Callable[[list[str]], bool], wanted: str
    ) -> int:
        for number, line in top.items():
            self._separator = max(_SEPARATORS, key=line.count)
            self._separator = self._separator if self._separator in line else " "
            self.names = [plain(cell) for cell in self._cells(line[:100_000])]
            if is_header(self.names):
                return number
        raise InputError(f"{self.path}: has no header line with {wanted}")

    def _any_header(self, top: dict[int, str]) -> int:
        lines = [line[:100_000] for line in top.values()]
        typical = lines[len(lines) * 3 // 4] if lines else ""
        # A comma may be a decimal's, so it separates only where nothing else does.
        self._separator = next((mark for mark in "\t;|," if mark in typical), " ")
        rows, numbers = list(map(self._cells, lines)), list(top)
        header, first = _header_and_first_row(rows)
        if first is None:
            raise InputError(f"{self.path}: has no rows of numbers")
        if header is None:
            self.names = [""] * len(rows[first])
            return numbers[first] - 1
        self.names = [plain(cell) for cell in rows[header]]
        if any(cell.strip() for cell in rows[first][len(self.names) :]):
            raise InputError(
                f"{self.path}: line {numbers[header]} names {len(self.names)} columns, "
                f"but the rows have {len(rows[first])}"
            )
        return numbers[header]

    def _column(self, name: str | int) -> int:
        if isinstance(name, int):
            return name
        if self.names.count(name) > 1:
            raise InputError(f"{self.path}: has two columns named {name}")
        return self.names.index(name)

    def _cells(self, line: str) -> list[str]:
        if '"' not in line:
            return line.split(self._separator.strip(" ") or None)
        return next(csv.reader([line.strip()], delimiter=self._separator, skipinitialspace=True))

    def _each_cell(self, columns: list[int]) -> Iterator[tuple[int, str]]:
        """Those columns' cells with their line, one by one: a list would outweigh the file."""
        last = max(columns)
        for number, line in self._rows.items():
            if len(cells := self._cells(line)) <= last:
                raise InputError(f"{self.path}: line {number} is cut off")
            for column in columns:
                yield number, cells[column]

    def _require_clear_commas(self, columns: list[int]) -> None:
        """1,234 is a decimal only if other cells have commas that cannot group thousands."""
        commas = ((at, cell.strip()) for at, cell in self._each_cell(columns) if "," in cell)
        first = next(commas, None)
        if first and all(_GROUPED.fullmatch(cell) for _, cell in itertools.chain([first], commas)):
            raise InputError(
                "{}: line {}: the comma in {} may mark decimals or thousands; save numbers with "
                "a decimal point and no grouping".format(self.path, *first)
            )

    def _number(self, line: int, cell: str) -> float:
        try:
            return float(cell.replace(",", ".").strip() or "nan")
        except ValueError:
            raise InputError(f"{self.path}: line {line}: {cell[:40]!r} is not a number") from None


def _header_and_first_row(rows: list[list[str]]) -> tuple[int | None, int | None]:
    """Where they are among a file's first lines, if anywhere. The later lines are surely rows."""
    numbers = [sum(bool(_NUMBER.fullmatch(cell)) for cell in row) for row in rows]
    typical = len(rows) * 3 // 4
    for first, row in enumerate(rows):
        alike = len(row) >= len(rows[typical]) and 2 * numbers[first] > numbers[typical] > 0
        if alike and not _counts_columns(row):
            break
    else:
        return None, None
    filled = [len(set(filter(None, line))) for line in rows[:first]]
    as_wide = [at for at in range(first) if abs(len(rows[at]) - len(row)) < 2 or at == first - 1]
    # The fullest line wins, and of equals the last: a title has fewer cells than a header.
    full = [at for at in reversed(as_wide) if 4 * sum(map(bool, rows[at])) > len(row)]
    return max(full, key=filled.__getitem__, default=None), first


def _counts_columns(cells: list[str]) -> bool:
    """Whether they are a header such as 0, 1, 2, label."""
    numbers = [cell.strip() for cell in cells if _NUMBER.fullmatch(cell)]
    return len(numbers) > 1 and any(
        numbers == [str(start + at) for at in range(len(numbers))] for start in (0, 1)
    )
