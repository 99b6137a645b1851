"""Keep Polars usable in a forked process, such as a worker of `multiprocessing.Pool` or of a `DataLoader`.

A fork inherits Polars' thread pool without its threads, so a lazy query, a sort or a read or write of a file would wait
for ever. Making a frame, pickling it and reading its cells need no pool.
"""

import os
import pickle
import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from howhard.core.errors import HowhardError

Arguments = ParamSpec("Arguments")
Output = TypeVar("Output")

_SERVE = "import sys, pickle; sys.path[:] = pickle.load(sys.stdin.buffer); import howhard.core.forks as f; f._serve()"
_has_lost_pool = False


def has_lost_pool() -> bool:
    return _has_lost_pool


def fork_safe(function: Callable[Arguments, Output]) -> Callable[Arguments, Output]:
    """In a forked process, run `function` in a fresh one. Its arguments and its result must pickle."""

    @wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Output:
        if not _has_lost_pool:
            return function(*arguments, **options)
        # Not multiprocessing, which lets no worker of a pool have children.
        import subprocess

        request = pickle.dumps(sys.path) + pickle.dumps((call, arguments, options))
        fresh = subprocess.run([sys.executable, "-P", "-c", _SERVE], input=request, capture_output=True)
        if fresh.returncode:
            raise HowhardError(f"A process started for Polars failed: {fresh.stderr.decode(errors='replace')}")
        result: Output
        result, error = pickle.loads(fresh.stdout)
        if error:
            raise error
        return result

    return call


def _serve() -> None:
    function, arguments, options = pickle.load(sys.stdin.buffer)
    try:
        pickle.dump((function(*arguments, **options), None), sys.stdout.buffer)
    except Exception as error:
        pickle.dump((None, error), sys.stdout.buffer)


def _note_fork() -> None:
    global _has_lost_pool
    _has_lost_pool = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
