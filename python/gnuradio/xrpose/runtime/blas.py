"""Holds BLAS to one thread while blocks run. Its own threads would spin on the cores they need."""

import threading
from contextlib import ExitStack

from threadpoolctl import ThreadpoolController

running_blocks: set[int] = set()
_libraries = ThreadpoolController()
_lock, _limit = threading.Lock(), ExitStack()


def find_libraries() -> None:
    """Only while no block runs, since the search can deadlock with one that waits for the GIL."""
    global _libraries
    if not running_blocks:
        _libraries = ThreadpoolController()


def adjust() -> None:
    """Set or lift the limit. threadpoolctl does not take this from a block's own thread."""
    with _lock:
        _limit.close()
        if running_blocks:
            _limit.enter_context(_libraries.limit(limits=1, user_api="blas"))
