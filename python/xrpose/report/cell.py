"""What the report of a simulated cell adds to a run's, and its page.

A run of a cell describes itself with `cell`: how many `frames` it has simulated, the `outline` of
its floor, its `station`, the station's `events`, and the `positions` of all its people.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from xrpose.body.skin import Skin
from xrpose.clock import FRAME_RATE
from xrpose.mac.schedule import JOINING_SECONDS
from xrpose.outputs.grants import MODE_COLOURS, MODE_NAMES
from xrpose.report import wording
from xrpose.report.cell_plots import floor_plan, modes_over_time
from xrpose.report.links import Link
from xrpose.report.page import Markup, element, swatch, table, write_page
from xrpose.report.people import Person
from xrpose.report.player import Player, css_colour
from xrpose.senders import Sender

_MOST_NAMED = 8


def cell_report(
    report: Mapping[str, Any], cell: Mapping[str, Any], links: Mapping[Sender, Link]
) -> dict[str, Any]:
    """`report`, with a row in `users` for everyone. One who never joined has lost every frame."""
    rows = {row["user"]: row for row in report["people"]}
    # A killed run has written frames since it last described itself.
    frames = max([cell["frames"], *(round(row["end_s"] * FRAME_RATE) for row in rows.values())])
    users = list[dict[str, Any]]()
    for sender in map(Sender, range(len(cell["positions"]))):
        user: dict[str, Any] = {"name": sender.name, "user": sender.user, "joined_s": None}
        user |= {"frames": frames, "frames_lost": frames, "frames_suit_silent": 0}
        user |= {"link_angle_error_deg": None, "airtime": 0.0, "snr_db": None, "modes": {}}
        if row := rows.get(sender.user):
            user |= {**row, "joined_s": row["start_s"], **links[sender].figures()}
        users.append(user)
    joined = [user for user in users if user["joined_s"] is not None]
    whole = {
        **report,
        **{key: sum(user[key] for user in users) for key in ("frames", "frames_lost")},
        "simulated": True,
        "never_joined": [user["user"] for user in users if user not in joined],
        "joined_late": [user["user"] for user in joined if user["joined_s"] > JOINING_SECONDS],
        "last_joined_s": max((user["joined_s"] for user in joined), default=None),
        "airtime": sum(user["airtime"] for user in joined) / len(joined) if joined else None,
        "events": cell["events"],
        "users": users,
    }
    return whole | {"verdict": _verdict(whole)}


def write_cell_page(
    path: Path,
    report: Mapping[str, Any],
    about: Mapping[str, Any],
    people: Sequence[Person],
    links: Mapping[Sender, Link],
    skin: Skin,
) -> None:
    grade = wording.grade({**report, "people": report["users"]})
    grade = "partly" if grade == "good" and report["joined_late"] else grade
    legend = " ".join(f"{_swatch(mode)}{name}" for mode, name in MODE_NAMES.items())
    figures = table(wording.in_words(report))
    parts: list[str] = [
        element("p", report["verdict"], f"verdict {grade}"),
        element("ul", Markup("".join(element("li", note) for note in report["notes"]))),
        element("h2", "Where they walked, and in which mode"),
        f'<div class="row">{floor_plan(about["cell"], links)}{figures}</div>',
        element("p", Markup(legend), "legend"),
        element("h2", "Each person"),
        f'<div class="wide dense">{_table(report["users"])}</div>',
    ]
    if people:
        player = Player(people, about, [], skin)
        parts += [
            element("h2", "Mode over time"),
            modes_over_time(people, links),
            element("p", Markup(f"{legend}. A tick under a lane marks lost frames."), "legend"),
            element("h2", "The bodies"),
            player.stage(),
            *player.plots([]),
        ]
    settings = table(wording.in_words(report["settings"], wording.SETTINGS))
    write_page(path, about["title"], [*parts, element("h2", "Settings"), settings])


def _verdict(report: Mapping[str, Any]) -> str:
    count, absent = len(report["users"]), report["never_joined"]
    if len(absent) == count:
        return "Nobody joined the simulated cell, so all of the motion is missing."
    who = "One person" if count == 1 else f"{count - len(absent)} of {count}"
    if count > 1 and not absent:
        who = "Both people" if count == 2 else f"All {count} people"
    sentences = [f"{who} joined the simulated cell within {report['last_joined_s']:.2f} s."]
    if absent:
        sentences.append(f"Never joined, and so lost every frame: {_names(absent)}.")
    if late := report["joined_late"]:
        sentences.append(
            f"Took over {JOINING_SECONDS} s to join, which is not counted as loss here: "
            f"{_names(late)}."
        )
    if full := report["full_share"]:
        share = f"{full:.1%}" if full >= 0.001 else "under 0.1%"
        sentences.append(f"The cell was full for {share} of the time, and people took turns.")
    sentences.append(wording.verdict({**report, "people": report["users"]}))
    if silent := sum(user["frames_suit_silent"] for user in report["users"]):
        sentences.append(f"In {wording.frames_in_words(silent)} the suit itself was silent.")
    return " ".join(sentences)


def _names(users: Sequence[int]) -> str:
    names = ", ".join(Sender(user).name for user in users[:_MOST_NAMED])
    return names + (" and others" if len(users) > _MOST_NAMED else "")


def _table(users: Sequence[Mapping[str, Any]]) -> str:
    used = [x for x, name in MODE_NAMES.items() if any(user["modes"].get(name) for user in users)]
    header = ["person", "joined", "frames", "lost", "link error", "airtime", "mean SNR"]
    rows = [
        [
            Markup(swatch(css_colour(Sender(user["user"]).colour)) + element("span", user["name"])),
            "never" if user["joined_s"] is None else f"{user['joined_s']:.2f} s",
            f"{user['frames']:,}",
            f"{user['frames_lost']:,} ({wording.share(user['frames_lost'], user['frames'])})",
            _known("{:.2f}°", user["link_angle_error_deg"]),
            f"{user['airtime']:.2%}",
            _known("{:.1f} dB", user["snr_db"]),
            *(_known("{:.1%}", user["modes"].get(MODE_NAMES[mode]) or None) for mode in used),
        ]
        for user in users
    ]
    return table(rows, [*header, *(MODE_NAMES[mode] for mode in used)])


def _known(form: str, value: float | None) -> str:
    return "-" if value is None else wording.formatted(form, value)


def _swatch(mode: int) -> str:
    return swatch(css_colour(MODE_COLOURS[mode]))
