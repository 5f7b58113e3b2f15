"""What all blocks share: batching buffers, and errors that stop the flowgraph and are raised."""

import math
import mmap
from collections.abc import Sequence
from typing import Any

import numpy as np
from gnuradio import gr

from gnuradio.xrpose import failures
from gnuradio.xrpose.ports import Port, item_size

WORK_DONE = -1
# Items that a buffer holds. A block takes what is waiting, so this adds batching and no delay.
BUFFER_ITEMS = 32


class Block(gr.sync_block):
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
        super().__init__(
            f"xrpose_{type(self).__name__}",
            _signature(inputs, optional_inputs),
            _signature(outputs, optional_outputs),
        )
        for index, size in enumerate(map(item_size, outputs)):
            # Buffers are whole pages; asking for any other size earns a warning.
            step = mmap.PAGESIZE // math.gcd(size, mmap.PAGESIZE)
            items = max(BUFFER_ITEMS, 65536 // size)
            self.set_min_output_buffer(index, math.ceil(items / step) * step)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int | None:
        """Fill `outputs` from `inputs`. Return the number of items if it is not all of them."""
        raise NotImplementedError

    def finish(self) -> None:
        """Called once the stream has ended or the flowgraph is stopped."""

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        try:
            count = self.process(input_items, output_items)
        except Exception as error:
            failures.report(self, error)
            return WORK_DONE
        return len((input_items or output_items)[0]) if count is None else count

    def stop(self) -> bool:
        try:
            self.finish()
        except Exception as error:
            failures.report(self, error)
        return True


def _signature(ports: Sequence[Port], optional: int) -> Any:
    types = [(kind, (length,)) for kind, length in ports]
    return gr.py_io_signature(len(ports) - optional, len(ports), types)
