"""Carries an exception from a block's thread to whoever waits for the flowgraph.

GNU Radio only logs such an exception, and `run()` then hangs. GRC generates plain `gr.top_block`s,
so the remedy lies in their `wait`. It changes nothing unless one of this module's blocks fails.
"""

import functools
import logging

from gnuradio import gr

from xrpose.errors import InputError

_errors: dict[str, Exception] = {}
_waited_for: list[gr.top_block] = []
_plain_wait = gr.top_block.wait


def report(block: gr.sync_block, error: Exception) -> None:
    """Stop the flowgraph that holds `block`, and have its `wait` raise `error`."""
    name = block.identifier()
    _errors.setdefault(name, error)
    holders = [flowgraph for flowgraph in _waited_for if name in flowgraph.edge_list()]
    for flowgraph in holders:
        flowgraph.stop()
    if not holders:  # A Qt flowgraph waits only once its window closes.
        unexpected = None if isinstance(error, InputError | OSError) else error
        logging.getLogger(__name__).error(f"{name}: {error}", exc_info=unexpected)


def _failed_blocks(flowgraph: gr.top_block) -> list[str]:
    return [name for name in list(_errors) if name in flowgraph.edge_list()]


@functools.wraps(_plain_wait)
def _wait(flowgraph: gr.top_block) -> None:
    _waited_for.append(flowgraph)
    try:
        if _failed_blocks(flowgraph):
            flowgraph.stop()
        _plain_wait(flowgraph)
    finally:
        _waited_for.remove(flowgraph)
    if errors := [_errors.pop(name) for name in _failed_blocks(flowgraph)]:
        raise errors[0]


gr.top_block.wait = _wait
