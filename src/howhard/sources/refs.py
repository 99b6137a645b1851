"""A reference to one image, whatever holds it."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

from howhard.errors import ImageError
from howhard.images.decoder import Pixels

MAX_FILE_BYTES = 2 << 30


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
class FileRef(ImageRef):
    path: str

    @classmethod
    def at(cls, path: str) -> "FileRef":
        # Tables are UTF-8, so bytes of a name that are not become escapes.
        return cls(os.fsencode(path).decode(errors="backslashreplace"), path)

    def load(self) -> bytes:
        file = Path(self.path)
        try:
            check_file_size(file.stat().st_size)
            return file.read_bytes()
        except FileNotFoundError as error:
            problem = "The link's target does not exist." if file.is_symlink() else "The file does not exist."
            raise ImageError("missing", problem) from error
        except (OSError, ValueError) as error:
            raise ImageError("unreadable", f"The file cannot be read ({error}).") from error

    def fingerprint(self) -> str | None:
        try:
            status = Path(self.path).stat()
        except (OSError, ValueError):
            return None
        return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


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


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ImageError("too_large", f"The file is over the limit of {MAX_FILE_BYTES >> 30} GiB.")
