"""Read a zip file. Its directory says where each member lies, so workers fetch and unpack their own."""

import io
import lzma
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from stat import S_ISLNK
from typing import IO

from howhard.core.errors import ImageError
from howhard.data.sources.members import Member
from howhard.data.sources.refs import DAMAGED_ARCHIVE, ImageRef, StoredFile

DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError, OSError, ValueError)
"""What the standard library raises for packed data that is not as it should be."""

_IS_ENCRYPTED, _HAS_UTF8_NAME = 0x1, 0x800
# A member starts with a fixed header, which ends with the lengths of the two fields that follow it.
_HEADER = struct.Struct("<26xHH")
_MAX_HEADER_BYTES = _HEADER.size + 2 * 0xFFFF


@dataclass(frozen=True, slots=True)
class ZipMemberRef(ImageRef):
    archive: StoredFile
    entry: zipfile.ZipInfo = field(repr=False)
    length: int
    """The most bytes that the header and the packed content can span."""

    def load(self) -> bytes:
        packed = io.BytesIO(self.archive.read_range(self.entry.header_offset, self.length))
        with _explained(self.entry):
            packed.seek(sum(_HEADER.unpack(packed.read(_HEADER.size))), io.SEEK_CUR)
            return zipfile.ZipExtFile(packed, "r", self.entry).read(self.entry.file_size)

    def fingerprint(self) -> str:
        return f"{self.entry.file_size}:{self.entry.CRC}"


def zip_members(file: IO[bytes], archive: StoredFile) -> Iterator[Member]:
    try:
        opened = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise zipfile.BadZipFile("it has no readable zip directory, so it may be cut short") from error
    with opened:
        entries = sorted(opened.infolist(), key=lambda entry: entry.header_offset)
        ends = [*(entry.header_offset for entry in entries[1:]), opened.start_dir]
        for entry, end in zip(entries, ends, strict=False):
            if (name := _name(entry)).endswith("/"):
                continue
            length = min(end - entry.header_offset, _MAX_HEADER_BYTES + entry.compress_size)
            yield Member(
                name,
                max(entry.file_size, entry.compress_size),
                not S_ISLNK(entry.external_attr >> 16),
                partial(_open, opened, entry),
                partial(ZipMemberRef, archive=archive, entry=entry, length=max(length, 0)),
            )


def _name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _HAS_UTF8_NAME:
        # macOS and Linux write UTF-8 without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _open(opened: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    with _explained(entry):
        return opened.open(entry)


@contextmanager
def _explained(entry: zipfile.ZipInfo) -> Iterator[None]:
    if entry.flag_bits & _IS_ENCRYPTED:
        raise ImageError("unreadable", "The file has a password. Unpack the archive first.")
    try:
        yield
    except NotImplementedError as error:
        raise ImageError("unreadable", "Python cannot unpack this file. Unpack the archive first.") from error
    except DAMAGE as error:
        raise ImageError(DAMAGED_ARCHIVE, "The archive's copy of this file is damaged.") from error
