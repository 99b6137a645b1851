"""Paths that arrive on standard input."""

import codecs
import os
import re
import sys

from howhard.core.errors import HowhardError
from howhard.core.text import chosen_encoding, decode_text

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def with_standard_input(paths: list[str]) -> list[str]:
    """`-` stands for the paths that are listed there."""
    return [name for path in paths for name in (_listed(sys.stdin.buffer.read()) if path == "-" else [path])]


def _listed(data: bytes) -> list[str]:
    """Names are the bytes that `find` prints, unless the user or a byte-order mark declares an encoding."""
    if chosen_encoding() or data.startswith(_UTF16_MARKS):
        text = decode_text(data, "Standard input")
    else:
        text = data.decode("utf-8-sig", "surrogateescape")
    names = list(filter(str.strip, re.split("\0" if "\0" in text else r"[\r\n]", text)))
    if not names:
        raise HowhardError("Standard input held no paths.")
    return [name if name == name.strip() or os.path.lexists(name) else name.strip() for name in names]
