"""The part of a run's page that moves: the bodies, their time bar and the plots."""

import base64
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from xrpose.body import render
from xrpose.body.skeleton import PARENTS
from xrpose.body.skin import Skin
from xrpose.clock import FRAME_RATE
from xrpose.report.page import element, script
from xrpose.report.people import REFERENCES, Person
from xrpose.report.wording import PLOTS
from xrpose.series import Series

# Bodies play for this long, at half the frame rate. With many people each gets a share.
SHOWN_SECONDS, _SECONDS_OF_ALL = 120, 960
_STRIDE = 2
_MAX_BODIES = 64
_STEPS_PER_RADIAN = 4000
_LANE_BINS = 2000


def plot_data(series: Series, start: float = 0) -> dict[str, Any]:
    """A series as a line of a plot. Its first frame is `start` seconds into the run."""
    values = [value and float(f"{value:.4g}") for value in series.means()]
    return {"values": values, "step": series.frames_per_bin / FRAME_RATE, "start": start}


def css_colour(colour: Sequence[int]) -> str:
    return "#" + bytes(colour).hex()


class Player:
    """Builds the HTML of the bodies and plots.

    Args:
        about: the run's `plots` and `captions`.
        changes: changes of setting, which are marked on the plots.
    """

    def __init__(
        self,
        people: Sequence[Person],
        about: Mapping[str, Any],
        changes: Sequence[Mapping[str, Any]],
        skin: Skin,
    ) -> None:
        self._people, self._shown = people, people[:_MAX_BODIES]
        self._about, self._changes, self._skin = about, changes, skin
        self._seconds = max(person.end for person in people)
        self._limit = min(SHOWN_SECONDS, _SECONDS_OF_ALL // len(self._shown))

    def stage(self) -> str:
        """The bodies, and the time bar with each person's losses."""
        cards = "".join(self._card(index, person) for index, person in enumerate(self._shown))
        legend = "Red on the time bar marks lost frames. Drag a body to turn it."
        if any(person.received.seconds > self._limit for person in self._shown):
            legend += f" Each body plays for its first {self._limit} s."
        if len(self._people) > _MAX_BODIES:
            legend += f" The first {_MAX_BODIES} people are shown."
        size = "one" if len(self._shown) == 1 else "few" if len(self._shown) <= 6 else "many"
        return (
            f'<div class="stage {size}"><div class="bodies" id="bodies">{cards}</div>'
            '<div class="controls"><button id="play">Pause</button><div class="bar">'
            '<input id="seek" type="range" aria-label="Time"><canvas id="lanes"></canvas></div>'
            f'<span id="clock"></span></div>{element("p", legend, "legend")}</div>'
        )

    def plots(self, strips: Sequence[str]) -> list[str]:
        """The plots under `strips`, and the script that draws them and the stage."""
        plots = {
            name: [
                plot_data(person.errors[name], person.start)
                | {"colour": css_colour(person.sender.colour)}
                for person in self._people
                if name in person.errors
            ]
            for name in REFERENCES
        }
        for name, line in self._about["plots"].items():
            known = any(value is not None for value in line["values"])
            plots[name] = [{**line, "colour": "#555"}] if known else []
        plots = {name: lines for name, lines in plots.items() if lines}
        figures = [
            f'<figure class="plot">{element("figcaption", PLOTS[name])}'
            f'<canvas id="plot{index}"></canvas></figure>'
            for index, name in enumerate(plots)
        ]
        height = 540 if len(self._shown) == 1 else 320 if len(self._shown) <= 6 else 150
        data = {
            "people": [self._motion(person) for person in self._shown],
            "plots": list(plots.values()),
            "changes": [change["time_s"] for change in self._changes],
            "seconds": self._seconds,
            "rate": FRAME_RATE / _STRIDE,
            "shadow": [_packed(factors, "<f4") for factors in render.floor_shadow(height)],
            "skin": _mesh(self._skin),
            "unit": _STEPS_PER_RADIAN,
            "sent": render.SENT,
            "lost": render.LOST,
            "window": render.WINDOW,
            "light": render.LIGHT,
            "ambient": render.AMBIENT,
            "background": render.BACKGROUND,
            "yaw": render.YAW_DEG,
            "pitch": render.PITCH_DEG,
        }
        figures = [*strips, *figures]
        legend = "Red shading marks lost frames."
        if self._changes:
            legend += " A dashed line marks a change of setting."
        heading = [element("h2", "Over time"), element("p", legend, "legend")] if figures else []
        return [*heading, *figures, script(["bodies.js", "player.js"], data)]

    def _card(self, index: int, person: Person) -> str:
        figures = ""
        for role in ("sent", "received") if person.sent else ("received",):
            caption = self._about["captions"][role]
            if role == "received" and len(self._people) > 1:
                caption = person.sender.name
            canvas = f'<canvas id="{role}{index or ""}"></canvas>'
            figures += f"<figure>{element('figcaption', caption)}{canvas}</figure>"
        return f'<div class="person">{figures}</div>'

    def _motion(self, person: Person) -> dict[str, Any]:
        shown = slice(0, self._limit * FRAME_RATE, _STRIDE)
        per_bin = math.ceil(len(person.lost) / _LANE_BINS)
        starts = np.arange(0, len(person.lost), per_bin)
        shares = np.add.reduceat(person.lost, starts, dtype=int) / per_bin
        return {
            "start": person.start,
            "end": person.end,
            "colour": person.sender.colour,
            "received": _poses(person.received[shown]),
            "sent": person.sent and _poses(person.sent[shown]),
            "lost": _packed(person.lost[shown], "u1"),
            "lane": {"losses": _packed(np.ceil(shares * 255), "u1"), "step": per_bin / FRAME_RATE},
        }


def _poses(poses: np.ndarray) -> dict[str, str]:
    angles = np.rint(np.nan_to_num(poses[:, :72]).clip(-8, 8) * _STEPS_PER_RADIAN)
    return {"angles": _packed(angles, "<i2"), "path": _packed(poses[:, [72, 74]], "<f4")}


def _mesh(skin: Skin) -> dict[str, object]:
    """For bodies.js, which leaves out SMPL's pose blend shapes: they would add 17 MB."""
    a, b, c = skin.vertices[skin.faces.T]
    normals = np.zeros_like(skin.vertices)
    np.add.at(normals, skin.faces, np.cross(b - a, c - a)[:, None])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-20
    influences = min(np.count_nonzero(skin.weights, axis=1).max(), 4)
    joints = np.argsort(-skin.weights, axis=1)[:, :influences]
    weights = np.take_along_axis(skin.weights, joints, 1)
    return {
        "vertices": _packed(skin.vertices, "<f4"),
        "normals": _packed(normals, "<f4"),
        "faces": _packed(skin.faces, "<u2"),
        "joints": _packed(joints, "u1"),
        "weights": _packed(weights / weights.sum(axis=1, keepdims=True), "<f4"),
        "pivots": skin.joints.tolist(),
        "parents": PARENTS,
    }


def _packed(values: np.ndarray, kind: str) -> str:
    return base64.b64encode(values.astype(kind).tobytes()).decode()
