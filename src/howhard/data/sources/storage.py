"""Reach a URL's file system through fsspec, and explain its failures."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import fsspec

from howhard.core.errors import HowhardError, ImageError, require_extra
from howhard.data.sources import s3
from howhard.data.sources.names import is_web_address, origin_of, without_login


def filesystem_of(url: str) -> Any:
    # fsspec sees only the origin, since it would follow a `::` in the rest of the name to another host.
    return _filesystem(origin_of(url), os.getpid())


def forget_connections() -> None:
    """The next read starts afresh, with the credentials as they are then."""
    _filesystem.cache_clear()


@lru_cache(64)
def _filesystem(origin: str, process: int) -> Any:
    """The process is only part of the cache's key: a forked one cannot use its parent's connections."""
    if is_web_address(origin):
        require_extra("s3", "Reading from the web", "aiohttp")
        return fsspec.filesystem("http")
    options = s3.s3_options() | {"skip_instance_cache": True} if s3.is_s3(origin) else {}
    try:
        return fsspec.url_to_fs(f"{origin}/", use_listings_cache=False, **options)[0]
    except (ImportError, ValueError) as error:
        raise HowhardError(f"Cannot read {without_login(origin)}: {error}.") from error


@contextmanager
def explained(url: str, *, is_listed: bool = False) -> Iterator[None]:
    """A fault of this one file is an `ImageError`. One that would fail every file stops the run."""
    try:
        yield
    except HowhardError:
        raise
    except Exception as error:  # Each file system has exceptions of its own.
        if fault := _fault_of_file(url, error, is_listed):
            raise fault from error
        forget_connections()
        raise HowhardError(f"Cannot read {without_login(url)}: {_fault_of_store(url, error)}") from error


def _fault_of_file(url: str, error: Exception, is_listed: bool) -> ImageError | None:
    code = s3.error_code(error)
    if is_web_address(url):
        # Any long list of links has dead ones. fsspec calls them all "not found", with the truth as the cause.
        cause = error.__cause__ or error
        if not isinstance(cause, FileNotFoundError) and getattr(cause, "status", None) != 404:
            return ImageError("unreadable", f"The file cannot be fetched ({_described(url, cause)}).")
    if isinstance(error, FileNotFoundError) and code != "NoSuchBucket":
        return ImageError("missing", "The file does not exist.")
    if code == "InvalidObjectState" or (is_listed and code == "AccessDenied"):
        return ImageError("unreadable", f"The file cannot be fetched ({_described(url, error)}).")
    return None


def _fault_of_store(url: str, error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "the bucket does not exist. Check its name, and AWS_ENDPOINT_URL if it is not on AWS."
    if isinstance(error, PermissionError) or "Credential" in type(error).__name__:
        hint = s3.CREDENTIALS_HINT if s3.is_s3(url) else "Check the credentials."
        return f"the credentials are wrong or missing ({_described(url, error)}). {hint}"
    return f"{_described(url, error)}. Check the address and the connection."


def _described(url: str, error: BaseException) -> str:
    origin = origin_of(url) or url
    text = str(error).replace(origin, without_login(origin))
    return " ".join(text.split()).rstrip(".") or type(error).__name__
