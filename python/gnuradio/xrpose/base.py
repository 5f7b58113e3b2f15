"""What all blocks share: batching buffers, and errors that stop the flowgraph and are raised."""

import math
import mmap
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gnuradio import gr
from threadpoolctl import threadpool_limits

from gnuradio.xrpose import failures, ports, tags
from gnuradio.xrpose.ports import Port

# BLAS's own threads would spin on the cores that the blocks need; the scheduler is the parallelism.
threadpool_limits(1, "blas")

WORK_DONE = -1
# Items that a buffer holds. A block takes what is waiting, so this adds batching and no delay.
BUFFER_ITEMS = 32
BUFFER_SAMPLES = 1 << 16


class _Guarded:
    """The part common to both kinds of block."""

    def finish(self) -> None:
        """Called once the stream has ended or the flowgraph is stopped."""

    def stop(self) -> bool:
        self._guard(self.finish)
        return True

    def _guard(self, action: Callable[..., Any], *arguments: object) -> Any:
        try:
            return action(*arguments)
        except Exception as error:
            failures.report(self, error)
            return WORK_DONE


class Block(_Guarded, gr.sync_block):
    """One output item for each input item. Subclasses write `process`, and perhaps `finish`.

    Args:
        inputs, outputs: the ports.
        optional_inputs, optional_outputs: how many of the last ones may stay unconnected.
    """

    def __init__(
        self,
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        optional_inputs: int = 0,
        optional_outputs: int = 0,
    ) -> None:
        signatures = _signature(inputs, optional_inputs), _signature(outputs, optional_outputs)
        gr.sync_block.__init__(self, f"xrpose_{type(self).__name__}", *signatures)
        enlarge_buffers(self, outputs)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int | None:
        """Fill `outputs` from `inputs`. Return the number of items if it is not all of them."""
        raise NotImplementedError

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        count = self._guard(self.process, input_items, output_items)
        return len((input_items or output_items)[0]) if count is None else int(count)


class Piece(NamedTuple):
    """Items for each output, and tags for the first items on the first output."""

    items: Sequence[np.ndarray] | np.ndarray
    tags: Mapping[str, Iterable[Any]] = {}


class Converter(_Guarded, gr.basic_block):
    """Any number of output items for each input item. Subclasses write `convert`, and pass tags on.

    Args:
        most: how many input items `convert` gets at a time.
    """

    def __init__(self, inputs: Sequence[Port], outputs: Sequence[Port], most: int) -> None:
        signatures = _signature(inputs, 0), _signature(outputs, 0)
        gr.basic_block.__init__(self, f"xrpose_{type(self).__name__}", *signatures)
        enlarge_buffers(self, outputs)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self._most, self._waiting = most, deque[Piece]()

    def convert(self, inputs: list[np.ndarray]) -> Iterable[Piece]:
        """Use up `inputs`. The pieces must not be views of them."""
        raise NotImplementedError

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        # Asking for nothing while pieces wait gets them out even after the input has ended.
        return [0 if self._waiting else 1] * ninputs

    def general_work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        return int(self._guard(self._step, input_items, output_items))

    def _step(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        if not self._waiting:
            count = min(self._most, *map(len, inputs))
            self._waiting.extend(self.convert([items[:count] for items in inputs]))
            self.consume_each(count)
        done = 0
        while self._waiting and done < len(outputs[0]):
            items, labels = self._waiting.popleft()
            count = min(len(items[0]), len(outputs[0]) - done)
            for output, values in zip(outputs, items, strict=True):
                output[done : done + count] = values[:count]
            tags.write(self, 0, done, **labels)
            if count < len(items[0]):
                self._waiting.appendleft(Piece([values[count:] for values in items]))
            done += count
        return done


class Hierarchy(gr.hier_block2):
    """A block made of blocks. It must hold on to those written in Python, or they are collected."""

    def __init__(self, inputs: Sequence[Port], outputs: Sequence[Port]) -> None:
        signatures = (
            gr.io_signature.makev(len(side), len(side), list(map(ports.item_size, side)) or [0])
            for side in (inputs, outputs)
        )
        super().__init__(f"xrpose_{type(self).__name__}", *signatures)


def enlarge_buffers(block: gr.basic_block, outputs: Sequence[Port]) -> None:
    for index, port in enumerate(outputs):
        size = ports.item_size(port)
        items = BUFFER_SAMPLES if port == ports.SAMPLES else max(BUFFER_ITEMS, 65536 // size)
        # Buffers are whole pages; asking for any other size earns a warning.
        step = mmap.PAGESIZE // math.gcd(size, mmap.PAGESIZE)
        block.set_min_output_buffer(index, math.ceil(items / step) * step)


def _signature(side: Sequence[Port], optional: int) -> Any:
    types = [kind if length == 1 else (kind, (length,)) for kind, length in side]
    return gr.py_io_signature(len(side) - optional, len(side), types)
