"""Files and folders at any URL that fsspec knows."""

import io
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from howhard.core.errors import HowhardError, ImageError
from howhard.data.sources import s3
from howhard.data.sources.names import is_image_or_archive_name, is_in_hiding, without_login
from howhard.data.sources.refs import StoredFile, as_id, check_file_size
from howhard.data.sources.storage import explained, filesystem_of
from howhard.data.walking import kind_of_file

# While one block is read, the next is on its way.
_READ_AHEAD = {"block_size": 8 << 20, "cache_type": "background", "cache_options": {"maxblocks": 3}}
# What file systems call the detail that changes with a file's content, surest first.
_VERSION_KEYS = ("ETag", "etag", "md5Hash", "blob_id", "mtime", "Last-Modified", "modify", "created")
_MAX_FOLDER_DEPTH = 32

Details = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class UrlRef(StoredFile):
    url: str = field(repr=False)
    size: int | None = None
    version: str | None = None
    """Like the size, known only if a listing gave it."""

    @classmethod
    def at(cls, url: str, details: Details | None = None) -> "UrlRef":
        known = (details.get("size"), _version(details)) if details else ()
        return cls(as_id(without_login(url)), url, *known)

    def load(self) -> bytes:
        with explained(self.url, is_listed=self.size is not None):
            check_file_size(self._size() or 0)
            return bytes(filesystem_of(self.url).cat_file(self.url))

    def open(self) -> io.BufferedReader:
        with explained(self.url):
            if (size := self._size()) is None:
                raise ImageError("unreadable", "The server does not give the file's size. Download it first.")
            file = filesystem_of(self.url).open(self.url, "rb", size=size, **_READ_AHEAD)
        return io.BufferedReader(_ExplainedFile(file, self.url))

    def read_range(self, start: int, length: int) -> bytes:
        with explained(self.url):
            content = bytes(filesystem_of(self.url).cat_file(self.url, start=start, end=start + length))
        # A plain web server ignores the range, and sends the whole file.
        return content[start : start + length] if len(content) > length else content

    def fingerprint(self) -> str | None:
        try:
            with explained(self.url):
                return self.version or _version(filesystem_of(self.url).info(self.url))
        except ImageError:
            return None

    def _size(self) -> int | None:
        return filesystem_of(self.url).info(self.url).get("size") if self.size is None else self.size


class _ExplainedFile(io.RawIOBase):
    """Keeps a failure of the network from being taken for damage to the archive that is being read."""

    def __init__(self, file: Any, url: str) -> None:
        self._file, self._url = file, url

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with explained(self._url):
            return int(self._file.readinto(buffer))

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._file.seek(offset, whence))

    def close(self) -> None:
        self._file.close()
        super().close()


def is_remote_folder(url: str) -> bool:
    """A name that is not there is an error, since there is no telling how many images it stands for."""
    try:
        with explained(url):
            return bool(filesystem_of(url).info(url)["type"] == "directory")
    except ImageError as error:
        raise HowhardError(
            f"Cannot read {without_login(url)}: there is no such bucket, folder or file. Check the name."
        ) from error


def walk_url(url: str, skipped: Counter[str]) -> Iterator[UrlRef]:
    """The images and archives below a folder's URL. Other files are counted in `skipped`."""
    folder = url.removesuffix("/") + "/"
    with explained(url):
        for name, details in (s3.list_objects if s3.is_s3(url) else _list_files)(filesystem_of(url), folder):
            if is_in_hiding(name):
                skipped["hidden file"] += 1
            elif is_image_or_archive_name(name):
                yield UrlRef.at(folder + name, details)
            else:
                skipped[kind_of_file(name)] += 1


def _list_files(filesystem: Any, folder: str, below: str = "") -> Iterator[tuple[str, Details]]:
    if below.count("/") > _MAX_FOLDER_DEPTH:
        raise HowhardError(f"{without_login(folder)} is over {_MAX_FOLDER_DEPTH} folders deep. Is a link looping?")
    listing = filesystem.ls(folder + below, detail=True)
    for details in sorted(listing, key=lambda details: (details["type"] == "directory", details["name"])):
        name = below + details["name"].rstrip("/").rpartition("/")[2]
        if details["type"] == "directory":
            yield from _list_files(filesystem, folder, f"{name}/")
        elif not details["name"].endswith("/"):
            yield name, details


def _version(details: Details) -> str | None:
    return next((f"{details.get('size')}:{details[key]}" for key in _VERSION_KEYS if details.get(key)), None)
