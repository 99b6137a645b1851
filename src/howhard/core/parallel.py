"""Ordered work on all cores, in bounded memory."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import TypeVar

from howhard.core.cpu_quota import cpu_quota
from howhard.core.errors import UsageError

Item = TypeVar("Item")
Output = TypeVar("Output")

# Enough queued work that one slow image does not idle the other threads.
_QUEUED_PER_WORKER = 8
_QUEUED_BYTES_PER_WORKER = 32 << 20
_SECONDS_TO_GATHER, _SECONDS_TO_JUDGE = 0.1, 0.5
_BUSY = 0.75


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, cpu_quota()))


def thread_map(
    function: Callable[[Item], Output],
    items: Iterable[Item],
    workers: int | None = None,
    *,
    bytes_of: Callable[[Item], int] = lambda _: 0,
    spare: int = 0,
) -> Iterator[Output]:
    """Like `map`, on threads. Unlike `Executor.map`, it reads only a little ahead, and less far past large items.

    `spare` threads join only if cores stand idle, as on a slow disk. On busy cores they would get in the way.
    """
    if workers is not None and workers < 1:
        raise UsageError(f"workers must be at least 1, not {workers}.")
    workers = workers or usable_cores()
    pending: deque[Future[Output]] = deque()
    sizes: deque[int] = deque()
    held, most_items, most_bytes = 0, workers * _QUEUED_PER_WORKER, workers * _QUEUED_BYTES_PER_WORKER
    usual, wider = ThreadPoolExecutor(workers), ThreadPoolExecutor(workers + spare)
    pool, started, busy_cores = usual, (time.monotonic(), time.process_time()), _BUSY * min(workers, usable_cores())
    try:
        try:
            for item in items:
                pending.append(pool.submit(copy_context().run, function, item))
                sizes.append(bytes_of(item))
                held += sizes[-1]
                del item
                if len(pending) >= most_items:
                    # Waking for each result takes a core and the interpreter's lock from a worker.
                    wait([pending[most_items // 2]], _SECONDS_TO_GATHER)
                    if spare and _cores_used_since(*started) < busy_cores:
                        pool = wider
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
        for executor in (usual, wider):
            executor.shutdown(cancel_futures=True)


def _cores_used_since(clock: float, processor_time: float) -> float:
    """Infinite while it is too soon to tell."""
    elapsed = time.monotonic() - clock
    return (time.process_time() - processor_time) / elapsed if elapsed > _SECONDS_TO_JUDGE else math.inf
