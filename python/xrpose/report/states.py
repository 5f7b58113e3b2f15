"""Which gesture and grasp was read when: as a table, and as strips on the page."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from xrpose.body.track import Track
from xrpose.clock import FRAME_RATE
from xrpose.formats.rows import write_csv
from xrpose.outputs.capture import Capture
from xrpose.report.page import Markup, element, swatch
from xrpose.senders import Sender
from xrpose.sensing.avatar import UNMEASURED, State

STATES = "states"
_STRIPS = {"body": "body from", "gesture": "gesture", "left": "left hand", "right": "right hand"}
_MOST_STEPS, _LETTERS_A_STRIP = 4000, 130


def read_states(capture: Capture) -> Track | None:
    return capture.track(Sender(), STATES, len(State._fields)) if capture.senders() else None


def write_states(states: Track, path: Path) -> None:
    rows = ([round(at / FRAME_RATE, 4), *row.values()] for at, row in enumerate(_words(states)))
    write_csv(path, itertools.chain([["time", *State().in_words()]], rows))


def state_strips(states: Track) -> list[str]:
    """A strip for each thing that was ever read, on the plots' time axis."""
    stride = len(states) // _MOST_STEPS + 1
    steps, strips = list(_words(states, stride)), []
    colours = {"not measured": "#ddd"}
    for key, caption in _STRIPS.items():
        if {step[key] for step in steps} <= {UNMEASURED, "gesture"}:
            continue
        spans, start = "", 0.0
        for word, run in itertools.groupby(step[key] for step in steps):
            seconds = len(list(run)) * stride / FRAME_RATE
            text = "not measured" if word == UNMEASURED else word
            colour = colours.setdefault(text, f"hsl({137 * len(colours) % 360} 65% 78%)")
            fits = seconds / states.seconds > len(text) / _LETTERS_A_STRIP
            title = f"{text}, {start:.1f} to {start + seconds:.1f} s"
            style = f"flex: {seconds:.4f} 0 0; background: {colour}"
            spans += f'<span style="{style}" title="{title}">{text if fits else ""}</span>'
            start += seconds
        strips.append(f'<div class="strip">{element("b", caption)}<div>{spans}</div></div>')
    legend = " ".join(f"{swatch(colour)}{text}" for text, colour in colours.items())
    return [*strips, element("p", Markup(legend), "legend")]


def _words(states: Track, stride: int = 1) -> Iterator[dict[str, str]]:
    rows = (row for chunk in states.chunks() for row in chunk.tolist())
    return (State(*row).in_words() for row in itertools.islice(rows, 0, None, stride))
