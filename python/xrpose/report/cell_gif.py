"""A cell as a moving picture: the bodies in their places, and the frame's schedule."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from xrpose.body import crowd, render
from xrpose.clock import FRAME_RATE
from xrpose.formats.files import StrPath
from xrpose.mac.schedule import CELL_MODES, FIRST_BURST, FRAME
from xrpose.outputs.grants import MODE_COLOURS, Grant
from xrpose.report.links import Link
from xrpose.report.people import Person
from xrpose.report.pictures import save_gif
from xrpose.senders import Sender

_SECONDS, _STRIDE = 8, 6
_WIDTH, _MARGIN, _FLOOR_DEPTH, _FOOT = 800, 44, 270, 96
_CAPTION = 88, 13
_RECENT = FRAME_RATE // 2  # A caption's mode and SNR are over so many frames, so that it is steady.
_INK, _FLOOR, _LINES = (50, 50, 50), (234, 236, 240), (214, 217, 223)


def write_cell_gif(
    path: StrPath, cell: Mapping[str, Any], people: Sequence[Person], links: Mapping[Sender, Link]
) -> None:
    """Up to 8 s, from when the last person joined if that was in the run's first half."""
    scene, end = _Scene(cell), round(max(person.end for person in people) * FRAME_RATE)
    starts = [round(person.start * FRAME_RATE) for person in people]
    first = min(max(starts), end // 2)

    frames = []
    for frame in range(first, min(first + _SECONDS * FRAME_RATE, end), _STRIDE):
        present = [
            (x, frame - start, links[x.sender]) for x, start in zip(people, starts, strict=True)
        ]
        frames.append(scene.draw([(x, at, link) for x, at, link in present if 0 <= at < len(link)]))
    save_gif(path, frames, frames[:: len(frames) // 3 + 1], 255, _STRIDE)


class _Scene:
    """The floor is seen from the south, with its depth foreshortened."""

    def __init__(self, cell: Mapping[str, Any]) -> None:
        outline, count = np.array(cell["outline"]), len(cell["positions"])
        self._low, size = outline.min(axis=0), np.ptp(outline, axis=0)
        self._scale = np.array([_WIDTH - 2 * _MARGIN, _FLOOR_DEPTH]) / size
        metre = (_WIDTH - 2 * _MARGIN) / size.max() * crowd.enlargement(outline, count)
        self._body = round(metre * (render.WINDOW[3] - render.WINDOW[2]))
        self._near = self._body + _FLOOR_DEPTH
        self._font, self._bar = ImageFont.load_default(12), self._near + _FOOT - 38
        self._empty = Image.new("RGB", (_WIDTH, self._near + _FOOT), render.BACKGROUND)
        pen = ImageDraw.Draw(self._empty)
        pen.rectangle((_MARGIN, self._body, _WIDTH - _MARGIN, self._near), _FLOOR, _LINES)
        x, y = self._pixel(*cell["station"][:2])
        pen.line((x, y, x, y - 50), _INK, 3)
        pen.polygon([(x, y - 46), (x - 9, y - 62), (x + 9, y - 62)], _INK)
        pen.text((x, y - 65), "station", _INK, self._font, "mb")
        title = f"Simulated: {size[0]:.0f} m by {size[1]:.0f} m, with the bodies enlarged."
        pen.text((_MARGIN, self._bar + 21), title, _INK, self._font)
        pen.text(
            (_MARGIN, self._bar - 17),
            "One frame of 1/60 s: the beacon, then each person's burst",
            _INK,
            self._font,
        )
        pen.rectangle((_MARGIN, self._bar, _WIDTH - _MARGIN, self._bar + 15), _FLOOR)
        self._burst(pen, 0, FIRST_BURST, _INK)
        for mode, each in enumerate(CELL_MODES):
            x = _WIDTH - _MARGIN - 74 * (len(CELL_MODES) - mode)
            pen.ellipse((x, self._bar + 23, x + 14, self._bar + 33), MODE_COLOURS[mode])
            pen.text((x + 18, self._bar + 21), each.name, _INK, self._font)

    def draw(self, present: Sequence[tuple[Person, int, Link]]) -> Image.Image:
        """`present` has each person with the index of their frame."""
        picture, radius = self._empty.copy(), self._body // 5
        pen = ImageDraw.Draw(picture)
        recent = [link.rows(max(at - _RECENT, 0), at + 1) for _, at, link in present]
        places = np.array([self._pixel(rows["x"][-1], rows["y"][-1]) for rows in recent])
        captioned = crowd.captioned(places, _CAPTION)
        for index in np.argsort([-rows["y"][-1] for rows in recent]):  # From the back.
            (person, at, _), rows, (x, y) = present[index], recent[index], places[index].tolist()
            mode = int(np.bincount(rows["mode"].astype(int)).argmax())
            disc = x - radius, y - radius // 3, x + radius, y + radius // 3
            pen.ellipse(disc, MODE_COLOURS[mode])
            colour = render.LOST if person.lost[at] else person.sender.colour
            [pose] = crowd.facing(np.nan_to_num(person.received[at : at + 1]), rows["heading"][-1:])
            self._stand(picture, pose, colour, x, y)
            self._burst(pen, rows["start"][-1], rows["length"][-1], person.sender.colour)
            if captioned[index]:
                snr = rows["snr_db"][np.isfinite(rows["snr_db"])]
                text = Grant(mode, snr_db=float(snr.mean()) if len(snr) else np.nan).in_words()
                pen.text((x, disc[3] + 1), text, _INK, self._font, "ma")
        return picture

    def _stand(
        self, picture: Image.Image, pose: np.ndarray, colour: render.Colour, x: int, y: int
    ) -> None:
        pixels = render.render(pose, 2 * self._body, colour, yaw_deg=0)
        alpha = np.uint8(255) * (np.ptp(pixels, axis=2) > 0)  # Only the floor is grey.
        sprite = Image.fromarray(np.dstack([pixels, alpha])).reduce(2)
        _, _, bottom, top = render.WINDOW
        corner = x - sprite.width // 2, y - round(self._body * top / (top - bottom))
        picture.paste(sprite, corner, sprite)

    def _burst(
        self, pen: ImageDraw.ImageDraw, start: float, length: float, colour: render.Colour
    ) -> None:
        if length:
            left, right = _MARGIN + np.array([start, start + length]) / FRAME * (
                _WIDTH - 2 * _MARGIN
            )
            pen.rectangle((round(left), self._bar, round(right) - 2, self._bar + 15), colour)

    def _pixel(self, x: float, y: float) -> tuple[int, int]:
        across, away = ((x, y) - self._low) * self._scale
        return round(_MARGIN + across), round(self._near - away)
