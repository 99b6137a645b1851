"""A reference to one image, whatever holds it."""

import hashlib
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from io import BufferedReader

from howhard.core.errors import ImageError
from howhard.data.images.decoder import Pixels
from howhard.data.sources.names import as_id

MAX_FILE_BYTES = 2 << 30
DAMAGED_ARCHIVE = "damaged_archive"

_TO_READ = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_PIPE_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class ImageRef(ABC):
    """One image that has not been read yet. Subclass it to score from a store of your own, under your own names.

    It must be cheap to make, and safe to send to another thread or process.

    Args:
        id: The `image` column's value.

    Example:
        >>> from dataclasses import dataclass
        >>> from pathlib import Path
        >>> @dataclass(frozen=True)
        ... class Blob(howhard.ImageRef):
        ...     def load(self):
        ...         return min(Path("photos").iterdir()).read_bytes()
        >>> howhard.score([Blob("product 17")]).images
        ['product 17']
    """

    id: str

    @abstractmethod
    def load(self) -> Pixels:
        """What the decoder takes. Raises `ImageError` if this one image cannot be had."""

    def fingerprint(self) -> str | None:
        """Changes when the image does, and is cheaper than reading it. None if there is no such thing."""
        return None

    def load_if_changed(self, known: str | None) -> tuple[Pixels | None, str | None]:
        """The image and its fingerprint. If that is still the `known` one, there is no need of the image."""
        fingerprint = self.fingerprint()
        return (None if known and fingerprint == known else self.load()), fingerprint

    def weight(self) -> int:
        """The bytes that it holds or will unpack, where known. Few heavy images are worked on at once."""
        return 0


@dataclass(frozen=True, slots=True)
class StoredFile(ImageRef):
    """A whole file, here or at a URL. It may be a container, which is read in parts."""

    @abstractmethod
    def load(self) -> bytes: ...

    @abstractmethod
    def open(self) -> BufferedReader: ...

    @abstractmethod
    def read_range(self, start: int, length: int) -> bytes:
        """Fewer bytes than `length` if the file ends first."""


@dataclass(frozen=True, slots=True)
class FileRef(StoredFile):
    path: str

    @classmethod
    def at(cls, path: str) -> "FileRef":
        return cls(as_id(path), path)

    def load(self) -> bytes:
        return self._read(self.size())

    def size(self) -> int:
        return self._status().st_size

    def fingerprint(self) -> str | None:
        try:
            return _fingerprint(self._status())
        except ImageError:
            return None

    def load_if_changed(self, known: str | None) -> tuple[bytes | None, str]:
        fingerprint = _fingerprint(status := self._status())
        return (None if fingerprint == known else self._read(status.st_size)), fingerprint

    def open(self) -> BufferedReader:
        try:
            return open(self.path, "rb")  # noqa: PTH123
        except (OSError, ValueError) as error:
            raise self._failure(error) from error

    def read_range(self, start: int, length: int) -> bytes:
        try:
            with self.open() as file:
                file.seek(start)
                return file.read(length)
        except (OSError, ValueError, OverflowError) as error:
            raise self._failure(error) from error

    def _status(self) -> os.stat_result:
        try:
            return os.stat(self.path)  # noqa: PTH116
        except (OSError, ValueError) as error:
            raise self._failure(error) from error

    def _read(self, size: int) -> bytes:
        """`open` and `read` would make seven system calls, and each is a turn at the interpreter's lock."""
        check_file_size(size)
        parts, length = [], 0
        try:
            file = os.open(self.path, _TO_READ)
            try:
                # A pipe has no size.
                while (length < size or not size) and (part := os.read(file, size or _PIPE_BYTES)):
                    parts.append(part)
                    check_file_size(length := length + len(part))
            finally:
                os.close(file)
        except OSError as error:
            raise self._failure(error) from error
        return b"".join(parts)

    def _failure(self, error: Exception) -> ImageError:
        if not isinstance(error, FileNotFoundError):
            return ImageError("unreadable", f"The file cannot be read ({getattr(error, 'strerror', None) or error}).")
        is_link = os.path.islink(self.path)  # noqa: PTH114
        return ImageError("missing", "The link's target does not exist." if is_link else "The file does not exist.")


@dataclass(frozen=True, slots=True)
class MemoryRef(ImageRef):
    pixels: Pixels = field(repr=False)

    def load(self) -> Pixels:
        return self.pixels

    def weight(self) -> int:
        if isinstance(self.pixels, bytes):
            return len(self.pixels)
        return self.pixels.nbytes if hasattr(self.pixels, "nbytes") else 4 * self.pixels.width * self.pixels.height


@dataclass(frozen=True, slots=True)
class StreamedRef(MemoryRef):
    """A member of a container that was read in passing."""

    version: str | None = None
    """A fingerprint that is cheaper than a digest of the content."""
    place: ImageRef | None = None
    """Where it lies, if it can be read again without the members before it."""

    def fingerprint(self) -> str | None:
        return self.version or (digest_of(self.pixels) if isinstance(self.pixels, bytes) else None)


@dataclass(frozen=True, slots=True)
class FailedRef(ImageRef):
    """Something that should have held images and did not, so that it gets a failed row."""

    status: str
    reason: str

    def load(self) -> Pixels:
        raise ImageError(self.status, self.reason)


def is_named_by_place(ref: ImageRef) -> bool:
    """Whether its id is enough to find it again. It is not for an image in memory, or a reference of the user's own."""
    return type(ref) is not MemoryRef and type(ref).__module__.startswith("howhard.")


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def check_file_size(size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise ImageError("too_large", f"The file is over the limit of {limit >> 20:,} MiB.")


def _fingerprint(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
