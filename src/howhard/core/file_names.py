"""What a file's name alone tells, and how a table spells it."""

import os
import re

IMAGE_ENDINGS = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".jp2", ".j2k", ".jpf", ".jpx", ".png", ".apng", ".gif"}
    | {".bmp", ".webp", ".avif", ".heic", ".heif", ".hif", ".tif", ".tiff", ".ppm", ".pgm", ".pbm", ".pnm"}
)

HEATMAP_SUFFIX = ".heat.jpg"
"""Our own pictures end so, and are never taken for a user's images."""

SCRATCH_SUFFIX = ".partial"
"""An output is made under a hidden name that ends so. A killed run may leave one behind."""

ESCAPED_BYTE = r"\\x([89a-f][0-9a-f])"

_LITTER = {".DS_Store", "__MACOSX", ".ipynb_checkpoints", ".git", "@eaDir"}


def is_system_litter(name: str) -> bool:
    """Files and folders that operating systems, editors and our own killed runs leave among a user's own."""
    return name in _LITTER or name.startswith("._") or (name.startswith(".") and name.endswith(SCRATCH_SUFFIX))


def is_image_name(name: str) -> bool:
    is_users = not is_system_litter(name) and not name.endswith(HEATMAP_SUFFIX)
    return is_users and name[name.rfind(".") :].lower() in IMAGE_ENDINGS


def table_name(path: str | os.PathLike[str]) -> str:
    """A path as tables hold it: bytes that are not UTF-8 become `\\xNN`."""
    return os.fspath(path).encode(errors="surrogateescape").decode(errors="backslashreplace")


def file_path(name: str) -> str:
    """The path that `table_name` wrote as `name`, unless a file really has that name."""
    if "\\x" not in name or os.name == "nt" or os.path.lexists(name):
        return name
    return re.sub(ESCAPED_BYTE, lambda found: chr(0xDC00 + int(found[1], 16)), name)
