"""Bodies as pictures: side by side, and moving."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from xrpose.body.render import LOST, RECEIVED, SENT, Colour, render
from xrpose.clock import FRAME_RATE
from xrpose.formats.files import StrPath, replacing
from xrpose.report.people import Person

GIF_SECONDS = 20
_GIF_STRIDE = 3
_GIF_HEIGHT = 300


def portrait(pose: np.ndarray, height: int, colour: Colour) -> Image.Image:
    """`render`, with smooth edges."""
    return Image.fromarray(render(pose, 2 * height, colour)).reduce(2)


def write_gif(path: StrPath, person: Person) -> None:
    """The first GIF_SECONDS of the received body, beside the sent one where that is known."""
    count = min(len(person.sent or person.received), GIF_SECONDS * FRAME_RATE)
    font, frames = ImageFont.load_default(14), []
    for at in range(0, count, _GIF_STRIDE):
        bodies = [(person.sent, "sent", SENT)] if person.sent else []
        look = ("lost", LOST) if person.lost[at] else ("received", RECEIVED)
        halves = []
        for track, label, colour in [*bodies, (person.received, *look)]:
            half = portrait(np.nan_to_num(track[at : at + 1][0]), _GIF_HEIGHT, colour)
            ImageDraw.Draw(half).text((half.width / 2, 2), label, "#333", font, "ma")
            halves.append(np.asarray(half))
        frames.append(Image.fromarray(np.hstack(halves)))
    extremes = (
        frames[person.lost[:count:_GIF_STRIDE].argmin()],
        frames[person.lost[:count:_GIF_STRIDE].argmax()],
    )
    save_gif(path, frames, extremes, 64, _GIF_STRIDE)


def save_gif(
    path: StrPath,
    frames: Sequence[Image.Image],
    typical: Sequence[Image.Image],
    colours: int,
    stride: int,
) -> None:
    """One picture for each `stride` frames, in so many `colours` of the `typical` pictures."""
    # One palette for all frames keeps the background still and the file small.
    palette = Image.fromarray(np.vstack([np.asarray(each) for each in typical])).quantize(
        colours, Image.Quantize.MAXCOVERAGE
    )
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    with replacing(path) as partial:
        duration = 1000 * stride // FRAME_RATE
        first.save(partial, save_all=True, append_images=rest, duration=duration, loop=0)
