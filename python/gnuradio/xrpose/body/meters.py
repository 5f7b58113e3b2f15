"""Blocks that compare what was received with what was sent, frame by frame."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable

import numpy as np
from gnuradio import gr

from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import Block, Hierarchy
from xrpose.body.skeleton import angle_errors
from xrpose.errors import require_one_of
from xrpose.payload.quantizer import squared_errors
from xrpose.phy.grid import ResourceGrid
from xrpose.series import Series

# Sent items that are kept for their received twins: more than all buffers between them hold.
MEMORY_ITEMS = 8192
_PATIENCE_SECONDS, _FRESH_SECONDS = 1.0, 2.0

Errors = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From sent and received items to a figure for each, NaN where there is nothing to compare."""


class _SentItems(Block):
    """Takes sent items as they come, so that an outage on the link does not stall the source."""

    def __init__(self, port: ports.Port) -> None:
        super().__init__([port], [])
        self._identity, self._arrival = tags.Identity(), threading.Condition()
        self._items = OrderedDict[tuple[int, int], np.ndarray]()
        self._latest: dict[int, int] = {}
        self._ended = False

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        keys = _keys(self._identity, self, len(inputs[0]))
        with self._arrival:
            self._items.update(zip(keys, map(np.copy, inputs[0]), strict=True))
            self._latest.update(keys)
            while len(self._items) > MEMORY_ITEMS:
                self._items.popitem(last=False)
            self._arrival.notify()

    def finish(self) -> None:
        with self._arrival:
            self._ended = True
            self._arrival.notify()

    def take(self, keys: list[tuple[int, int]]) -> list[np.ndarray | None]:
        """The items of these users and frames, once this block's thread has caught up."""
        user, frame = keys[-1]
        with self._arrival:
            self._arrival.wait_for(
                lambda: self._ended or self._latest.get(user, -1) >= frame, _PATIENCE_SECONDS
            )
            return [self._items.pop(key, None) for key in keys]


class _Comparison(Block):
    def __init__(
        self, port: ports.Port, sent: _SentItems, errors: Errors, window: int, label: str | None
    ) -> None:
        super().__init__([port], [ports.NUMBER], optional_outputs=1)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self._sent, self._errors, self._window, self._label = sent, errors, window, label
        self.series, self._identity = Series(), tags.Identity()
        self.recent, self._arrivals = np.empty(0), deque[float](maxlen=window)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        sent = self._sent.take(keys := _keys(self._identity, self, len(inputs[0])))
        errors, known = np.full(len(sent), np.nan), [item is not None for item in sent]
        if twins := [item for item in sent if item is not None]:
            errors[known] = self._errors(np.stack(twins), inputs[0][known])
        self.series.append(errors, (frame for _, frame in keys))
        recent = np.concatenate([self.recent, errors])
        if outputs:
            sums = np.cumsum([np.r_[0, np.nan_to_num(recent)], np.r_[0, ~np.isnan(recent)]], axis=1)
            ends = np.arange(len(self.recent), len(recent)) + 1
            total, count = sums[:, ends] - sums[:, np.maximum(ends - self._window, 0)]
            outputs[0][:] = total / np.maximum(count, 1)
        self.recent, now = recent[-self._window :], time.monotonic()
        self._arrivals.extend([now] * len(errors))

    def fresh(self) -> np.ndarray:
        """Those of `recent` that came in the last moments."""
        since, recent = time.monotonic() - _FRESH_SECONDS, self.recent
        return recent[max(len(recent) - sum(at > since for at in self._arrivals.copy()), 0) :]

    def finish(self) -> None:
        if self._label and self.series.mean is not None:
            print(
                f"{self._label}: {self.series.mean:.3g} over {self.series.count} frames\n", end=""
            )


def _keys(identity: tags.Identity, block: Block, count: int) -> list[tuple[int, int]]:
    return list(zip(*identity.read(block, count), strict=True))


class Meter(Hierarchy):
    """Inputs: sent, then received, paired by their `user` and `frame` tags.

    The output, which may stay unconnected, is the mean over the last `window` items.

    Args:
        verbose: print the mean when the flowgraph ends.

    Attributes:
        series: the error over time; `series.mean` is the overall figure.
    """

    label: str

    def __init__(
        self, sent: ports.Port, received: ports.Port, errors: Errors, window: int, verbose: bool
    ) -> None:
        require_one_of("window", window, range(1, 1_000_001))
        super().__init__([sent, received], [ports.NUMBER])
        self._sent, label = _SentItems(sent), self.label if verbose else None
        self._comparison = _Comparison(received, self._sent, errors, window, label)
        self.series = self._comparison.series
        self.connect(self, self._sent)
        self.connect((self, 1), self._comparison, self)

    @property
    def recent(self) -> float | None:
        """The mean over the last `window` items, leaving out those that are seconds old."""
        errors = self._comparison.fresh()
        known = errors[~np.isnan(errors)]
        return float(known.mean()) if len(known) else None


class bit_error_meter(Meter):
    """Sent bits against LLRs, over the first `payload_bits` of each slot (0 for all of it)."""

    label = "bit error rate"

    def __init__(
        self, grid: ResourceGrid, payload_bits: int = 0, window: int = 120, verbose: bool = False
    ) -> None:
        require_one_of("payload_bits", payload_bits, range(grid.num_bits + 1))

        def errors(sent: np.ndarray, llr: np.ndarray) -> np.ndarray:
            return ((llr > 0) != sent)[:, : payload_bits or None].mean(axis=1)

        super().__init__(ports.bits(grid), ports.llr(grid), errors, window, verbose)


class imu_error_meter(Meter):
    """The mean squared error of the values that both frames have, in units of full scale."""

    label = "IMU mean squared error"

    def __init__(self, window: int = 120, verbose: bool = False) -> None:
        def errors(sent: np.ndarray, received: np.ndarray) -> np.ndarray:
            return np.ma.masked_invalid(squared_errors(received, sent)).mean(axis=1).filled(np.nan)

        super().__init__(ports.IMU, ports.IMU, errors, window, verbose)


class pose_error_meter(Meter):
    """The mean geodesic angle between the 24 global joint rotations, in degrees."""

    label = "angle error in degrees"

    def __init__(self, window: int = 120, verbose: bool = False) -> None:
        def errors(sent: np.ndarray, received: np.ndarray) -> np.ndarray:
            return angle_errors(received, sent).mean(axis=1)

        super().__init__(ports.POSE, ports.POSE, errors, window, verbose)
