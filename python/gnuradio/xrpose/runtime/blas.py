"""Holds BLAS to one thread while blocks run. Its own threads would spin on the cores they need."""

import threading
from typing import Any

from threadpoolctl import ThreadpoolController

# Found now, since searching the loaded libraries from a block's thread can deadlock with the GIL.
_libraries = ThreadpoolController().select(user_api="blas")
_lock = threading.Lock()
_holders = 0
_limit: Any = None


def hold() -> None:
    global _holders, _limit
    with _lock:
        if not _holders:
            _limit = _libraries.limit(limits=1)
        _holders += 1


def release() -> None:
    """Once the last holder has let go, BLAS is as it was."""
    global _holders
    with _lock:
        _holders -= 1
        if not _holders:
            _limit.restore_original_limits()
