"""The curves and tables of docs/coded-link.md: `coded_link.py DATA OUT`.

Curves that OUT holds are kept. Each has as many points as it takes to pass a frame loss of 1%
and a burst loss of 10%.
"""

import csv
import math
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from xrpose import MODES, ChannelBank, Receiver, find_mode
from xrpose.experiments.coded import LossCurve, default_snrs, measure_loss
from xrpose.experiments.coded_batch import Link
from xrpose.experiments.coded_report import write_loss
from xrpose.experiments.intervals import crossing
from xrpose.experiments.jobs import Jobs
from xrpose.formats.rows import aligned
from xrpose.inputs.motion import load_motion
from xrpose.report.curves import save

BANKS = {"munich-etoile-test": "Ray-traced city", "indoor-measured": "Measured indoors"}
PANELS = [("munich-etoile-test", n) for n in (1, 2, 4, 16)]
PANELS += [("indoor-measured", n) for n in (1, 2, 4)]
COLOURS = "#e07b1f", "#c0392b", "#8e44ad", "#2b6cc4", "#17a2b8"
STYLES = {
    **{(mode, "fast"): (colour, "-") for mode, colour in zip(MODES, COLOURS, strict=True)},
    ("convolutional", "fast"): ("#222222", "-"),
    ("qpsk-14", "perfect"): (COLOURS[0], ":"),
    ("qpsk-14", "ls"): (COLOURS[0], "--"),
}
MOST_FRAMES = 15_000
NOTE = """Simulated, with a new channel
for every burst. Bands are 95%
intervals. Hollow marks rest on
fewer than 50 lost frames."""


def measure(link: Link, bank: ChannelBank, frames: np.ndarray) -> LossCurve:
    points, snr = [], default_snrs([link.mode], bank.antennas)[0]
    with Jobs() as jobs:
        while True:
            points += measure_loss([link], bank, [snr], frames, jobs, MOST_FRAMES)[0].points
            losses = [point.frame_lost.mean() for point in points]
            if losses[-1] <= 0.01 and points[-1].burst_lost.mean() <= 0.1:
                return LossCurve(link, points)
            step = 3.0
            if len(points) > 1 and losses[-1] < losses[-2]:  # Aim just below 1%.
                slope = math.log(losses[-2] / losses[-1]) / (snr - points[-2].snr_db)
                step = min(
                    math.log(losses[-1] / 0.009) / slope * (0.6 if losses[-1] > 0.05 else 1), 3
                )
            snr += math.ceil(2 * step) / 2


def columns(data: Path, out: Path, bank: str, antennas: int, mode: str, receiver: str) -> dict:
    stem = out / f"{bank}-{antennas}-{mode}-{receiver}"
    if not stem.with_suffix(".csv").exists():
        link = Link(find_mode(mode), Receiver(receiver, find_mode(mode).grid))
        channels = ChannelBank.load(data / f"channels/{bank}.npz", antennas)
        curve = measure(link, channels, load_motion(data / "mocap/samples/13_29.bvh").imus())
        write_loss(stem, [curve], {"antennas": antennas, "normalize": "paths"}, stem.name)
    with stem.with_suffix(".csv").open() as file:
        rows = list(csv.DictReader(file))
    names = "snr_db", "frame_loss", "burst_loss", "low", "high", "frames_lost"
    return {name: np.array([row[name] for row in rows], float) for name in names}


def snr_at(curve: dict, column: str, target: float) -> str:
    snr = crossing(curve["snr_db"], curve[column].clip(1e-5), target)
    rough = column == "frame_loss" and curve["frames_lost"][-1] < 50
    return "-" if snr is None else f"{snr:.1f}{'*' if rough else ''}"


def main(data: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    figure, curves = Figure(figsize=(12.5, 6.6), layout="constrained"), {}
    *panels, spare = figure.subplots(2, 4).ravel()
    for axes, (bank, antennas) in zip(panels, PANELS, strict=True):
        for link, (colour, dashes) in STYLES.items():
            curve = curves[bank, antennas, link] = columns(data, out, bank, antennas, *link)
            x, y, rough = curve["snr_db"], curve["frame_loss"], curve["frames_lost"] < 50
            axes.semilogy(x, y, f"o{dashes}", color=colour, markersize=3, label=", ".join(link))
            axes.plot(x[rough], y[rough], "o", color=colour, markerfacecolor="white")
            if dashes == "-":
                axes.fill_between(x, curve["low"], curve["high"], color=colour, alpha=0.1, lw=0)
        axes.set(
            xlabel="SNR per antenna, dB", ylim=(3e-3, 1), ylabel="frame loss" * (antennas == 1)
        )
        axes.set_title(f"{BANKS[bank]}, {antennas} antenna{'s' if antennas > 1 else ''}", size=10)
        axes.grid(alpha=0.3)
    spare.axis("off")
    spare.legend(
        *panels[0].get_legend_handles_labels(), loc="upper left", frameon=False, fontsize=9
    )
    spare.text(0.04, 0, NOTE, size=9)
    save(figure, out / "coded-link.png")
    for column, target in (("frame_loss", 0.01), ("burst_loss", 0.1)):
        rows = [[f"{column} {target:.0%}", *(f"{bank[:6]} {n}" for bank, n in PANELS)]]
        for link in STYLES:
            rows.append(
                [", ".join(link), *(snr_at(curves[(*x, link)], column, target) for x in PANELS)]
            )
        print(aligned(rows), end="\n\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
