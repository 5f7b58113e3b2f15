"""Carries an exception from a block's thread to whoever waits for the flowgraph.

GNU Radio only logs such an exception, and `run()` then hangs. GRC generates plain `gr.top_block`s,
so the remedy lies in their methods. They also tell `blas` when blocks start and end.
"""

import functools
import logging
import re
import threading
from weakref import WeakKeyDictionary

from gnuradio import gr

from gnuradio.xrpose.runtime import blas
from xrpose.errors import InputError


class _Run:
    """A flowgraph, from `start` until `wait` returns."""

    def __init__(self) -> None:
        # GNU Radio builds and frees the edge list in start and stop, with no lock for its readers.
        self.lock = threading.RLock()
        self.edges = ""
        self.awaited = False
        self.error: Exception | None = None

    def read_edges(self, flowgraph: gr.top_block) -> str:
        """Lines of `alias:port->alias:port`. A stopped flowgraph has none, so the last are kept."""
        with self.lock:
            self.edges = flowgraph.edge_list() or self.edges
            return self.edges


_runs: WeakKeyDictionary[gr.top_block, _Run] = WeakKeyDictionary()
_plain_start, _plain_stop = gr.top_block.start, gr.top_block.stop
_plain_wait, _plain_run = gr.top_block.wait, gr.top_block.run


def report(block: gr.sync_block, error: Exception) -> None:
    """Stop the flowgraph that holds `block`, and have its `wait` raise `error`."""
    # Aliases are unique in a process, and a block without one goes by its symbol name.
    endpoint = re.compile(rf"(^|:\d+->){re.escape(block.alias())}:\d+(->|$)", re.MULTILINE)
    awaited = False
    for reference in _runs.keyrefs():  # A copy, since other threads may be starting flowgraphs.
        flowgraph = reference()
        run = _runs.get(flowgraph) if flowgraph else None
        if run and endpoint.search(run.read_edges(flowgraph)):
            run.error = run.error or error
            awaited |= run.awaited and not _is_window(flowgraph)
            _stop(flowgraph)
    if not awaited:  # A window, for one, waits only once it closes.
        unexpected = None if isinstance(error, InputError | OSError) else error
        logging.getLogger(__name__).error(f"{block.alias()}: {error}", exc_info=unexpected)


def _is_window(flowgraph: gr.top_block) -> bool:
    return hasattr(flowgraph, "closeEvent")


@functools.wraps(_plain_start)
def _start(flowgraph: gr.top_block, *args: int, **kwargs: int) -> None:
    blas.find_libraries()
    with _runs.setdefault(flowgraph, _Run()).lock:
        _plain_start(flowgraph, *args, **kwargs)
    blas.adjust()


@functools.wraps(_plain_stop)
def _stop(flowgraph: gr.top_block) -> None:
    run = _runs.get(flowgraph, _Run())
    with run.lock:
        run.read_edges(flowgraph)
        _plain_stop(flowgraph)


@functools.wraps(_plain_wait)
def _wait(flowgraph: gr.top_block) -> None:
    run = _runs.setdefault(flowgraph, _Run())
    run.awaited = True
    run.read_edges(flowgraph)  # Ctrl-C stops the flowgraph without calling its `stop`.
    _plain_wait(flowgraph)
    blas.adjust()
    _runs.pop(flowgraph, None)
    if run.error and _is_window(flowgraph):
        # GRC's windows wait inside a Qt event, where any other exception makes PyQt abort.
        raise SystemExit(1)
    if run.error:
        raise run.error


@functools.wraps(_plain_run)
def _run(flowgraph: gr.top_block, *args: int, **kwargs: int) -> None:
    # An error that comes before `wait` is called will be raised, so it need not be logged too.
    _runs.setdefault(flowgraph, _Run()).awaited = True
    _plain_run(flowgraph, *args, **kwargs)


gr.top_block.start, gr.top_block.stop = _start, _stop
gr.top_block.wait, gr.top_block.run = _wait, _run
