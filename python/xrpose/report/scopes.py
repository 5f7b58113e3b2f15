"""A spectrum and a constellation as inline SVG, for the report and the live page alike."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_BLUE, _ORANGE, _GREY = "#2b6cc4", "#d9730d", "#7a7a7a"
_HEIGHT, _LEFT, _TOP, _BOTTOM = 240, 36, 24, 204
_SPECTRUM_WIDTH = 400
_REACH = 1.8  # Of the constellation's axes. The symbols have unit power.


def spectrum_svg(spectrum: Mapping[str, Any]) -> str:
    """From a survey's `spectrum`. Empty if nothing was measured."""
    during, between, loud = (spectrum[f"{key}_dbfs"] for key in ("during", "between", "loud"))
    curves = [
        ("between bursts" if during else "mean", between, _GREY),
        ("during bursts", during, _BLUE),
        ("loud stretches", loud, _ORANGE),
    ]
    if not (curves := [curve for curve in curves if curve[1]]):
        return ""
    levels = np.array([curve[1] for curve in curves])
    top = 10 * math.ceil(levels.max() / 10 + 0.1)
    depth = min(max(10 * math.ceil((top - np.quantile(levels, 0.02)) / 10), 30), 90)
    right, bins = _SPECTRUM_WIDTH - 6, levels.shape[1]
    xs, parts = np.linspace(_LEFT, right, bins + 1), []
    for down in range(0, depth + 1, 10 if depth <= 60 else 20):
        y = _TOP + (_BOTTOM - _TOP) * down / depth
        parts += [_rule(_LEFT, y, right, y), _text(_LEFT - 4, y + 4, top - down, "end")]
    megahertz = (np.arange(bins + 1) - bins / 2) * spectrum["bin_hz"] / 1e6
    step = 2.0 ** math.floor(math.log2(megahertz[-1] / 2))
    for tick in np.arange(-(megahertz[-1] // step), megahertz[-1] / step) * step:
        x = float(np.interp(tick, megahertz, xs))
        parts += [_rule(x, _TOP, x, _BOTTOM), _text(x, _BOTTOM + 15, f"{tick:g}")]
    for index, ((name, _, colour), row) in enumerate(zip(curves, levels, strict=True)):
        ys = _TOP + (_BOTTOM - _TOP) * ((top - row) / depth).clip(0, 1)
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=False))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}"/>')
        parts.append(_text(right - 110 * index, _TOP - 9, name, "end", colour))
    parts.append(_text(0, _TOP - 9, f"dBFS in {spectrum['bin_hz'] / 1e3:g} kHz", "start"))
    parts.append(_text((_LEFT + right) / 2, _HEIGHT - 4, "MHz from the carrier"))
    return _svg("spectrum", _SPECTRUM_WIDTH, parts)


def constellation_points(symbols: np.ndarray, most: int = 2000) -> list[list[float]]:
    """Complex symbols as [I, Q] pairs for JSON, evenly thinned."""
    symbols = symbols[:: max(math.ceil(len(symbols) / most), 1)]
    return list(np.c_[symbols.real, symbols.imag].round(2).tolist())


def constellation_svg(points: Sequence[Sequence[float]]) -> str:
    """Empty without `points`."""
    if not points:
        return ""
    size = _BOTTOM - _TOP
    scale, x, y = size / 2 / _REACH, _LEFT + size / 2, _TOP + size / 2
    parts = [f'<path d="M{_LEFT} {_TOP}h{size}v{size}h-{size}z" fill="none" stroke="#ddd"/>']
    for tick in (-1, 0, 1):
        across, down = x + tick * scale, y - tick * scale
        parts += [_rule(across, _TOP, across, _BOTTOM), _text(across, _BOTTOM + 15, tick)]
        parts += [_rule(_LEFT, down, _LEFT + size, down), _text(_LEFT - 4, down + 4, tick, "end")]
    dots = "".join(
        f"M{x + i * scale:.1f} {y - q * scale:.1f}h0"
        for i, q in points
        if max(i, -i, q, -q) < _REACH
    )
    style = f'stroke="{_BLUE}" stroke-width="1.6" stroke-linecap="round"'
    parts += [f'<path d="{dots}" {style}/>', _text(x, _TOP - 9, "equalised symbols")]
    parts += [_text(x, _HEIGHT - 4, "I"), _text(10, y + 4, "Q")]
    return _svg("constellation", _LEFT + size + 6, parts)


def _svg(name: str, width: int, parts: Sequence[str]) -> str:
    return (
        f'<svg role="img" aria-label="{name}" viewBox="0 0 {width} {_HEIGHT}" font-size="12" '
        f'style="width: {width * 1.3:.0f}px; max-width: {width / _SPECTRUM_WIDTH:.0%}">'
        f"{''.join(parts)}</svg>"
    )


def _rule(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="#ddd"/>'


def _text(x: float, y: float, text: object, anchor: str = "middle", colour: str = "#555") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{text}</text>'
