"""What all blocks share: batching buffers, and errors that stop the flowgraph and are raised."""

import ctypes
import itertools
import math
import mmap
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gnuradio import blocks, gr

from gnuradio.xrpose.runtime import blas, failures, ports, tags
from gnuradio.xrpose.runtime.ports import Port
from xrpose.arrays import keep_freed_memory

WORK_DONE = -1
# Items that a buffer holds. A block takes what is waiting, so this adds batching and no delay.
BUFFER_ITEMS = 64
BUFFER_SAMPLES = 1 << 17

_address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Memory:
    """Shows NumPy a port's buffer."""

    def __init__(self, port: Port) -> None:
        self._type, self._shape = np.dtype(port[0]).str, (port[1],) * (port[1] > 1)

    def items(self, capsule: object, count: int) -> np.ndarray:
        self.__array_interface__ = {
            "data": (_address_in(capsule, None), False),
            "typestr": self._type,
            "shape": (count, *self._shape),
            "version": 3,
        }
        return np.asarray(self)


class _Base(gr.basic_block):
    """Takes the scheduler's calls itself, because GNU Radio's wrappers cost 25 µs for each port."""

    def __init__(
        self,
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        optional_inputs: int = 0,
        optional_outputs: int = 0,
    ) -> None:
        signatures = _signature(inputs, optional_inputs), _signature(outputs, optional_outputs)
        super().__init__(f"xrpose_{type(self).__name__}", *signatures)
        keep_freed_memory()
        enlarge_buffers(self, outputs)
        if outputs and outputs[0] != ports.SAMPLES:
            self.set_max_noutput_items(BUFFER_ITEMS // 4)
        if inputs and len(outputs) > optional_outputs:
            # While input lacks, the scheduler halves its offer of room down to this, and asks again
            # each time, under the GIL. A block may still give fewer items, so no tail is dropped.
            self.set_output_multiple(
                (BUFFER_SAMPLES if ports.SAMPLES in outputs else BUFFER_ITEMS) // 4
            )
        if not inputs:  # Otherwise a source that has nothing to give sleeps for 250 ms.
            self.set_blkd_input_timer_value(1)
        self._memories = [list(map(_Memory, side)) for side in (inputs, outputs)]

    def begin(self) -> None:
        """Called when the flowgraph starts, before any block works, if this one is in it."""

    def finish(self) -> None:
        """Called once the stream has ended or the flowgraph is stopped."""

    def step(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        """As `general_work`."""
        raise NotImplementedError

    def handle_forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    def handle_general_work(
        self, room: int, waiting: list[int], inputs: list[object], outputs: list[object]
    ) -> int:
        try:
            return self.step(
                list(map(_Memory.items, self._memories[0], inputs, waiting)),
                list(map(_Memory.items, self._memories[1], outputs, itertools.repeat(room))),
            )
        except Exception as error:
            failures.report(self, error)
            return WORK_DONE

    def start(self) -> bool:
        blas.running_blocks.add(id(self))
        self.begin()
        return True

    def stop(self) -> bool:
        try:
            self.finish()
        except Exception as error:
            failures.report(self, error)
        blas.running_blocks.discard(id(self))
        return True


class Block(_Base):
    """One output item for each input item. Subclasses write `process`, and perhaps `finish`.

    Args:
        inputs, outputs: the ports.
        optional_inputs, optional_outputs: how many of the last ones may stay unconnected.
    """

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int | None:
        """Fill `outputs` from `inputs`. A source returns the number of items, or WORK_DONE."""
        raise NotImplementedError

    def step(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        count = min(map(len, inputs + outputs))
        done = self.process(*([items[:count] for items in side] for side in (inputs, outputs)))
        self.gateway.consume_each(count)
        return count if done is None else done


class Piece(NamedTuple):
    """Items for each output, and tags for every `spacing`th item."""

    items: Sequence[np.ndarray] | np.ndarray
    tags: Mapping[str, Iterable[Any]] = {}
    spacing: int = 1


class Converter(_Base):
    """Any number of output items for each input item. Subclasses write `convert`, and pass tags on.

    Args:
        most: how many input items `convert` gets at a time.

    Attributes:
        tagged_outputs: how many outputs get the tags.
        connected_outputs: how many are. With none, `convert` must give nothing.
        backlog: how many input items wait behind those that `convert` has.
        ended: set it to end the stream once the waiting pieces are out.
    """

    def __init__(
        self, inputs: Sequence[Port], outputs: Sequence[Port], most: int, optional_outputs: int = 0
    ) -> None:
        super().__init__(inputs, outputs, optional_outputs=optional_outputs)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self._most, self._waiting = most, deque[Piece]()
        self.tagged_outputs, self.connected_outputs, self.backlog, self.ended = 1, 0, 0, False

    def convert(self, inputs: list[np.ndarray]) -> Iterable[Piece]:
        """Use up `inputs`. The pieces must not be views of them."""
        raise NotImplementedError

    def handle_forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        # Asking for nothing while pieces wait gets them out even after the input has ended.
        return [0 if self._waiting else 1] * ninputs

    def step(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        self.connected_outputs = len(outputs)
        if not (self._waiting or self.ended):
            count = min([self._most, *map(len, inputs)])
            self.backlog = min(map(len, inputs), default=0) - count
            self._waiting.extend(self.convert([items[:count] for items in inputs]))
            self.consume_each(count)
        if self.ended and not self._waiting:
            return WORK_DONE
        done = 0
        while self._waiting and done < len(outputs[0]):
            items, labels, spacing = self._waiting.popleft()
            count = min(len(items[0]), len(outputs[0]) - done)
            for port, (output, values) in enumerate(zip(outputs, items, strict=False)):
                output[done : done + count] = values[:count]
                if port < self.tagged_outputs:
                    tags.write(self, port, done, spacing, **labels)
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

    def expose_outputs(self, block: gr.basic_block, outputs: Sequence[Port]) -> None:
        """Make the block's outputs its own. Unlike a plain block's, any may stay unconnected."""
        for index, port in enumerate(outputs):
            self.connect((block, index), (self, index))
            if index < len(outputs) - 1:
                self.connect((block, index), blocks.null_sink(ports.item_size(port)))


def recording_buffer(channels: int) -> int:
    """Samples for each channel of a stream that runs faster than real time, to allow long steps."""
    return min((1 << 23) // channels, 1 << 21)


def enlarge_buffers(
    block: gr.basic_block, outputs: Sequence[Port], samples: int = BUFFER_SAMPLES
) -> None:
    for index, port in enumerate(outputs):
        size = ports.item_size(port)
        items = samples if port == ports.SAMPLES else max(BUFFER_ITEMS, 65536 // size)
        # Buffers are whole pages; asking for any other size earns a warning.
        step = mmap.PAGESIZE // math.gcd(size, mmap.PAGESIZE)
        block.set_min_output_buffer(index, math.ceil(items / step) * step)


def _signature(side: Sequence[Port], optional: int) -> Any:
    types = [kind if length == 1 else (kind, (length,)) for kind, length in side]
    return gr.py_io_signature(len(side) - optional, len(side), types)
