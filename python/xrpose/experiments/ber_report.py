"""Bit error rate curves as a table and as files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from xrpose.experiments.ber import Curve
from xrpose.report.curves import Line, scientific, write_lines

BER_TARGETS = (1e-3, 1e-4)


def ber_lines(curves: Iterable[Curve]) -> list[Line]:
    return [Line(c.receiver, c.grid.pilots, c.ebno_db, c.ber, c.interval()) for c in curves]


def ber_table(curves: Sequence[Curve]) -> list[list[str]]:
    """A header, then each curve's BER at each point, and where it meets the targets."""
    targets = [f"dB at {scientific(target, 0)}" for target in BER_TARGETS]
    rows = [["Eb/N0, dB", *(f"{ebno:g}" for ebno in curves[0].ebno_db), *targets]]
    for curve in curves:
        met = ["-" if (at := curve.ebno_at(t)) is None else f"{at:.2f}" for t in BER_TARGETS]
        rows.append([f"{curve.receiver}, {curve.grid.pilots}", *map(scientific, curve.ber), *met])
    return rows


def write_ber(stem: Path, curves: Sequence[Curve]) -> None:
    write_lines(stem, ber_lines(curves), ("ebno_db", "Eb/N0, dB"), ("ber", "bit error rate"))
