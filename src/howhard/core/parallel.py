"""Ordered work on all cores, in bounded memory."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from howhard.core.cpu_quota import cpu_quota
from howhard.core.errors import UsageError

Item = TypeVar("Item")
Output = TypeVar("Output")

# Enough queued work that one slow image does not idle the other threads.
_QUEUED_PER_WORKER = 8
_QUEUED_BYTES_PER_WORKER = 32 << 20


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, cpu_quota()))


def thread_map(
    function: Callable[[Item], Output],
    items: Iterable[Item],
    workers: int | None = None,
    *,
    bytes_of: Callable[[Item], int] = lambda _: 0,
) -> Iterator[Output]:
    """Like `map`, on threads. Unlike `Executor.map`, it reads only a little ahead, and less far past large items."""
    if workers is not None and workers < 1:
        raise UsageError(f"workers must be at least 1, not {workers}.")
    workers = workers or usable_cores()
    pending: deque[Future[Output]] = deque()
    sizes: deque[int] = deque()
    held, most_items, most_bytes = 0, workers * _QUEUED_PER_WORKER, workers * _QUEUED_BYTES_PER_WORKER
    pool = ThreadPoolExecutor(workers)
    try:
        try:
            for item in items:
                pending.append(pool.submit(copy_context().run, function, item))
                sizes.append(bytes_of(item))
                held += sizes[-1]
                del item
                # The next item may be long in coming, so what is finished does not wait for it.
                while pending and (len(pending) >= most_items or held > most_bytes or pending[0].done()):
                    held -= sizes.popleft()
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
