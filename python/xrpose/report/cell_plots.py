"""A cell's routes and modes as SVG, of a size that does not grow with the run's length."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from xrpose.clock import FRAME_RATE
from xrpose.outputs.grants import MODE_COLOURS
from xrpose.report.links import Link
from xrpose.report.people import Person
from xrpose.report.player import css_colour
from xrpose.senders import Sender

_MOST_STEPS = 300
_ROUTE_STRIDE = 10  # Frames; a shorter stretch of a route would not show.
_PLAN_SIDE, _MARGIN = 540, 28
_LANES_WIDTH, _NAMES_WIDTH = 950, 60


def floor_plan(cell: Mapping[str, Any], links: Mapping[Sender, Link]) -> str:
    """The floor from above. Each route ends in a dot; a cross is someone who never joined."""
    low, size = np.min(cell["outline"], axis=0), np.ptp(cell["outline"], axis=0)
    scale = _PLAN_SIDE / size.max()
    width, height = size * scale

    def point(x: float, y: float) -> str:
        return f"{(x - low[0]) * scale:.1f},{height - (y - low[1]) * scale:.1f}"

    def mark(x: float, y: float, shape: str, text: object) -> str:
        label = f'<text x="6" y="-5">{text}</text>'
        return f'<g transform="translate({point(x, y)})">{shape}{label}</g>'

    parts = [
        f'<rect width="{width:.0f}" height="{height:.0f}" fill="white" stroke="#888"/>',
        f'<text y="{height + 16:.0f}">{size[0]:.0f} m by {size[1]:.0f} m, from above. '
        "Each route ends in a dot.</text>",
    ]
    for link in links.values():
        steps = link.steps(max(math.ceil(len(link) / _MOST_STEPS), _ROUTE_STRIDE))
        steps = np.concatenate([steps, link.rows(len(link) - 1, len(link))])
        for colour, first, end in _runs(steps["mode"]):
            line = " ".join(point(row["x"], row["y"]) for row in steps[first : end + 1])
            parts.append(
                f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="3"/>'
            )
    for user, (x, y, _) in enumerate(cell["positions"]):
        dot = f'<circle r="4" fill="{css_colour(Sender(user).colour)}" stroke="#222"/>'
        cross = '<path d="M-4-4l8 8m0-8l-8 8" stroke="#b42318" stroke-width="2"/>'
        joined = Sender(user) in links
        parts.append(
            mark(x, y, dot if joined else cross, user if joined else f"{user}, never joined")
        )
    x, y, _ = cell["station"]
    parts.append(mark(x, y, '<path d="M0-8l7 13h-14z" fill="#222"/>', "station"))
    return _svg(-_MARGIN, width + 2 * _MARGIN, height + 2 * _MARGIN, parts, "The walked routes")


def modes_over_time(people: Sequence[Person], links: Mapping[Sender, Link]) -> str:
    """A lane for each person, in the colour of the mode that was most used at each time."""
    seconds, pitch = max(person.end for person in people), 22 if len(people) <= 16 else 13
    stride, scale = math.ceil(seconds * FRAME_RATE / _MOST_STEPS), _LANES_WIDTH / seconds
    step, parts = stride / FRAME_RATE * scale, []
    for lane, person in enumerate(people):
        left, top = _NAMES_WIDTH + person.start * scale, lane * pitch
        parts.append(f'<text y="{top + pitch / 2 + 2}">{person.sender.name}</text>')
        for colour, first, end in _runs(links[person.sender].steps(stride)["mode"]):
            box = f"M{left + first * step:.1f} {top}H{left + end * step:.1f}v{pitch - 5}"
            parts.append(f'<path d="{box}H{left + first * step:.1f}z" fill="{colour}"/>')
        lost = np.unique(np.flatnonzero(person.lost) // stride)
        ticks = "".join(f"M{left + at * step:.1f} {top + pitch - 3.5}h{step:.1f}" for at in lost)
        parts.append(f'<path d="{ticks}" stroke="black" stroke-width="3"/>')
    bottom = len(people) * pitch + 14
    for time in MaxNLocator(steps=[1, 2, 5, 10]).tick_values(0, seconds):
        place = f'x="{_NAMES_WIDTH + time * scale:.0f}" y="{bottom}"'
        parts.append(f'<text {place} text-anchor="middle">{time:g} s</text>' * int(time <= seconds))
    return _svg(-4, _NAMES_WIDTH + _LANES_WIDTH + 26, bottom + 10, parts, "Mode over time")


def _runs(modes: np.ndarray) -> Iterator[tuple[str, int, int]]:
    """The colour, start and end of each stretch in one mode."""
    first = 0
    for mode, run in itertools.groupby(modes.astype(int).tolist()):
        end = first + len(list(run))
        yield css_colour(MODE_COLOURS[mode]), first, end
        first = end


def _svg(corner: float, width: float, height: float, parts: Sequence[str], label: str) -> str:
    return (
        f'<svg role="img" aria-label="{label}" viewBox="{corner} {corner} {width:.0f} {height:.0f}"'
        f' width="{width:.0f}" style="max-width: 100%" font-size="12">{"".join(parts)}</svg>'
    )
