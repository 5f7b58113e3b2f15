"""The base of sources that play arrays."""

from collections.abc import Iterator

import numpy as np

from gnuradio.xrpose.runtime.base import WORK_DONE, Block
from gnuradio.xrpose.runtime.pacing import Pacer, item_limit
from gnuradio.xrpose.runtime.ports import Port

# In real time, items that are due within this of each other go out together.
_TICK_SECONDS = 0.01


class Player(Block):
    """Plays `chunks` of items at `rate` a second, for `seconds` at most; 0 for no limit."""

    def __init__(
        self, port: Port, chunks: Iterator[np.ndarray], rate: float, realtime: bool, seconds: float
    ) -> None:
        super().__init__([], [port])
        self._chunks, self._chunk, self._sent = chunks, np.zeros(0), 0
        self._pacer = Pacer(rate, max(round(rate * _TICK_SECONDS), 1)) if realtime else None
        self._limit = item_limit(seconds, rate)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        if not len(self._chunk):
            self._chunk = next(self._chunks, self._chunk)
        if not (count := min(len(self._chunk), len(outputs[0]), self._limit - self._sent)):
            return WORK_DONE
        if self._pacer:
            count = min(count, self._pacer.wait(self._sent))
        outputs[0][:count] = self._chunk[:count].reshape(outputs[0][:count].shape)
        self._chunk, self._sent = self._chunk[count:], self._sent + count
        return count
