"""Files at http:// and https:// addresses, through requests. It follows HTTP_PROXY, HTTPS_PROXY and NO_PROXY."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from http.client import responses
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import requests
import tenacity
import urllib3
from requests.adapters import HTTPAdapter

from howhard.core.errors import ImageError
from howhard.data.sources.names import as_id
from howhard.data.sources.refs import MAX_FILE_BYTES, StoredFile, check_file_size, digest_of

RETRY = urllib3.Retry(
    total=5,
    connect=2,
    read=2,
    other=0,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    backoff_factor=0.25,
    backoff_jitter=0.25,
    retry_after_max=120,
    raise_on_status=False,
)
_SECONDS_OF_SILENCE = 20
_MAX_CONNECTIONS = 128
_STEP_BYTES = 1 << 20
_MAX_BYTES_PASSED_OVER = 8 << 20
# A few kilobytes of gzip can unpack to any size. We ask for none, but some stores send it all the same.
_MAX_INFLATED_BYTES = 64 << 20
_BY_TAG, _BY_DATE = "tag ", "date "


class _BrokenOffError(ImageError):
    """An answer stopped short. urllib3 tries again only until one begins."""


_again_if_broken_off = tenacity.retry(
    retry=tenacity.retry_if_exception_type(_BrokenOffError), stop=tenacity.stop_after_attempt(3), reraise=True
)


@dataclass(frozen=True, slots=True)
class WebRef(StoredFile):
    url: str = field(repr=False)

    @classmethod
    def at(cls, url: str) -> "WebRef":
        return cls(as_id(url), url)

    def load(self) -> bytes:
        return self.load_if_changed(None)[0] or b""

    def fingerprint(self) -> str | None:
        try:
            with _request(self.url, method="HEAD") as answer:
                return _version(answer)
        except ImageError:
            return None

    @_again_if_broken_off
    def load_if_changed(self, known: str | None) -> tuple[bytes | None, str | None]:
        # If-Modified-Since would not notice that an older file has been put back.
        if known and known.startswith(_BY_DATE) and self.fingerprint() == known:
            return None, known
        condition = {"If-None-Match": known.removeprefix(_BY_TAG)} if known and known.startswith(_BY_TAG) else {}
        with _request(self.url, condition) as answer:
            if condition and answer.status_code == 304:
                return None, known
            limit = _MAX_INFLATED_BYTES if "Content-Encoding" in answer.headers else MAX_FILE_BYTES
            check_file_size(answer.raw.length_remaining or 0, limit)
            content = io.BytesIO()
            while part := _read(answer, _STEP_BYTES, decode_content=True):
                check_file_size(content.tell() + len(part), limit)
                content.write(part)
        version = _version(answer) or digest_of(content.getvalue())
        return (None if version == known else content.getvalue()), version

    def open(self) -> io.BufferedReader:
        return io.BufferedReader(_WebFile(self.url), _STEP_BYTES >> 4)

    def read_range(self, start: int, length: int) -> bytes:
        with io.BufferedReader(_WebFile(self.url, start, start + length)) as file:
            return file.read(length)


class _WebFile(io.RawIOBase):
    """One answer serves for as long as reading goes forwards. After a jump or a break, a range is asked for."""

    def __init__(self, url: str, start: int = 0, end: int | None = None) -> None:
        self._url, self._position, self._end = url, start, end
        self._answer: requests.Response | None = None
        self._version: str | None = None
        self._connect()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END and self._size is None:
            raise ImageError("unreadable", "The server does not give the file's size. Download it first.")
        position = offset + (0, self._position, self._size or 0)[whence]
        if position < 0:
            raise OSError("a position before the file's start")
        self._position = position
        return position

    @_again_if_broken_off
    def readinto(self, buffer: Any) -> int:
        if self._size is not None and self._position >= self._size:
            return 0
        ahead = self._position - self._reached
        if self._answer is None or ahead < 0 or (self.has_ranges and ahead > _MAX_BYTES_PASSED_OVER):
            self._connect()
        while self._reached < self._position and self._take(min(self._position - self._reached, _STEP_BYTES)):
            pass
        part = self._take(min(len(buffer), _STEP_BYTES))
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _connect(self) -> None:
        self._hang_up()
        last = "" if self._end is None else max(self._end - 1, self._position)
        answer = self._answer = _request(self._url, {"Range": f"bytes={self._position}-{last}"})
        self.has_ranges = answer.status_code in (206, 416)
        self._reached: int = self._position if self.has_ranges else 0
        size = answer.headers.get("Content-Range" if self.has_ranges else "Content-Length", "").rpartition("/")[2]
        self._size: int | None = int(size) if size.isdecimal() else None
        if answer.status_code == 416:  # The range lies past the end.
            self._size = min(self._size or 0, self._position)
        version = answer.headers.get("ETag") or answer.headers.get("Last-Modified")
        if self._version and version and version != self._version:
            raise ImageError("unreadable", "The file changed on the server while it was being read.")
        self._version = version

    def _take(self, size: int) -> bytes:
        assert self._answer is not None
        try:
            part = _read(self._answer, size, decode_content=False)
            if not part and self._reached < (self._size or 0):
                raise _BrokenOffError("unreadable", "The file cannot be fetched (the answer stopped short).")
        except _BrokenOffError:
            self._hang_up()
            raise
        self._reached += len(part)
        return part

    def _hang_up(self) -> None:
        if self._answer is not None:
            self._answer.close()
        self._answer = None


@cache
def _adapter(process: int) -> HTTPAdapter:
    """The process is only the cache's key: a forked one cannot use its parent's connections."""
    return HTTPAdapter(pool_connections=_MAX_CONNECTIONS, pool_maxsize=_MAX_CONNECTIONS, max_retries=RETRY)


def _request(url: str, headers: dict[str, str] | None = None, method: str = "GET") -> requests.Response:
    # A session is not safe to share between threads, but its adapter, which holds the connections, is.
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, _adapter(os.getpid()))
    with _explained(ImageError):
        parts = urlsplit(url)
        login = [unquote_to_bytes(part or "") for part in (parts.username, parts.password)]
        address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        headers = {"User-Agent": "howhard", "Accept-Encoding": "identity", **(headers or {})}
        auth: Any = tuple(login) if any(login) else None
        request = session.prepare_request(requests.Request(method, address, headers, auth=auth))
        # requests spells escapes its own way, and a signature holds only for the user's.
        request.url = urlsplit(str(request.url))._replace(path=parts.path or "/", query=parts.query).geturl()
        settings = session.merge_environment_settings(request.url, {}, True, None, None)
        answer = session.send(request, timeout=_SECONDS_OF_SILENCE, **settings)
    code = answer.status_code
    if code < 400 or (code == 416 and "Range" in headers):
        return answer
    answer.close()
    if code in (404, 410):
        raise ImageError("missing", "The file does not exist.")
    raise ImageError("unreadable", f"The file cannot be fetched (the server answers {code} {responses.get(code, '')}).")


def _read(answer: requests.Response, size: int, *, decode_content: bool) -> bytes:
    with _explained(_BrokenOffError):
        return bytes(answer.raw.read(size, decode_content=decode_content))


def _version(answer: requests.Response) -> str | None:
    if tag := answer.headers.get("ETag"):
        return _BY_TAG + tag
    date = answer.headers.get("Last-Modified")
    return date and f"{_BY_DATE}{date} {answer.headers.get('Content-Length')}"


@contextmanager
def _explained(failure: type[ImageError]) -> Iterator[None]:
    """Any long list of links has dead ones, so each fault is one file's."""
    try:
        yield
    except (requests.RequestException, urllib3.exceptions.HTTPError, OSError, ValueError) as error:
        # The libraries' own words hold the address, and with it any signature. So do their tracebacks.
        root: BaseException = error
        while cause := root.__cause__ or root.__context__:
            root = cause
        place = "the proxy: " if isinstance(error, requests.exceptions.ProxyError) else ""
        reason = getattr(root, "strerror", None) or type(root).__name__
        raise failure("unreadable", f"The file cannot be fetched ({place}{reason}).") from None
