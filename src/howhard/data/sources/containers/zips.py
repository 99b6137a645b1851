"""Read a zip file. Its directory says where each member lies, so workers fetch and unpack their own."""

import bz2
import io
import lzma
import struct
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from stat import S_ISLNK
from typing import Any

from howhard.core.errors import ImageError
from howhard.core.file_names import table_name
from howhard.data.sources.containers.members import (
    DAMAGE,
    MAX_MEMBER_BYTES,
    Allowance,
    Member,
    images_among,
    too_large,
)
from howhard.data.sources.containers.tars import inner_members
from howhard.data.sources.refs import DAMAGED_ARCHIVE, FailedRef, ImageRef, StoredFile, StreamedRef
from howhard.data.sources.search import Search

_IS_ENCRYPTED, _HAS_UTF8_NAME, _UTF8_NAME_FIELD = 0x1, 0x800, 0x7075
# A member starts with a fixed header, which ends with the lengths of the two fields that follow it.
_HEADER = struct.Struct("<26xHH")
_MAX_HEADER_BYTES = _HEADER.size + 2 * 0xFFFF


def _unpack_lzma(packed: bytes, limit: int) -> bytes:
    """After a version and a length come five bytes of properties. With an unknown size, they make a .lzma header."""
    return lzma.LZMADecompressor(lzma.FORMAT_ALONE).decompress(packed[4:9] + b"\xff" * 8 + packed[9:], limit)


# zipfile puts a limit only on Deflate. A member of another kind that understates its size would fill the memory.
_UNPACKERS: dict[int, Callable[[bytes, int], bytes]] = {
    zipfile.ZIP_STORED: lambda packed, limit: packed[:limit],
    zipfile.ZIP_DEFLATED: lambda packed, limit: zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, limit),
    zipfile.ZIP_BZIP2: lambda packed, limit: bz2.BZ2Decompressor().decompress(packed, limit),
    zipfile.ZIP_LZMA: _unpack_lzma,
}
_DAMAGE: tuple[type[Exception], ...] = DAMAGE
if sys.version_info >= (3, 14):
    from compression import zstd

    _UNPACKERS[zipfile.ZIP_ZSTANDARD] = lambda packed, limit: zstd.ZstdDecompressor().decompress(packed, limit)
    _DAMAGE += (zstd.ZstdError,)


@dataclass(frozen=True, slots=True)
class ZipMemberRef(ImageRef):
    archive: StoredFile
    entry: zipfile.ZipInfo = field(repr=False)
    length: int
    """The most bytes that the header and the packed content can span."""

    def load(self) -> bytes:
        return _unpacked(self.entry, self.archive.read_range(self.entry.header_offset, self.length))

    def fingerprint(self) -> str:
        return f"{self.entry.file_size}:{self.entry.CRC}"

    def weight(self) -> int:
        return self.entry.file_size + self.length


def walk(archive: StoredFile, search: Search) -> Iterator[ImageRef]:
    with archive.open() as file:
        size = file.seek(0, io.SEEK_END)
        reader = _Reader(archive, file, size, Allowance(lambda: size))
        yield from images_among(archive.id, reader.members(search), search, partial(inner_members, reader.allowance))


@dataclass(frozen=True)
class _Reader:
    archive: StoredFile
    file: io.BufferedReader
    size: int
    allowance: Allowance

    def members(self, search: Search) -> Iterator[Member]:
        try:
            opened = zipfile.ZipFile(self.file)
        except (zipfile.BadZipFile, NotImplementedError) as error:
            raise zipfile.BadZipFile("it has no readable zip directory, so it may be cut short") from error
        with opened:
            entries = sorted(opened.infolist(), key=lambda entry: entry.header_offset)
            ends = [*(entry.header_offset for entry in entries[1:]), self.size]
            for entry, end in zip(entries, ends, strict=False):
                if (name := _name(entry, search.encoding)).endswith("/"):
                    continue
                if "\\x" in name:
                    search.notes.setdefault("zip names", _ESCAPES_NOTE.format(self.archive.id, name))
                length = max(min(end - entry.header_offset, _MAX_HEADER_BYTES + entry.compress_size), 0)
                yield Member(
                    name,
                    max(entry.file_size, entry.compress_size),
                    not S_ISLNK(entry.external_attr >> 16),
                    partial(self._open, opened, entry, length),
                    partial(self._refer, entry, length),
                )

    def _refer(self, entry: zipfile.ZipInfo, length: int, image: str) -> ImageRef:
        self.allowance.spend(entry.file_size)
        ref = ZipMemberRef(image, self.archive, entry, length)
        if getattr(self.file.raw, "has_ranges", True):
            return ref
        # A plain web server would send the file from its start for each member.
        try:
            return StreamedRef(image, self._read(entry, length), ref.fingerprint(), ref)
        except ImageError as error:
            return FailedRef(image, error.status, str(error))

    def _open(self, opened: zipfile.ZipFile, entry: zipfile.ZipInfo, length: int) -> Any:
        self.allowance.spend(entry.file_size)
        if entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            with _explained(entry):
                return opened.open(entry)
        if max(entry.file_size, length) > MAX_MEMBER_BYTES:
            raise too_large()
        return io.BufferedReader(io.BytesIO(self._read(entry, length)))

    def _read(self, entry: zipfile.ZipInfo, length: int) -> bytes:
        self.file.seek(entry.header_offset)
        return _unpacked(entry, self.file.read(length))


_ESCAPES_NOTE = (
    "{} does not say which code page its names are in, so some bytes are written as escapes, as in {}. For letters, "
    "name it with `encoding=`: cp850 (Western), cp852 (Central European), cp866 (Cyrillic), gbk, big5, cp932, cp949…"
)


def _unpacked(entry: zipfile.ZipInfo, stored: bytes) -> bytes:
    with _explained(entry):
        start = _HEADER.size + sum(_HEADER.unpack_from(stored))
        content = _UNPACKERS[entry.compress_type](stored[start : start + entry.compress_size], entry.file_size or 1)
        if len(content) != entry.file_size or zlib.crc32(content) != entry.CRC:
            raise zipfile.BadZipFile
        return content


def _name(entry: zipfile.ZipInfo, encoding: str | None) -> str:
    """A name that is not declared UTF-8 is bytes, as on a disk or in a tar file. zipfile has read it as cp437."""
    if entry.flag_bits & _HAS_UTF8_NAME:
        return entry.filename.replace("\\", "/")
    declared = _declared_name(entry.extra)
    name = (declared or entry.filename.encode("cp437")).decode(
        "utf-8" if declared else encoding or "utf-8", "surrogateescape"
    )
    return table_name(name.replace("\\", "/"))


def _declared_name(fields: bytes) -> bytes:
    """WinRAR and Info-ZIP add the name in UTF-8, after a version and a checksum."""
    start = 0
    while start + 4 <= len(fields):
        kind, length = struct.unpack_from("<HH", fields, start)
        if kind == _UTF8_NAME_FIELD:
            return fields[start + 9 : start + 4 + length]
        start += 4 + length
    return b""


@contextmanager
def _explained(entry: zipfile.ZipInfo) -> Iterator[None]:
    if entry.flag_bits & _IS_ENCRYPTED:
        raise ImageError("unreadable", "The file has a password. Unpack the archive first.")
    try:
        yield
    except (NotImplementedError, KeyError) as error:
        raise ImageError("unreadable", "Python cannot unpack this file. Unpack the archive first.") from error
    except _DAMAGE as error:
        raise ImageError(DAMAGED_ARCHIVE, "The archive's copy of this file is damaged.") from error
