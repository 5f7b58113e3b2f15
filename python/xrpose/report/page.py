"""The frame of every HTML report: one file that needs nothing else. All text is escaped here."""

import base64
import json
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from xrpose.formats.files import StrPath, write_text

_HERE = Path(__file__).parent


class Markup(str):
    """HTML whose text has been escaped already."""


def element(tag: str, text: object, kind: str = "") -> Markup:
    """`kind` is a class of page.css."""
    attribute = f' class="{kind}"' if kind else ""
    inside = text if isinstance(text, Markup) else escape(str(text))
    return Markup(f"<{tag}{attribute}>{inside}</{tag}>")


def swatch(colour: str) -> Markup:
    """A dot of a CSS colour."""
    return Markup(f'<i class="swatch" style="background: {colour}"></i>')


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> str:
    lines = ["".join(element("th", cell) for cell in header)] if header else []
    lines += ["".join(element("td", cell) for cell in row) for row in rows]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def picture(png: Path, caption: str) -> str:
    contents = base64.b64encode(png.read_bytes()).decode()
    return f'<img alt="{escape(caption)}" src="data:image/png;base64,{contents}">'


def script(names: Sequence[str], data: object) -> str:
    """The script files `names`, with `data` as their constant of that name."""
    literal = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    code = "\n".join((_HERE / name).read_text("utf-8") for name in names)
    return f"<script>const data = {literal};\n{code}</script>"


def write_page(path: StrPath, title: str, parts: Iterable[str]) -> None:
    head = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{element('title', title)}<style>{(_HERE / 'page.css').read_text('utf-8')}</style>"
    )
    write_text(path, "\n".join([head, element("h1", title), *parts, "</html>"]))
