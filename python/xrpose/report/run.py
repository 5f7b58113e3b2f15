"""The report of one run: its figures as JSON, and a page on which both bodies move."""

import base64
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from xrpose.body import render
from xrpose.body.skeleton import FRAME_RATE
from xrpose.body.skin import Skin
from xrpose.body.track import Track
from xrpose.formats.files import write_text
from xrpose.report.page import element, script, table, write_page
from xrpose.series import Series

# The page plays this much of a run, at half the frame rate; its plots cover all of it.
SHOWN_SECONDS = 120
_STRIDE = 2
_UNIT = 8000  # Of the 16-bit numbers that hold the joints' transforms.

_FIGURES = {
    "frames": ("frames", "{}"),
    "frames_lost": ("frames lost", "{}"),
    "realtime_factor": ("speed", "{:.1f} x real time"),
    "mean_payload_bits": ("payload", "{:.0f} bits a frame"),
    "snr_db": ("SNR", "{:.1f} dB"),
    "ber": ("uncoded bit error rate", "{:.2g}"),
    "imu_mse": ("IMU mean squared error", "{:.2g}"),
    "clipped_values": ("clipped accelerations", "{}"),
    "link_angle_error_deg": ("angle error from the link", "{:.2f}°"),
    "angle_error_deg": ("angle error against the truth", "{:.2f}°"),
    "gesture_accuracy": ("frames with the right gesture", "{:.1%}"),
    "confidence": ("confidence in the gesture", "{:.2f}"),
}
_PLOTS = {"losses": "share of frames lost", "snr_db": "SNR per antenna and subcarrier, dB"}
_CONTROLS = """<div class="controls"><button id="play">Pause</button>
<input id="seek" type="range" aria-label="Time"><span id="clock"></span></div>"""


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
    bodies: Mapping[str, Track],
    plots: Mapping[str, Series],
    notes: Sequence[str],
    skin: Skin,
    title: str,
) -> None:
    """Write `report.json` and `report.html`.

    Args:
        bodies: the "received" track, and the "sent" one where it is known; or neither.
        plots: measurements that span the run, keyed as the report's figures are.
        title: what follows the input's name in the heading.
    """
    write_text(folder / "report.json", json.dumps(report, indent=2) + "\n")
    settings, figures = report["settings"], table(figure_rows(report))
    length = len(bodies.get("received", ()))
    notes = [*notes, *["The run was interrupted."] * report["interrupted"]]
    if length > SHOWN_SECONDS * FRAME_RATE:
        notes.append(f"The first {SHOWN_SECONDS} s play.")
    parts = [
        element("p", " ".join(notes)),
        *(_player(bodies, plots, figures, skin) if length else [figures]),
    ]
    if "counts" in report:
        parts += [element("h2", "Stage by stage"), table(report["counts"].items())]
    parts += [element("h2", "Settings"), table(settings.items())]
    write_page(folder / "report.html", f"{Path(settings['input']).name} {title}", parts)


def _player(
    bodies: Mapping[str, Track], plots: Mapping[str, Series], beside: str, skin: Skin
) -> list[str]:
    received, colours = bodies["received"], {"sent": render.SENT, "received": render.RECEIVED}
    shown = slice(0, min(len(received), SHOWN_SECONDS * FRAME_RATE), _STRIDE)
    plots = {key: series for key, series in plots.items() if series.mean is not None}
    data = {
        "bodies": [
            {"name": name, "colour": colours[name], **_motion(track[shown], skin)}
            for name, track in bodies.items()
        ],
        "plots": [
            {"values": each.means(), "step": each.frames_per_bin / each.count * received.seconds}
            for each in plots.values()
        ],
        "rate": FRAME_RATE / _STRIDE,
        "skin": _mesh(skin),
        "unit": _UNIT,
        "window": render.WINDOW,
        "light": render.LIGHT,
        "background": render.BACKGROUND,
        "yaw": render.YAW_DEG,
        "pitch": render.PITCH_DEG,
    }

    def canvas(name: str, caption: str, kind: str) -> str:
        inside = f'{element("figcaption", caption)}<canvas id="{name}"></canvas>'
        return f'<figure class="{kind}">{inside}</figure>'

    stage = "".join(canvas(name, name, "body") for name in bodies)
    captions = [_PLOTS.get(key) or _FIGURES[key][0] for key in plots]
    return [
        f'<div class="row"><div><div class="bodies" id="bodies" title="Drag to turn">{stage}</div>',
        f"{_CONTROLS}</div>{beside}</div>",
        *(canvas(f"plot{index}", caption, "plot") for index, caption in enumerate(captions)),
        script(["bodies.js", "player.js"], data),
    ]


def _motion(poses: np.ndarray, skin: Skin) -> dict[str, str]:
    parts = np.array_split(poses, len(poses) // 256 + 1)
    transforms = np.vstack([np.rint(skin.transforms(part) * _UNIT).astype("<i2") for part in parts])
    return {"transforms": _packed(transforms, "<i2"), "path": _packed(poses[:, [72, 74]], "<f4")}


def _mesh(skin: Skin) -> dict[str, str]:
    """For bodies.js, which leaves out SMPL's pose blend shapes: they would add 17 MB."""
    a, b, c = skin.vertices[skin.faces.T]
    normals = np.zeros_like(skin.vertices)
    np.add.at(normals, skin.faces, np.cross(b - a, c - a)[:, None])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-20
    influences = min(np.count_nonzero(skin.weights, axis=1).max(), 4)
    joints = np.argsort(-skin.weights, axis=1)[:, :influences]
    weights = np.take_along_axis(skin.weights, joints, 1)
    return {
        "vertices": _packed(skin.vertices, "<f4"),
        "normals": _packed(normals, "<f4"),
        "faces": _packed(skin.faces, "<u2"),
        "joints": _packed(joints, "u1"),
        "weights": _packed(weights / weights.sum(axis=1, keepdims=True), "<f4"),
    }


def _packed(values: np.ndarray, kind: str) -> str:
    return base64.b64encode(values.astype(kind).tobytes()).decode()
