"""One entry of an archive, as the zip and tar readers both give it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from howhard.data.sources.refs import ImageRef

MAX_MEMBER_BYTES = 256 << 20
"""Lower than a loose file's limit: a few kilobytes can unpack to this, and several are held at once."""


@dataclass(frozen=True, slots=True)
class Member:
    """Valid only until the reader moves on to the next."""

    name: str
    size: int
    is_file: bool
    """False for a link or a device."""
    open: Callable[[], Any]
    """The content, as a binary file that can `peek`."""
    refer: Callable[[str], ImageRef]
    """A lasting reference, under the given id."""
