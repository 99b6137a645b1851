"""Read a tar file from front to back, in memory that does not grow."""

import bz2
import gzip
import lzma
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BufferedReader, BytesIO
from typing import Any

from howhard.core.errors import ImageError
from howhard.data.sources.containers.members import Allowance, Member, images_among
from howhard.data.sources.refs import DAMAGED_ARCHIVE, FileRef, ImageRef, StoredFile, StreamedRef
from howhard.data.sources.search import Search

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\0": lzma.open,
}
_MAX_HEADER_BYTES = 16 << 20
_STEP_BYTES = 1 << 20
_END_MARK = bytes(tarfile.BLOCKSIZE)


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

    def weight(self) -> int:
        return self.size


def walk(archive: StoredFile, search: Search) -> Iterator[ImageRef]:
    with archive.open() as file:
        allowance = Allowance(file.tell)
        members = _members(file, allowance, archive if isinstance(archive, FileRef) else None)
        yield from images_among(archive.id, members, search, partial(inner_members, allowance))


def inner_members(allowance: Allowance, member: Member) -> Iterator[Member]:
    with member.open() as file:
        yield from _members(file, allowance, None)


def _members(file: BufferedReader, allowance: Allowance, local: FileRef | None) -> Iterator[Member]:
    """The content, not the name, decides the compression. `local` is where `file` can be opened again."""
    start = file.peek(16)
    unpack = next((unpack for magic, unpack in _UNPACKERS.items() if start.startswith(magic)), None)
    with unpack(file) if unpack else file as unpacked:
        stream = _Stream(unpacked, allowance if unpack else None)
        # Reading past an end mark finds shards that were joined with `cat`, and a compressed file's checksum.
        while True:
            for tar, header in _headers(stream):
                if header.issparse():
                    allowance.spend(header.size)
                refer = partial(_refer, tar, header, None if unpack else local)
                yield Member(header.name, header.size, header.isreg(), partial(tar.extractfile, header), refer)
            if not stream.pass_end_marks():
                return


def _headers(stream: "_Stream") -> Iterator[tuple[tarfile.TarFile, tarfile.TarInfo]]:
    stream.header_bytes = 0
    tar: Any = tarfile.TarFile(fileobj=stream, encoding="utf-8", errors="backslashreplace")  # type: ignore[arg-type]
    while header := tar.next():
        # Before Python 3.13 there is no public way to keep tarfile from holding every header.
        tar.members.clear()
        stream.header_bytes = None
        if header.size < 0:
            raise tarfile.ReadError("a tar header has an impossible size")
        if not header.isdir():
            yield tar, header
        stream.header_bytes = 0
    # tarfile takes a damaged header, or a file that stops short, for the archive's end.
    if stream.last_read != _END_MARK:
        is_cut = len(stream.last_read) < tarfile.BLOCKSIZE
        raise tarfile.ReadError("it is cut short" if is_cut else "a tar header is not valid")


def _refer(tar: Any, header: tarfile.TarInfo, local: FileRef | None, image: str) -> ImageRef:
    if local and not header.issparse():
        return SliceRef(image, local, header.offset_data, header.size)
    return StreamedRef(image, tar.extractfile(header).read())


class _Stream:
    """The file as tarfile sees it. tarfile would read a header of any size, and unpack any amount to get past it."""

    def __init__(self, file: Any, allowance: Allowance | None) -> None:
        self._file, self._allowance = file, allowance
        self._position, self._put_back = 0, b""
        self.header_bytes: int | None = None
        """Counts what is read while a header is being looked for."""
        self.last_read = b""

    def read(self, size: int) -> bytes:
        if self.header_bytes is not None:
            self.header_bytes += size
            if size < 0 or self.header_bytes > _MAX_HEADER_BYTES:
                raise tarfile.ReadError("a tar header has an impossible size")
        content = BytesIO()
        while content.tell() < size and (part := self._step(size - content.tell())):
            content.write(part)
        self.last_read = content.getvalue()
        return self.last_read

    def seek(self, position: int) -> None:
        if position < self._position:
            raise tarfile.ReadError("a tar header has an impossible size")
        if not self._allowance:
            self._position = self._file.seek(position)
        while self._position < position and self._step(position - self._position):
            pass

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def pass_end_marks(self) -> bool:
        """Whether another archive follows."""
        while (block := self.read(tarfile.BLOCKSIZE)) == _END_MARK:
            pass
        self._put_back, self._position = block, self._position - len(block)
        return any(block)

    def _step(self, size: int) -> bytes:
        part, self._put_back = self._put_back or self._file.read(min(size, _STEP_BYTES)), b""
        self._position += len(part)
        if self._allowance:
            self._allowance.spend(len(part))
        return bytes(part)
