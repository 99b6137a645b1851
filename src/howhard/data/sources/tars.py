"""Read a tar file from front to back, in memory that does not grow."""

import bz2
import gzip
import hashlib
import lzma
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from io import BufferedReader
from typing import Any, Self

from howhard.core.errors import ImageError
from howhard.data.sources.members import Member
from howhard.data.sources.refs import DAMAGED_ARCHIVE, FileRef, ImageRef

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\0": lzma.open,
}
_EXTENDED_HEADERS = (
    *(tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE),
    *(tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK),
)
_MAX_HEADER_BYTES = 16 << 20


@dataclass(frozen=True, slots=True)
class SliceRef(ImageRef):
    """A member of an uncompressed local tar. The worker reads it, as it would a loose file."""

    archive: FileRef
    start: int
    size: int

    def load(self) -> bytes:
        content = self.archive.read_range(self.start, self.size)
        if len(content) < self.size:
            raise ImageError(DAMAGED_ARCHIVE, "The archive ends in the middle of this file.")
        return content

    def fingerprint(self) -> str | None:
        return self.archive.fingerprint()


@dataclass(frozen=True, slots=True)
class StreamedRef(ImageRef):
    """A member that could only be read in passing."""

    content: bytes = field(repr=False)

    def load(self) -> bytes:
        return self.content

    def fingerprint(self) -> str:
        return hashlib.sha256(self.content).hexdigest()[:32]


class _StrictHeader(tarfile.TarInfo):
    """`tarfile` takes a damaged header, or a file that stops short, for the archive's end."""

    @classmethod
    def fromtarfile(cls, tar: Any) -> Self:
        try:
            header = super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            kind = type(error).__name__
            if kind == "EOFHeaderError" or (kind == "EmptyHeaderError" and tar.is_past_end_mark):
                tar.is_past_end_mark = True
                raise
            is_cut = kind in ("EmptyHeaderError", "TruncatedHeaderError")
            raise tarfile.ReadError("it is cut short" if is_cut else "a tar header is not valid") from error
        tar.is_past_end_mark = False
        return header

    def _proc_member(self, tar: tarfile.TarFile) -> Any:
        """The hook that `tarfile` leaves to subclasses. It would read an extended header of any size."""
        if self.size < 0 or (self.type in _EXTENDED_HEADERS and self.size > _MAX_HEADER_BYTES):
            raise tarfile.ReadError("a tar header has an impossible size")
        return super()._proc_member(tar)  # type: ignore[misc]


class _Tar(tarfile.TarFile):
    tarinfo = _StrictHeader
    is_past_end_mark = False
    members: list[tarfile.TarInfo]


def tar_members(file: BufferedReader, local: FileRef | None = None) -> Iterator[Member]:
    """The content, not the name, decides the compression. `local` is where `file` can be opened again."""
    start = file.peek(16)
    unpack = next((unpack for magic, unpack in _UNPACKERS.items() if start.startswith(magic)), None)
    # Reading past the end mark finds shards that were joined with `cat`, and a compressed file's checksum.
    stream = unpack(file) if unpack else file
    with stream, _Tar(fileobj=stream, ignore_zeros=True, encoding="utf-8", errors="backslashreplace") as tar:
        while header := tar.next():
            tar.members.clear()
            if not header.isdir():
                refer = partial(_refer, tar, header, None if unpack else local)
                yield Member(header.name, header.size, header.isreg(), partial(tar.extractfile, header), refer)


def _refer(tar: Any, header: tarfile.TarInfo, local: FileRef | None, image: str) -> ImageRef:
    if local and not header.issparse():
        return SliceRef(image, local, header.offset_data, header.size)
    return StreamedRef(image, tar.extractfile(header).read())
