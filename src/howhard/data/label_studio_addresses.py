"""The files behind the addresses at which Label Studio serves images. Its exports name images only by these."""

import re
from urllib.parse import parse_qs, unquote

_UPLOAD = re.compile(r"/data/upload/(?:\d+/)?([^/?]+)(?:\?|$)")
_LOCAL_FILE = re.compile(r"/data/local-files/?\?(.+)")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def served_file(address: str) -> str | None:
    """An upload's stored name, or a path in local storage. None for any other address."""
    if upload := _UPLOAD.search(address):
        return unquote(upload[1])
    if local := _LOCAL_FILE.search(address):
        # A plus sign is part of the name, not a space.
        return next(iter(parse_qs(local[1].replace("+", "%2B")).get("d", ())), None)
    return None


def is_upload(address: str) -> bool:
    return _UPLOAD.search(address) is not None


def without_upload_prefix(name: str) -> str:
    """An upload is stored with a random prefix, which the user's own file never had."""
    return _UPLOAD_PREFIX.sub("", name)
