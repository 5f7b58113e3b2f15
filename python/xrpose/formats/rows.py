"""Rows of results, as text in columns and as CSV."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from xrpose.formats.files import replacing

_FORMULA = re.compile(r"(?!-\d+$)[=+\-@\t\r]")


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Rows as text in columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with (
        replacing(path) as partial,
        partial.open("w", -1, "utf-8", "backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows(
            [f"'{x}" if isinstance(x, str) and _FORMULA.match(x) else x for x in row]
            for row in rows
        )
