"""Holds BLAS to one thread while blocks run. Its own threads would spin on the cores they need."""

import threading

from threadpoolctl import threadpool_limits

_lock = threading.Lock()
_holders = 0
_limit: threadpool_limits | None = None


def hold() -> None:
    global _holders, _limit
    with _lock:
        _holders += 1
        _limit = _limit or threadpool_limits(1, "blas")


def release() -> None:
    """Once the last holder has let go, BLAS is as it was."""
    global _holders, _limit
    with _lock:
        _holders -= 1
        if _limit and not _holders:
            _limit.restore_original_limits()
            _limit = None
