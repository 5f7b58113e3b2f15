"""Blocks that compare what was received with what was sent."""

import numpy as np
from gnuradio import gr

from gnuradio.xrpose import ports
from gnuradio.xrpose.base import Block
from xrpose.body.skeleton import angle_errors
from xrpose.errors import require_one_of
from xrpose.imu.quantizer import squared_errors
from xrpose.link.grid import ResourceGrid
from xrpose.series import Series


class Meter(Block):
    """Inputs: sent, then received. The optional output is the mean over the last `window` items.

    Args:
        verbose: print the mean when the flowgraph ends.

    Attributes:
        series: the error over time; `series.mean` is the overall figure.
    """

    label: str

    def __init__(self, inputs: list[ports.Port], window: int, verbose: bool) -> None:
        require_one_of("window", window, range(1, 1_000_001))
        super().__init__(inputs, [ports.NUMBER], optional_outputs=1)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.series, self._window, self._verbose = Series(), window, verbose
        self._recent = np.empty(0)

    def errors(self, sent: np.ndarray, received: np.ndarray) -> np.ndarray:
        """One figure for each item, NaN where there is nothing to compare."""
        raise NotImplementedError

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        errors = self.errors(*inputs)
        self.series.append(errors)
        if outputs:
            recent = np.r_[self._recent, errors]
            sums = np.cumsum([np.r_[0, np.nan_to_num(recent)], np.r_[0, ~np.isnan(recent)]], axis=1)
            ends = np.arange(len(self._recent), len(recent)) + 1
            total, count = sums[:, ends] - sums[:, np.maximum(ends - self._window, 0)]
            outputs[0][:, 0], self._recent = total / np.maximum(count, 1), recent[-self._window :]

    def finish(self) -> None:
        if self._verbose and self.series.mean is not None:
            print(f"{self.label}: {self.series.mean:.3g} over {self.series.count} frames\n", end="")


class bit_error_meter(Meter):
    """Sent bits against LLRs, over the first `payload_bits` of each slot (0 for all of it)."""

    label = "bit error rate"

    def __init__(
        self, grid: ResourceGrid, payload_bits: int = 0, window: int = 120, verbose: bool = False
    ) -> None:
        require_one_of("payload_bits", payload_bits, range(grid.num_bits + 1))
        super().__init__([ports.bits(grid), ports.llr(grid)], window, verbose)
        self._payload = slice(payload_bits or None)

    def errors(self, sent: np.ndarray, received: np.ndarray) -> np.ndarray:
        return ((received[:, self._payload] > 0) != sent[:, self._payload]).mean(axis=1)


class imu_error_meter(Meter):
    """The mean squared error of the values that both frames have, in units of full scale."""

    label = "IMU mean squared error"

    def __init__(self, window: int = 120, verbose: bool = False) -> None:
        super().__init__([ports.IMU] * 2, window, verbose)

    def errors(self, sent: np.ndarray, received: np.ndarray) -> np.ndarray:
        return np.ma.masked_invalid(squared_errors(received, sent)).mean(axis=1).filled(np.nan)


class pose_error_meter(Meter):
    """The mean geodesic angle between the 24 global joint rotations, in degrees."""

    label = "angle error in degrees"

    def __init__(self, window: int = 120, verbose: bool = False) -> None:
        super().__init__([ports.POSE] * 2, window, verbose)

    def errors(self, sent: np.ndarray, received: np.ndarray) -> np.ndarray:
        return angle_errors(received, sent).mean(axis=1)
