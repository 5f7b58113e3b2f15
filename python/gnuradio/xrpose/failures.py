"""Carries an exception from a block's thread to whoever waits for the flowgraph.

GNU Radio only logs such an exception, and `run()` then hangs. GRC generates plain `gr.top_block`s,
so the remedy lies in their `wait`. It changes nothing unless one of this module's blocks fails.
"""

import functools
import logging

from gnuradio import gr

from xrpose.errors import InputError

_errors: dict[str, Exception] = {}
_waited_for: list[tuple[gr.top_block, str]] = []  # With its edges, which stop() forgets.
_plain_wait = gr.top_block.wait


def report(block: gr.sync_block, error: Exception) -> None:
    """Stop the flowgraph that holds `block`, and have its `wait` raise `error`."""
    name = block.symbol_name()
    _errors.setdefault(name, error)
    holders = [flowgraph for flowgraph, edges in _waited_for if name in _failed_blocks(edges)]
    for flowgraph in holders:
        flowgraph.stop()
    if not holders:  # A Qt flowgraph waits only once its window closes.
        unexpected = None if isinstance(error, InputError | OSError) else error
        logging.getLogger(__name__).error(f"{name}: {error}", exc_info=unexpected)


def _failed_blocks(edges: str) -> list[str]:
    return [name for name in list(_errors) if f"{name}:" in edges]


@functools.wraps(_plain_wait)
def _wait(flowgraph: gr.top_block) -> None:
    edges = flowgraph.edge_list()
    _waited_for.append((flowgraph, edges))
    try:
        if _failed_blocks(edges):
            flowgraph.stop()
        _plain_wait(flowgraph)
    finally:
        _waited_for.remove((flowgraph, edges))
    if errors := [_errors.pop(name) for name in _failed_blocks(edges)]:
        raise errors[0]


gr.top_block.wait = _wait
