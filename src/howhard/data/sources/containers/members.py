"""What zip and tar files share. Nothing is unpacked to disk, so a member's name is only ever text."""

import lzma
import re
import struct
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from howhard.core.errors import ImageError
from howhard.core.file_names import is_image_name
from howhard.data.sources.containers.kinds import TAR, ZIP, kind_of
from howhard.data.sources.names import MEMBER_MARK
from howhard.data.sources.refs import DAMAGED_ARCHIVE, FailedRef, ImageRef
from howhard.data.sources.search import Search
from howhard.data.walking import is_in_hiding, kind_of_file

MAX_MEMBER_BYTES = 256 << 20
"""Lower than a loose file's limit, since several are held at once."""
DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, struct.error),
    *(EOFError, OSError, ValueError, IndexError, OverflowError, RecursionError, MemoryError),
)
"""What the standard library raises for packed data that is not as it should be."""

_FREE_BYTES, _MAX_EXPANSION = 32 << 20, 500
_TOO_DEEP = "Only a tar file directly inside another archive is opened. Unpack the outer archive first."


class Allowance:
    """How much an archive may unpack to, at all depths together. It keeps the cost in proportion to the file."""

    def __init__(self, packed_bytes: Callable[[], int]) -> None:
        """`packed_bytes` gives the file's size or, of a stream, how much has been read."""
        self._packed_bytes, self._spent = packed_bytes, 0

    def spend(self, count: int) -> None:
        self._spent += count
        if self._spent > _FREE_BYTES + _MAX_EXPANSION * self._packed_bytes():
            raise ImageError(
                "too_large",
                f"The file unpacks to over {_MAX_EXPANSION} times its size, which is the limit. "
                "If you trust it, unpack it first.",
            )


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


Reader = Callable[[Member], Iterator[Member]]


def images_among(archive: str, members: Iterator[Member], search: Search, inner: Reader | None) -> Iterator[ImageRef]:
    """`inner` reads a tar file that is among the members."""
    uses: Counter[str] = Counter()
    name = None
    try:
        for member in members:
            name = re.sub(r"^(\./)+", "", member.name)
            kind = kind_of(name)
            if reason := _reason_to_skip(name, member, is_archive=kind in (TAR, ZIP)):
                search.skipped[reason] += 1
                continue
            uses[name] += 1
            image = f"{archive}{MEMBER_MARK}{name}" + (f"#{uses[name]}" if uses[name] > 1 else "")
            if kind is TAR and inner:
                yield from images_among(image, inner(member), search, None)
            elif kind:
                yield FailedRef(image, "unreadable", _TOO_DEEP)
            elif member.size > MAX_MEMBER_BYTES:
                yield FailedRef(image, "too_large", str(too_large()))
            else:
                yield member.refer(image)
    except ImageError as error:
        yield FailedRef(archive, error.status, str(error))
    except DAMAGE as error:
        place = f"The last file reached was {name}" if name else "No file in it was read"
        reason = f"The archive is damaged ({str(error) or 'it is cut short'}). {place}. Fetch or make it again."
        yield FailedRef(archive, DAMAGED_ARCHIVE, reason)


def too_large() -> ImageError:
    limit = MAX_MEMBER_BYTES >> 20
    return ImageError("too_large", f"The file is over the limit of {limit} MiB in an archive. Unpack it first.")


def _reason_to_skip(name: str, member: Member, *, is_archive: bool) -> str | None:
    if is_in_hiding(name):
        return "hidden file"
    if not member.is_file:
        return "link in an archive"
    return None if is_archive or is_image_name(name) else kind_of_file(name)
