"""Reading text, and writing files and folders so that they appear whole or not at all."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from howhard.core.errors import HowhardError

StrPath = str | os.PathLike[str]

IMAGE_ENDINGS = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".jp2", ".j2k", ".jpf", ".jpx", ".png", ".apng", ".gif"}
    | {".bmp", ".webp", ".avif", ".heic", ".heif", ".hif", ".tif", ".tiff", ".ppm", ".pgm", ".pbm", ".pnm"}
)

HEATMAP_SUFFIX = ".heat.jpg"
"""Our own pictures end so, and are never taken for a user's images."""


def is_system_litter(name: str) -> bool:
    """Files and folders that operating systems and editors leave among a user's own."""
    return name.startswith("._") or name in {".DS_Store", "__MACOSX", ".ipynb_checkpoints", ".git", "@eaDir"}


def is_image_name(name: str) -> bool:
    is_users = not is_system_litter(name) and not name.endswith(HEATMAP_SUFFIX)
    return is_users and name[name.rfind(".") :].lower() in IMAGE_ENDINGS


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


def decode_text(data: bytes, source: object) -> str:
    """Text in whichever encoding it was saved, with `\\n` line ends."""
    import chardet

    # With DOS's code pages in the running, a lone é in a Windows file is taken for Θ.
    era = chardet.EncodingEra.MODERN_WEB
    encoding = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise HowhardError(f"{source} is not a text file.")
    return data.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: StrPath) -> str:
    return decode_text(read_bytes(path), path)


def cache_folder(name: str) -> Path:
    """Where results that can be computed again are kept. `HOWHARD_CACHE` moves it."""
    import platformdirs

    return Path(os.environ.get("HOWHARD_CACHE") or platformdirs.user_cache_path("howhard")) / name


def _beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex[:12]}.partial")


@contextmanager
def atomic_file(path: StrPath, *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` if the block succeeds."""
    with explained("write", path):
        target = Path(path).resolve()
        scratch = _beside(target)
        try:
            yield scratch
            if durable:
                with scratch.open("r+b") as written:
                    os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with atomic_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def require_new_folder(path: StrPath) -> None:
    """Call before long work, so that a taken name fails early."""
    folder = Path(path)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise HowhardError(f"{path} already exists and is never overwritten. Choose a new folder.")


@contextmanager
def atomic_folder(path: StrPath) -> Iterator[Path]:
    """Yield a scratch folder, which becomes the new folder `path` if the block succeeds."""
    require_new_folder(path)
    with explained("write", path):
        target = Path(path).resolve()
        scratch = _beside(target)
        scratch.mkdir()
        try:
            yield scratch
            if target.exists():
                target.rmdir()
            scratch.rename(target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
