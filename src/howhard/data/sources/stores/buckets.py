"""Files and folders at any other URL that fsspec knows."""

import io
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import fsspec

from howhard.core.errors import HowhardError, ImageError
from howhard.data.sources.names import as_id, origin_of, without_login
from howhard.data.sources.refs import StoredFile, check_file_size
from howhard.data.sources.stores import s3
from howhard.data.walking import Wanted, is_in_hiding, kind_of_file

# While one block is read, the next is on its way.
_READ_AHEAD = {"block_size": 8 << 20, "cache_type": "background", "cache_options": {"maxblocks": 3}}
# What file systems call the detail that changes with a file's content, surest first.
_VERSION_KEYS = ("ETag", "etag", "md5Hash", "blob_id", "mtime", "Last-Modified", "modify", "created")
_MAX_FOLDER_DEPTH = 32

Details = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class ObjectRef(StoredFile):
    url: str = field(repr=False)
    size: int | None = None
    version: str | None = None
    """Like the size, known only if a listing gave it."""

    @classmethod
    def at(cls, url: str, details: Details | None = None) -> "ObjectRef":
        known = (details.get("size"), _version(details)) if details else ()
        return cls(as_id(url), url, *known)

    def load(self) -> bytes:
        return self.load_if_changed(None)[0] or b""

    def load_if_changed(self, known: str | None) -> tuple[bytes | None, str | None]:
        if known and self.fingerprint() == known:
            return None, known
        with _explained(self.url):
            filesystem = filesystem_of(self.url)
            if self.size is None and s3.is_s3(self.url):
                content, details = s3.get_object(filesystem, self.url)
                return content, _version(details)
            ref = self._described()
            check_file_size(ref.size or 0)
            return bytes(filesystem.cat_file(self.url)), ref.version

    def open(self) -> io.BufferedReader:
        with _explained(self.url):
            if (size := self._described().size) is None:
                raise ImageError("unreadable", "The server does not give the file's size. Download it first.")
            file = filesystem_of(self.url).open(self.url, "rb", size=size, **_READ_AHEAD)
        return io.BufferedReader(_ExplainedFile(file, self.url))

    def read_range(self, start: int, length: int) -> bytes:
        with _explained(self.url):
            return bytes(filesystem_of(self.url).cat_file(self.url, start=start, end=start + length))

    def fingerprint(self) -> str | None:
        try:
            with _explained(self.url):
                return self._described().version
        except HowhardError:  # Reading the file will tell better what is wrong.
            return None

    def _described(self) -> "ObjectRef":
        return ObjectRef.at(self.url, filesystem_of(self.url).info(self.url)) if self.size is None else self


class _ExplainedFile(io.RawIOBase):
    """Keeps a failure of the network from being taken for damage to the container that is being read."""

    def __init__(self, file: Any, url: str) -> None:
        self._file, self._url = file, url

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _explained(self._url):
            return int(self._file.readinto(buffer))

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._file.seek(offset, whence))

    def close(self) -> None:
        self._file.close()
        super().close()


def walk_url(url: str, wanted: Wanted, skipped: Counter[str]) -> Iterator[ObjectRef]:
    """The wanted files below a URL, or the one that it names. Others are counted in `skipped`.

    The listing comes first, since credentials that are limited to a prefix allow nothing else.
    """
    folder, is_empty = url.removesuffix("/") + "/", True
    try:
        with _explained(url, is_folder=True):
            filesystem = filesystem_of(url)
            for name, details in (s3.list_objects if s3.is_s3(url) else _list_files)(filesystem, folder):
                is_empty = False
                if is_in_hiding(name):
                    skipped["hidden file"] += 1
                elif wanted(name):
                    yield ObjectRef.at(folder + name, details)
                else:
                    skipped[kind_of_file(name)] += 1
            if is_empty and not (s3.is_s3(url) and url == folder) and filesystem.info(url)["type"] != "directory":
                yield ObjectRef.at(url)
    except ImageError as error:
        # Not a failed row, since there is no telling how many images the name stands for.
        problem = "there is no such bucket, folder or file. Check the name."
        raise HowhardError(f"Cannot read {without_login(url)}: {problem}") from error


def _list_files(filesystem: Any, folder: str, below: str = "") -> Iterator[tuple[str, Details]]:
    if below.count("/") > _MAX_FOLDER_DEPTH:
        raise HowhardError(f"{without_login(folder)} is over {_MAX_FOLDER_DEPTH} folders deep. Is a link looping?")
    listing = filesystem.ls(folder + below, detail=True) if below or filesystem.isdir(folder) else []
    for details in sorted(listing, key=lambda details: (details["type"] == "directory", details["name"])):
        name = below + details["name"].rstrip("/").rpartition("/")[2]
        if details["type"] == "directory":
            yield from _list_files(filesystem, folder, f"{name}/")
        elif not details["name"].endswith("/"):
            yield name, details


def _version(details: Details) -> str | None:
    return next((f"{details.get('size')}:{details[key]}" for key in _VERSION_KEYS if details.get(key)), None)


def filesystem_of(url: str) -> Any:
    # fsspec sees only the origin, since it would follow a `::` in the rest of the name to another host.
    return _filesystem(origin_of(url), os.getpid())


def forget_connections() -> None:
    """The next read starts afresh, with the credentials as they are then."""
    _filesystem.cache_clear()


@lru_cache(64)
def _filesystem(origin: str, process: int) -> Any:
    """The process is only part of the cache's key: a forked one cannot use its parent's connections."""
    options = s3.s3_options() | {"skip_instance_cache": True} if s3.is_s3(origin) else {}
    try:
        return fsspec.url_to_fs(f"{origin}/", use_listings_cache=False, **options)[0]
    except (ImportError, ValueError) as error:
        raise HowhardError(f"Cannot read {without_login(origin)}: {_words(origin, error)}.") from None


@contextmanager
def _explained(url: str, *, is_folder: bool = False) -> Iterator[None]:
    """A fault of this one file is an `ImageError`. One that would fail every file stops the run."""
    try:
        yield
    except HowhardError:
        raise
    except Exception as error:  # Each file system has exceptions of its own, whose words may hold the login.
        code = s3.error_code(error)
        if isinstance(error, FileNotFoundError) and code != "NoSuchBucket":
            raise ImageError("missing", "The file does not exist.") from None
        if code in ("InvalidObjectState", "AccessDenied") and not is_folder:
            raise ImageError("unreadable", f"The file cannot be fetched ({_words(url, error)}).") from None
        forget_connections()
        raise HowhardError(f"Cannot read {without_login(url)}: {_fault_of_store(url, error)}") from None


def _fault_of_store(url: str, error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "the bucket does not exist. Check its name, and AWS_ENDPOINT_URL if it is not on AWS."
    if isinstance(error, PermissionError) or "Credential" in type(error).__name__:
        hint = s3.CREDENTIALS_HINT if s3.is_s3(url) else "Check the credentials."
        return f"the credentials are wrong or missing, or do not reach this far ({_words(url, error)}). {hint}"
    return f"{_words(url, error)}. Check the address and the connection."


def _words(url: str, error: BaseException) -> str:
    """A file system may quote any part of the address by itself."""
    text = str(error)
    for secret in filter(None, ((origin_of(url) or "").partition("://")[2].rpartition("@")[0], url.partition("?")[2])):
        text = text.replace(secret, "…")
    return " ".join(map(without_login, text.split())).rstrip(".") or type(error).__name__
