"""Notes that may name people or their files. A report is passed around, so it gets them without the names."""

from collections.abc import Sequence
from dataclasses import dataclass

from howhard.core.errors import some_of

_MAX_NAMES = 10


@dataclass(frozen=True)
class Remark:
    text: str
    private: Sequence[str] = ()

    def __str__(self) -> str:
        return f"{self.text.rstrip('.')}: {some_of(self.private, _MAX_NAMES)}." if self.private else self.text


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"
