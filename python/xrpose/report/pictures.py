"""Bodies as pictures: side by side, and moving."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from xrpose.body.render import RECEIVED, SENT, Colour, render
from xrpose.body.skeleton import FRAME_RATE
from xrpose.body.track import Track
from xrpose.formats.files import StrPath, replacing

GIF_SECONDS = 20
_GIF_STRIDE = 3
_GIF_HEIGHT = 300


def portrait(pose: np.ndarray, height: int, colour: Colour) -> Image.Image:
    """`render`, with smooth edges."""
    return Image.fromarray(render(pose, 2 * height, colour)).reduce(2)


def write_gif(path: StrPath, bodies: Mapping[str, Track]) -> None:
    """The first GIF_SECONDS of each body, under its label. The last is the received one."""
    shown = slice(0, min(*map(len, bodies.values()), GIF_SECONDS * FRAME_RATE), _GIF_STRIDE)
    font, frames = ImageFont.load_default(14), []
    colours = (SENT, RECEIVED)[-len(bodies) :]
    for poses in zip(*(track[shown] for track in bodies.values()), strict=True):
        halves = list(map(portrait, poses, [_GIF_HEIGHT] * len(poses), colours))
        for half, label in zip(halves, bodies, strict=True):
            ImageDraw.Draw(half).text((half.width / 2, 2), label, "#333", font, "ma")
        frames.append(Image.fromarray(np.hstack([np.asarray(half) for half in halves])))
    # One palette for all frames keeps the background still and the file small.
    palette = frames[0].quantize(64, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    with replacing(path) as partial:
        duration = 1000 * _GIF_STRIDE // FRAME_RATE
        first.save(partial, save_all=True, append_images=rest, duration=duration, loop=0)
