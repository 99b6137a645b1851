"""What a name alone tells: a URL, an archive, a member of one, a range of shards or a folder of masks."""

import math
import os
import re
from collections.abc import Iterable

from howhard.core.errors import UsageError
from howhard.core.files import is_image_name
from howhard.data.walking import is_hidden

MEMBER_MARK = "::"
"""Stands between an archive and a member's name in an id."""
MAX_SHARDS_IN_PATTERN = 1_000_000

_TAR_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
# One letter before the colon is a Windows drive.
_ORIGIN = re.compile(r"[A-Za-z][\w+.-]+://[^/?#]*")


def origin_of(name: str) -> str | None:
    """A URL's scheme and its host or bucket. None for a path."""
    return found[0] if (found := _ORIGIN.match(name)) else None


def is_web_address(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def without_login(name: str) -> str:
    """A password in a URL must not reach a table or a message."""
    origin = origin_of(name) or ""
    return re.sub(r"(?<=://)[^@]*:.*@", "", origin) + name[len(origin) :]


def is_zip_name(name: str) -> bool:
    return _without_query(name).lower().endswith(".zip")


def is_archive_name(name: str) -> bool:
    return _without_query(name).lower().endswith((".zip", *_TAR_ENDINGS))


def is_image_or_archive_name(name: str) -> bool:
    return is_image_name(name) or is_archive_name(name)


def is_in_hiding(path: str) -> bool:
    return any(map(is_hidden, path.split("/")))


def archive_of(image: str) -> str | None:
    """The outermost archive that a member's id names. None for any other name, or a real file's."""
    ends = (mark.start() for mark in re.finditer(MEMBER_MARK, image))
    archive = next((image[:end] for end in ends if is_archive_name(image[:end])), None)
    return None if archive is None or os.path.lexists(image) else archive


def expand_shards(name: str) -> Iterable[str]:
    """`shard-{000..099}.tar` as a shell expands it. Any other name, or a real file's, stands for itself."""
    if "{" not in name or not is_archive_name(name) or os.path.lexists(name):
        return [name]
    from braceexpand import braceexpand

    ranges = re.findall(r"\{(-?\d+)\.\.(-?\d+)", name)
    if math.prod(abs(int(last) - int(first)) + 1 for first, last in ranges) > MAX_SHARDS_IN_PATTERN:
        raise UsageError(f"{without_login(name)} names over {MAX_SHARDS_IN_PATTERN:,} shards. Split it up.")
    try:
        return braceexpand(name, escape=False)
    except ValueError:  # The braces do not pair up.
        return [name]


def _without_query(name: str) -> str:
    return name.partition("?")[0] if is_web_address(name) else name
