"""The page that reports one run: a verdict, the bodies, the figures and the settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from xrpose.body.skin import Skin
from xrpose.imu.gaps import describe_shares
from xrpose.report import reception, scopes, wording
from xrpose.report.page import Markup, element, swatch, table, write_page
from xrpose.report.people import REFERENCES, Person
from xrpose.report.player import Player, css_colour
from xrpose.report.wording import in_words


def write_report_page(
    path: Path,
    report: Mapping[str, Any],
    about: Mapping[str, Any],
    people: Sequence[Person],
    skin: Skin,
    strips: Sequence[str],
) -> None:
    """`about` is what the run said of itself, and `report` what `report.json` holds."""
    parts: list[str] = [element("p", report["verdict"], f"verdict {wording.grade(report)}")]
    if report["notes"]:
        parts.append(element("ul", Markup("".join(element("li", x) for x in report["notes"]))))
    figures = table(in_words(report))
    signal = _signal(report["signal"], about["constellation"]) if "signal" in report else []
    if people:
        player = Player(people, about, report["changes"], skin)
        parts.append(
            f'<div class="row">{player.stage()}{figures if len(people) == 1 else ""}</div>'
        )
        parts += _people(report, people)
        parts += [element("h2", "Everyone together"), figures] if len(people) > 1 else []
        parts += [*player.plots(strips), *signal]
    else:
        parts += [*signal, element("h2", "Figures"), figures] if signal else [figures]
    if "counts" in report:
        parts += [
            element("h2", "Stage by stage"),
            table(in_words(report["counts"], wording.COUNTS)),
        ]
    parts += [element("h2", "Settings"), table(in_words(report["settings"], wording.SETTINGS))]
    if report["changes"]:
        rows = [
            (f"{change['time_s']:.1f} s", *in_words(change, wording.SETTINGS)[0])
            for change in report["changes"]
        ]
        parts += [element("h2", "Changed during the run"), table(rows, ("at", "setting", "to"))]
    write_page(path, about["title"], parts)


def _signal(signal: Mapping[str, Any], points: Sequence[Sequence[float]]) -> list[str]:
    pictures = scopes.spectrum_svg(signal["spectrum"]) + scopes.constellation_svg(points)
    rows = table(reception.table_rows(signal))
    return [element("h2", "The signal"), f'<div class="row">{pictures}</div>', rows]


def _people(report: Mapping[str, Any], people: Sequence[Person]) -> list[str]:
    errors = [name for name in REFERENCES if name in report]
    rows, sensors = [], []
    for person, row in zip(people, report["people"], strict=True):
        rows.append(
            [
                Markup(swatch(css_colour(person.sender.colour)) + element("span", row["name"])),
                f"{row['start_s']:.1f} to {row['end_s']:.1f} s",
                f"{row['frames']:,}",
                f"{row['frames_lost']:,} ({wording.share(row['frames_lost'], row['frames'])})",
                *(f"{row[name]:.2f}°" if name in row else "not known" for name in errors),
            ]
        )
        if "sensors_missing" in row:
            text = describe_shares(row["sensors_missing"])
            sensors.append(element("p", f"{row['name'].capitalize()}: {text}."))
    header = ["person", "time", "frames", "lost", *(wording.FIGURES[name][0] for name in errors)]
    parts: list[str] = [element("h2", "Each person"), table(rows, header)] if len(rows) > 1 else []
    return parts + ([element("h2", "Sensors"), *sensors] if sensors else [])
