"""Runs independent jobs on this machine or on a Dask cluster, and remembers finished ones."""

from __future__ import annotations

import hashlib
import os
import pickle
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from xrpose.errors import InputError
from xrpose.formats.files import replacing

Arrays = dict[str, np.ndarray]
Job = Callable[[], Arrays]

# Jobs carry their data, so only this many exist at a time. It also caps a cluster's useful size.
CLUSTER_WINDOW = 256


class Jobs:
    """A place to run jobs, as a context manager.

    A job is a picklable callable that holds its own seed, so its result does not depend on where
    or when it runs.

    Args:
        cluster: a Dask scheduler's address, or None for threads of this process.
        threads: how many of those; by default one for each core.
        resume: a folder that keeps finished results, so that a repeat skips them. It is removed
            when the `with` block ends without an exception.
    """

    def __init__(
        self, cluster: str | None = None, threads: int | None = None, resume: Path | None = None
    ) -> None:
        self._resume = resume
        self._stack = ExitStack()
        if cluster:
            self._executor, self._window = self._connect(cluster), CLUSTER_WINDOW
        else:
            threads = threads or os.cpu_count() or 1
            self._executor, self._window = ThreadPoolExecutor(threads), 2 * threads
            self._stack.enter_context(threadpool_limits(1, "blas"))
            self._stack.callback(self._executor.shutdown, cancel_futures=True)

    def __enter__(self) -> Jobs:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._stack.close()
        if kind is None and self._resume:
            shutil.rmtree(self._resume, ignore_errors=True)

    def map(self, jobs: Iterable[Job]) -> Iterator[Arrays]:
        """The results of `jobs`, in order."""
        waiting: deque[tuple[Future[Arrays] | None, Path | None]] = deque()
        for job in jobs:
            kept = self._kept(job)
            done = kept is not None and kept.exists()
            waiting.append((None if done else self._executor.submit(_call, job), kept))
            if len(waiting) >= self._window:
                yield _collect(*waiting.popleft())
        while waiting:
            yield _collect(*waiting.popleft())

    def _kept(self, job: Job) -> Path | None:
        if self._resume is None:
            return None
        return self._resume / f"{hashlib.sha256(pickle.dumps(job)).hexdigest()}.npz"

    def _connect(self, address: str) -> Executor:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                'a cluster needs Dask: pip install ".[cluster]" in the clone'
            ) from None
        try:
            client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address} ({error})") from None
        return self._stack.enter_context(client).get_executor(pure=False)


def _call(job: Job) -> Arrays:
    """Hides the job's arguments from Dask, which would search them for its own futures."""
    return job()


def _collect(future: Future[Arrays] | None, kept: Path | None) -> Arrays:
    if future is None:
        assert kept is not None
        with np.load(kept) as arrays:
            return dict(arrays)
    result = future.result()
    if kept:
        with replacing(kept) as partial:
            np.savez(partial, **result)  # type: ignore[arg-type]
    return result
