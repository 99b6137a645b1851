"""Paths that arrive on standard input."""

import os
import re
import sys
from collections.abc import Iterator

from howhard.core.errors import HowhardError
from howhard.core.files import decode_text

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


def with_standard_input(paths: list[str]) -> Iterator[str]:
    """`-` stands for the paths that are listed there."""
    for path in paths:
        yield from _listed(sys.stdin.buffer.read()) if path == "-" else [path]


def _listed(data: bytes) -> Iterator[str]:
    """Names are the bytes that `find` printed, unless no files have them: then someone saved the list as text."""
    names = _lines(data.decode(sys.getfilesystemencoding(), "surrogateescape"))
    if (odd := list(filter(_UNDECODED_BYTE.search, names))) and not any(map(os.path.lexists, odd)):
        names = _lines(decode_text(data, "Standard input"))
    if not names:
        raise HowhardError("Standard input held no paths.")
    return (name if os.path.lexists(name) else name.strip() for name in names)


def _lines(text: str) -> list[str]:
    return list(filter(str.strip, re.split("\0" if "\0" in text else r"[\r\n]", text.removeprefix("\ufeff"))))
