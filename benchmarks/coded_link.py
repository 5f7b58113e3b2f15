"""The curves of docs/coded-link.md: `coded_link.py DATA OUT`. Sweeps that OUT holds are kept."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from xrpose.report.curves import Line, draw, save

BANKS = {"munich-etoile-test": "Ray-traced city", "indoor-measured": "Measured indoors"}
SNR_DB = {
    ("munich-etoile-test", 1): range(-1, 21, 3),
    ("munich-etoile-test", 2): range(-4, 18, 3),
    ("munich-etoile-test", 4): range(-7, 15, 3),
    ("munich-etoile-test", 16): range(-13, 9, 3),
    ("indoor-measured", 1): range(-1, 21, 3),
    ("indoor-measured", 2): (-4, -2, 0, 2, 4, 5, 6, 8, 9, 10),
    ("indoor-measured", 4): (-6, -4, -2, 0, 1, 2, 4, 5, 6),
}
NOTE = (
    "The coded link, simulated\nwith 2P and 4-QAM.\nScaling: paths, which keeps fading.\n"
    "Bands are 95% intervals.\nHollow marks rest on fewer\nthan 50 lost frames."
)


def sweep(data: Path, out: Path, bank: str, antennas: int) -> list[Line]:
    folder = out / f"{bank}-{antennas}"
    if not (folder / "ber.csv").exists():
        options = ["--channels", data / f"channels/{bank}.npz", "--antennas", antennas]
        options += ["--max-frames", 20_000, "--out", folder, "--snr", *SNR_DB[bank, antennas]]
        subprocess.run(["xrpose", "ber", "--profile", "robust", *map(str, options)], check=True)
    with (folder / "ber.csv").open() as file:
        rows = list(csv.DictReader(file))
    lines, columns = [], ("snr_db", "frame_loss", "low", "high", "rough")
    for name in dict.fromkeys(row["receiver"] for row in rows):
        own = np.array(
            [[row[x] for x in columns] for row in rows if row["receiver"] == name], float
        )
        lines.append(Line(name, "2P", own[:, 0], own[:, 1], own[:, 2:4].T, own[:, 4] > 0))
    return lines


def main(data: Path, out: Path) -> None:
    figure = Figure(figsize=(11.5, 6.2), layout="constrained")
    *panels, spare = figure.subplots(2, 4).ravel()
    for axes, (bank, antennas) in zip(panels, SNR_DB, strict=True):
        label = "frame loss" if antennas == 1 else ""
        draw(axes, sweep(data, out, bank, antennas), "SNR per antenna, dB", label)
        axes.set_ylim(5e-4, 1.2)
        axes.set_title(f"{BANKS[bank]}, {antennas} antenna{'s' if antennas > 1 else ''}", size=10)
    spare.axis("off")
    spare.legend(*panels[0].get_legend_handles_labels(), loc="upper left", frameon=False)
    spare.text(0.04, 0.1, NOTE, size=9)
    save(figure, out / "coded-link.png")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
