"""A source that another block feeds through a queue.

It serves where a stream cannot: GNU Radio gives all outputs of a block the same room, and does not
call a block once its input has ended.
"""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from gnuradio.xrpose.runtime.base import Converter, Piece
from gnuradio.xrpose.runtime.ports import Port

_QUEUE_LENGTH = 16


class Relay(Converter):
    """Gives out the pieces that are `put`, or what `pieces` makes of other things.

    Attributes:
        running: whether it is part of a flowgraph that has started.
        closed: whether either side has ended.
    """

    def __init__(self, outputs: Sequence[Port], optional_outputs: int = 0) -> None:
        super().__init__([], outputs, most=0, optional_outputs=optional_outputs)
        self._queue, self._changed = deque[Any](), threading.Condition()
        self.running = self.closed = False

    def pieces(self, batches: list[Any], last: bool) -> Iterable[Piece]:
        return batches

    def put(self, batch: Any) -> None:
        """From the other block's thread. It waits for room."""
        with self._changed:
            self._changed.wait_for(lambda: self.closed or len(self._queue) < _QUEUE_LENGTH)
            if not self.closed:
                self._queue.append(batch)
            self._changed.notify_all()

    def begin(self) -> None:
        self.running, self.closed, self.ended = True, False, False

    def finish(self) -> None:
        """Nothing more will be put."""
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        pieces: list[Piece] = []
        while not (pieces or self.ended):
            with self._changed:
                self._changed.wait_for(lambda: self.closed or self._queue)
                batches, self.ended = list(self._queue), self.closed
                self._queue.clear()
                self._changed.notify_all()
            pieces.extend(self.pieces(batches, self.ended))
        return iter(pieces)
