"""Bit error rate curves as a table and as files."""

from collections.abc import Sequence
from pathlib import Path

from xrpose.experiments.ber import Curve
from xrpose.report.curves import Line, scientific, write_lines
from xrpose.report.wording import scaling

BER_TARGETS = (1e-3, 1e-4)
_AXES = {"ebno": ("ebno_db", "Eb/N0, dB"), "snr": ("snr_db", "SNR, dB")}


def ber_table(curves: Sequence[Curve]) -> list[list[str]]:
    """A header, then each curve's BER at each point, and where it meets the targets."""
    targets = [f"dB at {scientific(target, 0)}" for target in BER_TARGETS]
    rows = [[_AXES[curves[0].axis][1], *(f"{x:g}" for x in curves[0].points), *targets]]
    for curve in curves:
        met = ["-" if (at := curve.point_at(t)) is None else f"{at:.2f}" for t in BER_TARGETS]
        rows.append([f"{curve.receiver}, {curve.grid.pilots}", *map(scientific, curve.ber), *met])
    return rows


def write_ber(stem: Path, curves: Sequence[Curve], title: str = "") -> None:
    lines = []
    for c in curves:
        other = {"snr_db": c.snr_db} if c.axis == "ebno" else {"ebno_db": c.ebno_db}
        columns = {name: values.round(6).tolist() for name, values in other.items()}
        columns["normalize"] = [c.normalize] * len(c.points)
        lines.append(Line(c.receiver, c.grid.pilots, c.points, c.ber, c.interval(), None, columns))
    title = title or f"Simulated. Scaling: {scaling(curves[0].normalize)}"
    write_lines(stem, lines, _AXES[curves[0].axis], ("ber", "bit error rate"), title)
