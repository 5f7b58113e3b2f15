"""The report of one run: its figures as JSON, and a page on which both bodies move."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from xrpose.body import mannequin, render
from xrpose.body.skeleton import FRAME_RATE
from xrpose.body.track import Track
from xrpose.formats.files import write_text
from xrpose.report.page import element, script, table, write_page
from xrpose.series import Series

# The page plays this much of a run, at half the frame rate; its plots cover all of it.
SHOWN_SECONDS = 120
_STRIDE = 2

_FIGURES = {
    "frames": ("frames", "{}"),
    "frames_lost": ("frames lost", "{}"),
    "realtime_factor": ("speed", "{:.1f} x real time"),
    "mean_payload_bits": ("payload", "{:.0f} bits a frame"),
    "ber": ("bit error rate", "{:.2g}"),
    "imu_mse": ("IMU mean squared error", "{:.2g}"),
    "clipped_values": ("clipped accelerations", "{}"),
    "link_angle_error_deg": ("angle error from the link", "{:.2f}°"),
    "angle_error_deg": ("angle error against the truth", "{:.2f}°"),
}
_PLAYER = """<div><div class="bodies" id="bodies" title="Drag to turn">
<figure><figcaption>sent</figcaption><canvas id="sent"></canvas></figure>
<figure><figcaption>received</figcaption><canvas id="received"></canvas></figure></div>
<div class="controls"><button id="play">Pause</button>
<input id="seek" type="range" aria-label="Time"><span id="clock"></span></div></div>"""


def figure_rows(report: Mapping[str, Any]) -> list[tuple[str, str]]:
    """A report's figures as (label, value with its unit)."""
    return [
        (label, form.format(report[key]))
        for key, (label, form) in _FIGURES.items()
        if report.get(key) is not None
    ]


def write_report(
    folder: Path,
    report: Mapping[str, Any],
    sent: Track,
    received: Track,
    plots: Mapping[str, Series],
) -> None:
    """Write `report.json` and `report.html`. `plots` are keyed as the report's figures are."""
    write_text(folder / "report.json", json.dumps(report, indent=2) + "\n")
    settings, shown = report["settings"], min(len(received), SHOWN_SECONDS * FRAME_RATE)
    seconds_per_item = 1 / (FRAME_RATE * settings["users"])
    data = {
        "bodies": [
            {"name": name, "colour": colour, "millimetres": _capsules(track[:shown:_STRIDE])}
            for name, colour, track in (
                ("sent", render.SENT, sent),
                ("received", render.RECEIVED, received),
            )
        ],
        "plots": [
            {"values": series.means(), "step": series.frames_per_bin * seconds_per_item}
            for series in plots.values()
        ],
        "rate": FRAME_RATE / _STRIDE,
        "radii": mannequin.RADII.tolist(),
        "window": render.WINDOW,
        "light": render.LIGHT,
        "background": render.BACKGROUND,
        "yaw": render.YAW_DEG,
        "pitch": render.PITCH_DEG,
    }
    notes = ["The channel is simulated; no radio was used. Both bodies are drawn on the spot."]
    notes += [f"They play the first {SHOWN_SECONDS} s."] * (shown < len(received))
    notes += ["They are user 0's."] * (settings["users"] > 1)
    notes += ["The run was interrupted."] * report["interrupted"]
    parts = [
        element("p", " ".join(notes)),
        f'<div class="row">{_PLAYER}{table(figure_rows(report))}</div>',
        *(
            f'<figure class="plot">{element("figcaption", _FIGURES[key][0])}'
            f'<canvas id="plot{index}"></canvas></figure>'
            for index, key in enumerate(plots)
        ),
        element("h2", "Settings"),
        table(settings.items()),
        script("player.js", data),
    ]
    write_page(folder / "report.html", f"{Path(settings['input']).name} over the link", parts)


def _capsules(poses: np.ndarray) -> str:
    millimetres = np.rint(mannequin.on_floor(poses) * 1000).astype("<i2")
    return base64.b64encode(millimetres.tobytes()).decode()
