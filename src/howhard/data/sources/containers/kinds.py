"""The table of containers, and what a name says about one. A kind's module loads when one is first opened."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module

from howhard.core.errors import ImageError, UsageError
from howhard.data.sources.names import MEMBER_MARK, without_login, without_query
from howhard.data.sources.refs import FailedRef, ImageRef, StoredFile
from howhard.data.sources.search import Search

MAX_SHARDS_IN_PATTERN = 1_000_000


@dataclass(frozen=True)
class Kind:
    module: str
    """Its `walk(file, search)` yields the images in order, and raises `ImageError` where the file is damaged."""
    noun: str
    endings: tuple[str, ...]


ZIP = Kind("zips", "archive", (".zip",))
TAR = Kind("tars", "archive", (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz"))
PARQUET = Kind("parquets", "Parquet file", (".parquet",))
VIDEO = Kind(
    "videos",
    "video",
    (".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
)
KINDS = (ZIP, TAR, PARQUET, VIDEO)


@dataclass(frozen=True, slots=True)
class Container:
    """It has not been opened yet, so that a worker elsewhere can be the one to."""

    file: StoredFile
    kind: Kind

    def images(self, search: Search) -> Iterator[ImageRef]:
        """Damage ends them with a failed row under the container's own name."""
        reader = import_module(f"howhard.data.sources.containers.{self.kind.module}")
        try:
            yield from reader.walk(self.file, search)
        except ImageError as error:
            yield FailedRef(self.file.id, error.status, str(error))


def kind_of(name: str) -> Kind | None:
    name = without_query(name).lower()
    for kind in KINDS:
        if name.endswith(kind.endings):
            return kind
    return None


def container_of(image: str) -> tuple[str, Kind] | None:
    """The outermost container that a member's id names. None for any other name, or a real file's."""
    if MEMBER_MARK not in image or os.path.lexists(image):
        return None
    names = (image[: mark.start()] for mark in re.finditer(MEMBER_MARK, image))
    return next(((name, kind) for name in names if (kind := kind_of(name))), None)


def expand_shards(name: str) -> Iterable[str]:
    """`shard-{000..099}.tar` as a shell expands it. Any other name, or a real file's, stands for itself."""
    if "{" not in name or not kind_of(name) or os.path.lexists(name):
        return [name]
    from braceexpand import braceexpand

    ranges = [abs(int(last) - int(first)) + 1 for first, last in re.findall(r"\{(-?\d{1,20})\.\.(-?\d{1,20})", name)]
    choices = [listed.count(",") + 1 for listed in re.findall(r"\{[^{}]*\}", name)]
    if math.prod(ranges + choices) > MAX_SHARDS_IN_PATTERN:
        raise UsageError(f"{without_login(name)} names over {MAX_SHARDS_IN_PATTERN:,} shards. Split it up.")
    try:
        return braceexpand(name, escape=False)
    except ValueError:  # The braces do not pair up.
        return [name]
