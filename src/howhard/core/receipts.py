"""Remember what was written where, since a list or a folder of images cannot show that it is ours.

Receipts are kept in the cache. Without one, an output is known only by its content, so losing them is safe.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from howhard.core.file_names import is_system_litter
from howhard.core.files import cache_folder


class Receipt(NamedTuple):
    kind: str
    empty: bool


def keep_receipt(path: Path, receipt: Receipt) -> None:
    with suppress(OSError):
        (place := _place(path)).parent.mkdir(parents=True, exist_ok=True)
        place.write_text(json.dumps({_state(path): receipt}), encoding="utf-8")


def find_receipt(path: Path) -> Receipt | None:
    """None unless `path` is just as howhard left it."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return Receipt(*json.loads(_place(path).read_bytes())[_state(path)])
    return None


def _place(path: Path) -> Path:
    return cache_folder("receipts-1") / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


def _state(path: Path) -> str:
    """A digest that changes when a file is edited, added or removed."""
    root = path.resolve()
    files = [os.path.join(at, name) for at, _, names in os.walk(root) for name in names if not is_system_litter(name)]  # noqa: PTH118
    digest = hashlib.sha256()
    for file in sorted(files) if root.is_dir() else [str(root)]:
        status = os.lstat(file)
        digest.update(os.fsencode(f"{file}\0{status.st_size}\0{status.st_mtime_ns}\0"))
    return digest.hexdigest()
