"""Label Studio's JSON tasks: a list of objects, whose `data` the labelling page reads as `$image` and so on."""

import os
from pathlib import Path
from urllib.parse import quote

import msgspec
import polars as pl

from howhard.core.errors import UsageError
from howhard.core.files import StrPath

_SHOWN_COLUMNS = ("score", "percentile", "note", "bucket", "stage", "split")


def url_of(file: str, document_root: StrPath | None) -> str:
    """Label Studio serves a local file by its path below `LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT`."""
    if "://" in file:
        return file
    path = Path(os.path.abspath(file))  # noqa: PTH100 - Links are not followed, as they may lead out of the root.
    root = Path(os.path.abspath(path.anchor if document_root is None else document_root))  # noqa: PTH100
    if not path.is_relative_to(root):
        raise UsageError(f"Label Studio could not serve {file}: it is not inside `document_root=`, {root}.")
    return "/data/local-files/?d=" + quote(os.fsencode(path.relative_to(root).as_posix()))


def write_tasks(rows: pl.DataFrame, urls: pl.Series, path: Path) -> None:
    """`name` is the row's `image`, by which labels join the score table again."""
    data = rows.select(urls.alias("image"), pl.col("image").alias("name"), *(c for c in _SHOWN_COLUMNS if c in rows))
    tasks = [{"data": task} for task in data.iter_rows(named=True)]
    path.write_bytes(msgspec.json.format(msgspec.json.encode(tasks)) + b"\n")
