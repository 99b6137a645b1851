"""Paths, and reading files with errors that name them."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from howhard.core.errors import HowhardError

StrPath = str | os.PathLike[str]


@contextmanager
def explained(action: str, path: StrPath) -> Iterator[None]:
    """Turn the system's errors into one that names the file."""
    try:
        yield
    except OSError as error:
        raise HowhardError(f"Cannot {action} {path}: {error.strerror or error}.") from error


def read_bytes(path: StrPath) -> bytes:
    with explained("read", path):
        return Path(path).read_bytes()


def sha256_of(path: StrPath) -> str:
    with explained("read", path), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cache_folder(name: str) -> Path:
    """Where results that can be computed again are kept. `HOWHARD_CACHE` moves it."""
    import platformdirs

    return Path(os.environ.get("HOWHARD_CACHE") or platformdirs.user_cache_path("howhard")) / name
