"""The library never prints: long jobs report to a callback."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

Progress = Callable[[str, int, int | None], None]
"""Called with the stage's name, the items done, and their total if it is known."""


def track(items: Iterable[Item], stage: str, total: int | None, progress: Progress | None) -> Iterator[Item]:
    if progress is None:
        yield from items
        return
    progress(stage, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        progress(stage, done, total)
