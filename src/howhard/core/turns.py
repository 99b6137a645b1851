"""A lock that survives a fork."""

import os
import threading
from weakref import WeakSet


class Turn:
    """A forked child finds it free: the thread that held it does not exist there, and would never let go."""

    def __init__(self) -> None:
        self.free()
        _ALL.add(self)

    def free(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


def _free_all() -> None:
    for turn in _ALL:
        turn.free()


_ALL: WeakSet[Turn] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_all)
