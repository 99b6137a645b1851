"""Ordered work on all cores, in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from howhard.core.errors import UsageError

Item = TypeVar("Item")
Output = TypeVar("Output")

# Enough queued work that one slow image does not idle the other threads.
_QUEUED_PER_WORKER = 8


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_map(
    function: Callable[[Item], Output], items: Iterable[Item], workers: int | None = None
) -> Iterator[Output]:
    """Like `map`, on threads. Unlike `Executor.map`, it reads only a little ahead."""
    if workers is not None and workers < 1:
        raise UsageError(f"workers must be at least 1, not {workers}.")
    workers = workers or usable_cores()
    pending: deque[Future[Output]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) >= workers * _QUEUED_PER_WORKER:
                    yield pending.popleft().result()
        except Exception:
            # A source that fails midway must not cost the work that is already done.
            while pending and pending[0].exception() is None:
                yield pending.popleft().result()
            raise
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
