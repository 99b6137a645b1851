"""Write files and folders so that they appear whole or not at all. `outputs` decides whether they may be written."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from howhard.core.errors import HowhardError
from howhard.core.file_names import SCRATCH_SUFFIX
from howhard.core.files import StrPath, explained


def _beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex[:12]}{SCRATCH_SUFFIX}")


@contextmanager
def atomic_file(path: StrPath, *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` if the block succeeds."""
    with explained("write", path):
        target = Path(os.path.realpath(path))
        scratch = _beside(target)
        try:
            yield scratch
            if durable:
                with scratch.open("r+b") as written:
                    os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: StrPath, *, replace: bool = False) -> Iterator[Path]:
    """Yield a scratch folder, which becomes `path` if the block succeeds. Only with `replace` may `path` hold files."""
    folder = Path(path)
    if not replace and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise HowhardError(f"{path} already exists and is never overwritten. Choose a new folder.")
    with explained("write", path):
        target = Path(os.path.realpath(path))
        scratch, former = _beside(target), _beside(target)
        scratch.mkdir()
        try:
            yield scratch
            if target.exists() and replace:
                target.rename(former)
            elif target.exists():
                target.rmdir()
            scratch.rename(target)
        finally:
            if former.exists() and not target.exists():
                former.rename(target)
            for leftover in (scratch, former):
                shutil.rmtree(leftover, ignore_errors=True)
