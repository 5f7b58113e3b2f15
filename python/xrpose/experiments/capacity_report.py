"""A cell's capacity curves as tables and as files."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from xrpose.experiments.capacity import MOST_LOSS, Curve, Point
from xrpose.formats.files import printable, write_text
from xrpose.formats.rows import aligned, write_csv
from xrpose.mac.schedule import JOINING_SECONDS, MOST_MEMBERS
from xrpose.report.curves import save

FILES = "capacity.csv", "capacity.json", "capacity.png"
_COLUMNS = {
    "antennas": ("antennas", "{}"),
    "mode": ("mode", "{}"),
    "users": ("people", "{}"),
    "frame_loss": ("mean loss", "{:.2%}"),
    "worst_loss": ("worst", "{:.2%}"),
    "never_joined": ("never joined", "{}"),
    "joined_late": (f"joined after {JOINING_SECONDS} s", "{}"),
    "suit_silent": ("suit silent, not counted", "{:.2%}"),
    "last_joined_s": ("last joined", "{:.2f} s"),
    "worst_link_angle_error_deg": ("worst link error", "{:.2f}°"),
    "airtime": ("airtime each", "{:.2%}"),
    "airtime_over_oracle": ("of the oracle's", "{:.2f} x"),
    "station_realtime_factor": ("station's speed", "{:.1f} x"),
}
_ONLY_IF_ANY = "joined_late", "suit_silent"
_LINE_STYLES = "-", "--", ":", "-."


def capacity_tables(curves: Sequence[Curve]) -> str:
    """Every point, and then each curve's capacity."""
    rows = _rows(curves)
    shown = [x for x in _COLUMNS if x not in _ONLY_IF_ANY or any(row[x] for row in rows)]
    points = [[_COLUMNS[x][0] for x in shown]]
    for row in rows:
        points.append(["-" if row[x] is None else _COLUMNS[x][1].format(row[x]) for x in shown])
    capacities = [["antennas", "mode", f"most people at under {MOST_LOSS:.0%} mean loss"]]
    capacities += [[str(curve.antennas), curve.mode, _capacity(curve)] for curve in curves]
    return f"{aligned(points)}\n\n{aligned(capacities)}"


def write_capacity(
    folder: Path, curves: Sequence[Curve], settings: Mapping[str, object], title: str
) -> None:
    """Write FILES."""
    rows, (table, summary, plot) = _rows(curves), (folder / name for name in FILES)
    write_csv(table, [list(rows[0]), *(list(row.values()) for row in rows)])
    capacity = [
        {"antennas": x.antennas, "mode": x.mode, "users": x.capacity, "too_many": x.too_many}
        for x in curves
    ]
    contents = {"simulated": True, "capacity": capacity, "points": rows, "settings": settings}
    write_text(summary, json.dumps(contents, indent=2) + "\n")
    figure = Figure(figsize=(10.5, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    _draw_losses(left, curves)
    _draw_capacities(right, curves)
    figure.suptitle(printable(title), fontsize=9)
    save(figure, plot)


def _capacity(curve: Curve) -> str:
    if curve.capacity == MOST_MEMBERS:
        return f"{MOST_MEMBERS}, which is all that a station admits"
    if curve.too_many is None:
        return f"{curve.capacity} or more; no more were tried"
    if not curve.capacity:
        return f"none of the sizes tried, from {curve.too_many} up"
    return f"{curve.capacity}; {curve.too_many} are too many"


def _rows(curves: Sequence[Curve]) -> list[dict[str, Any]]:
    return [_row(curve, point) for curve in curves for point in _by_size(curve)]


def _row(curve: Curve, point: Point) -> dict[str, Any]:
    def over_known(summary: Callable[[np.ndarray], Any], name: str) -> float | None:
        values = point.values(name)
        return None if np.isnan(values).all() else float(summary(values[~np.isnan(values)]))

    losses = point.losses
    return {
        "antennas": curve.antennas,
        "mode": curve.mode,
        "users": point.people,
        "seeds": len(losses),
        "frame_loss": float(losses.mean()),
        "best_seed_loss": float(losses.mean(axis=1).min()),
        "worst_seed_loss": float(losses.mean(axis=1).max()),
        "worst_loss": float(losses.max()),
        "never_joined": int(np.isnan(point.values("joined_s")).sum()),
        "joined_late": int((point.values("joined_s") > JOINING_SECONDS).sum()),
        "suit_silent": over_known(np.mean, "suit_silent"),
        "last_joined_s": over_known(np.max, "joined_s"),
        "link_angle_error_deg": over_known(np.mean, "link_angle_error_deg"),
        "worst_link_angle_error_deg": over_known(np.max, "link_angle_error_deg"),
        **{
            name: over_known(np.mean, name)
            for name in ("airtime", "airtime_over_oracle", "full_share", "station_realtime_factor")
        },
    }


def _by_size(curve: Curve) -> list[Point]:
    return sorted(curve.points, key=lambda point: point.people)


def _draw_losses(axes: Axes, curves: Sequence[Curve]) -> None:
    arrays, modes = sorted({x.antennas for x in curves}), _modes(curves)
    for curve in curves:
        sizes = [point.people for point in _by_size(curve)]
        by_seed = np.array([point.losses.mean(axis=1) for point in _by_size(curve)])
        colour = f"C{arrays.index(curve.antennas)}"
        style = _LINE_STYLES[modes.index(curve.mode) % len(_LINE_STYLES)]
        label = f"{curve.antennas} antenna{'s' * (curve.antennas > 1)}, {curve.mode}"
        axes.plot(sizes, by_seed.mean(axis=1), marker="o", color=colour, ls=style, label=label)
        axes.fill_between(sizes, by_seed.min(axis=1), by_seed.max(axis=1), color=colour, alpha=0.15)
    axes.axhline(MOST_LOSS, color="#555", linewidth=0.8)
    axes.set_yscale("symlog", linthresh=MOST_LOSS / 10, linscale=0.3)  # It has room for no loss.
    axes.set(xlabel="people", ylabel="mean frame loss; bands span the seeds", xlim=0, ylim=(0, 1))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, fontsize=8)


def _draw_capacities(axes: Axes, curves: Sequence[Curve]) -> None:
    for mode in _modes(curves):
        own = sorted((curve.antennas, curve.capacity) for curve in curves if curve.mode == mode)
        axes.plot(*zip(*own, strict=True), marker="o", label=mode)
    axes.set(xlabel="antennas", xticks=sorted({curve.antennas for curve in curves}))
    axes.set_ylim(0, 1.08 * max(curve.capacity for curve in curves) + 1)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_ylabel(f"most people tried with under {MOST_LOSS:.0%} mean loss")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, fontsize=8)


def _modes(curves: Sequence[Curve]) -> list[str]:
    return list(dict.fromkeys(curve.mode for curve in curves))
