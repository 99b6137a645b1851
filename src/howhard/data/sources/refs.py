"""A reference to one image, whatever holds it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path

from howhard.core.errors import ImageError
from howhard.data.images.decoder import Pixels

MAX_FILE_BYTES = 2 << 30
DAMAGED_ARCHIVE = "damaged_archive"


@dataclass(frozen=True, slots=True)
class ImageRef(ABC):
    """Cheap to make, and safe to send to another thread or process."""

    id: str
    """The `image` column's value."""

    @abstractmethod
    def load(self) -> Pixels:
        """What the decoder takes. Raises `ImageError` if this one image cannot be had."""

    def fingerprint(self) -> str | None:
        """Changes when the image does, and is cheaper than reading it. None if there is no such thing."""
        return None


@dataclass(frozen=True, slots=True)
class StoredFile(ImageRef):
    """A whole file, here or at a URL. It may be an archive, which is read in parts."""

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
        file = Path(self.path)
        with self._explained():
            check_file_size(file.stat().st_size)
            return file.read_bytes()

    def open(self) -> BufferedReader:
        with self._explained():
            return Path(self.path).open("rb")

    def read_range(self, start: int, length: int) -> bytes:
        with self._explained(), self.open() as file:
            file.seek(start)
            return file.read(length)

    def fingerprint(self) -> str | None:
        try:
            status = Path(self.path).stat()
        except (OSError, ValueError):
            return None
        return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            is_link = Path(self.path).is_symlink()
            problem = "The link's target does not exist." if is_link else "The file does not exist."
            raise ImageError("missing", problem) from error
        except (OSError, ValueError) as error:
            raise ImageError("unreadable", f"The file cannot be read ({error}).") from error


@dataclass(frozen=True, slots=True)
class MemoryRef(ImageRef):
    pixels: Pixels = field(repr=False)

    def load(self) -> Pixels:
        return self.pixels


@dataclass(frozen=True, slots=True)
class FailedRef(ImageRef):
    """Something that should have held images and did not, so that it gets a failed row."""

    status: str
    reason: str

    def load(self) -> Pixels:
        raise ImageError(self.status, self.reason)


def as_id(name: str) -> str:
    """Tables are UTF-8, so bytes of a name that are not become escapes."""
    return os.fsencode(name).decode(errors="backslashreplace")


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ImageError("too_large", f"The file is over the limit of {MAX_FILE_BYTES >> 30} GiB.")
