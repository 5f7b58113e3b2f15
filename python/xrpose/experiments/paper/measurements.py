"""Looks up one run's figures. A link is named as in "ls, 2P", and NaN means not measured."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xrpose.experiments.ber import Curve
from xrpose.experiments.paper.distortion import mse_per_ber
from xrpose.report.curves import Line


@dataclass(frozen=True)
class Measurements:
    """Fig. 6's `curves`, the `lines` of `measure_distortion`, and each strip's mean error."""

    curves: Sequence[Curve]
    lines: Mapping[str, Sequence[Line]]
    strips: Mapping[str, float]

    @property
    def links(self) -> list[str]:
        return [f"{curve.receiver}, {curve.grid.pilots}" for curve in self.curves]

    def gain(self, better: str, worse: str, target: float) -> float:
        """How many dB earlier `better` falls through the BER `target`."""
        return self._ebno_at(worse, target) - self._ebno_at(better, target)

    def at(self, metric: str, link: str, x: int) -> float:
        """`metric` at 5 dB, for `x` bits a value or, with "symbol_ber", for OFDM symbol `x`."""
        line = self._line(metric, link)
        return float(line.y[line.x == x].item()) if line else math.nan

    def slot_ber(self, link: str) -> float:
        """The BER of whole slots at 5 dB."""
        line = self._line("symbol_ber", link)
        return float(line.y.mean()) if line else math.nan

    def predicted_mse(self, ber_metric: str, link: str, bits: int) -> float:
        ber = self.at(ber_metric, link, bits)
        return self.at("rounding_mse", link, bits) + mse_per_ber(bits) * ber

    def strip(self, link: str, ebno_db: int) -> float:
        return self.strips.get(f"{link}, {ebno_db} dB", math.nan)

    def deciding_channels(self, link: str, target: float) -> float:
        """The fewest channels that make half the errors at the last point above `target`."""
        curve = self._curve(link)
        if curve is None or curve.ebno_at(target) is None:
            return math.nan
        errors = curve.errors[:, np.flatnonzero(curve.ber > target)[-1]] * curve.weights
        total = np.cumsum(np.sort(errors)[::-1])
        return float(np.searchsorted(total, total[-1] / 2) + 1)

    def _ebno_at(self, link: str, target: float) -> float:
        curve = self._curve(link)
        ebno = curve.ebno_at(target) if curve else None
        return math.nan if ebno is None else ebno

    def _curve(self, link: str) -> Curve | None:
        return dict(zip(self.links, self.curves, strict=True)).get(link)

    def _line(self, metric: str, link: str) -> Line | None:
        return {f"{line.receiver}, {line.pilots}": line for line in self.lines[metric]}.get(link)
