"""Images in a Parquet file, as Hugging Face's `datasets` stores them: a column of `{bytes, path}`."""

import io
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from howhard.core.errors import ImageError
from howhard.core.file_names import is_image_name
from howhard.core.forks import fork_safe
from howhard.data.sources.containers.members import Allowance
from howhard.data.sources.containers.parquet_footer import unpacked_size
from howhard.data.sources.names import MEMBER_MARK
from howhard.data.sources.refs import DAMAGED_ARCHIVE, FailedRef, FileRef, ImageRef, StoredFile, StreamedRef
from howhard.data.sources.search import Search

_BYTES_PER_SLICE, _MAX_ROWS_PER_SLICE = 32 << 20, 4096
_BYTES_FOR_A_ROW = 512
_PICTURE_COLUMN = re.compile(r"(?i)(image|img|photo|picture)s?(_?(bytes|data))?|jpe?g|png|webp")
_MASK_COLUMN = re.compile(r"(?i).*(mask|segmentation|label|annotation|depth).*")
_ENDINGS = {b"\x89PNG": ".png", b"GIF8": ".gif", b"RIFF": ".webp", b"BM": ".bmp", b"II*": ".tif", b"MM\0": ".tif"}


@dataclass(frozen=True, slots=True)
class CellRef(ImageRef):
    """One image of a local file, for a thumbnail or a copy."""

    file: FileRef
    column: str
    row: int
    position: int

    def load(self) -> bytes:
        ((cell,),) = _slice(self.file.path, [self.column], self.row, 1).rows()
        return bytes(_pictures(cell)[self.position]["bytes"])


def walk(file: StoredFile, search: Search) -> Iterator[ImageRef]:
    # Polars would reach a URL by itself, with none of our care over hosts and credentials.
    source: str | bytes
    if isinstance(file, FileRef):
        source, size = file.path, file.size()
    else:
        size = len(source := file.load())
    allowance = Allowance(lambda: size)
    columns, masks, row_count = _survey(source)
    if not columns:
        search.skipped["Parquet file without images"] += 1
        return
    with _explained(), io.BytesIO(source) if isinstance(source, bytes) else file.open() as opened:
        Allowance(lambda: size).spend(unpacked_size(opened))
    search.skipped.update({"segmentation mask": len(masks) * row_count} if masks else {})
    step = min(max(_BYTES_PER_SLICE * row_count // size, 1), _MAX_ROWS_PER_SLICE)
    uses: Counter[str] = Counter()
    for start in range(0, row_count, step):
        allowance.spend(step)  # Rows of empty lists yield nothing, and there may be any number.
        for row, cells in enumerate(_slice(source, columns, start, step).iter_rows(buffer_size=1), start):
            for column, cell in zip(columns, cells, strict=True):
                for position, picture in enumerate(_pictures(cell)):
                    allowance.spend(len(picture["bytes"] or b"") + _BYTES_FOR_A_ROW)
                    folder = f"{column}/" if len(columns) > 1 else ""
                    label = f"row-{row}" + (f"-{position}" if isinstance(cell, list) else "")
                    name = _name(picture, label)
                    uses[folder + name] += 1
                    name = name if uses[folder + name] == 1 else f"{label}-{name}"
                    yield _refer(f"{file.id}{MEMBER_MARK}{folder}{name}", picture, file, (column, row, position))


def _refer(image: str, picture: dict[str, Any], file: StoredFile, cell: tuple[str, int, int]) -> ImageRef:
    if picture["bytes"] is not None:
        return StreamedRef(
            image, picture["bytes"], place=CellRef(image, file, *cell) if isinstance(file, FileRef) else None
        )
    path = picture["path"] or ""
    # Two slashes would name a host, on Windows too.
    if isinstance(file, FileRef) and is_image_name(path) and not re.search(r"^[/\\]{2}|://", path):
        places = (str(Path(file.path).parent / path), path)
        if found := next(filter(os.path.isfile, places), None):
            return FileRef(image, found)
    return FailedRef(image, "missing", "The row holds no image's bytes, and no path of a file on this machine.")


def _pictures(cell: Any) -> list[dict[str, Any]]:
    items = cell if isinstance(cell, list) else [cell]
    return [{"bytes": None, "path": None} | (item if isinstance(item, dict) else {"bytes": item}) for item in items]


def _name(picture: dict[str, Any], label: str) -> str:
    name = re.split(r"[/\\]|::", str(picture["path"] or ""))[-1]
    ending = next((ending for mark, ending in _ENDINGS.items() if (picture["bytes"] or b"").startswith(mark)), ".jpg")
    return name if is_image_name(name) else label + ending


@fork_safe
def _survey(source: str | bytes) -> tuple[list[str], list[str], int]:
    """The columns of photographs, those of masks that go with them, and the number of rows."""
    with _explained():
        table = _scan(source)
        metadata = pl.read_parquet_metadata(source if isinstance(source, bytes) else Path(source).absolute())
        features = json.loads(metadata.get("huggingface", "{}")).get("info", {}).get("features", {})
        found = [name for name, kind in table.collect_schema().items() if _holds_images(name, kind, features.get(name))]
        photographs = [name for name in found if not _MASK_COLUMN.fullmatch(name)] or found
        return photographs, [name for name in found if name not in photographs], table.select(pl.len()).collect().item()


def _holds_images(name: str, kind: Any, feature: object) -> bool:
    """Sound, video and PDF files are stored in the same way, and only the file's description tells them apart."""
    kind = kind.inner if isinstance(kind, pl.List) else kind
    if isinstance(kind, pl.Struct) and kind.to_schema().get("bytes") == pl.Binary:
        return '"Image"' in json.dumps(feature) if feature else not re.search("(?i)audio|video|pdf", name)
    return bool(kind == pl.Binary and _PICTURE_COLUMN.fullmatch(name))


@fork_safe
def _slice(source: str | bytes, columns: list[str], start: int, count: int) -> pl.DataFrame:
    with _explained():
        return _scan(source).select(pl.selectors.by_name(columns)).slice(start, count).collect()


def _scan(source: str | bytes) -> pl.LazyFrame:
    return pl.scan_parquet(source, glob=False, hive_partitioning=False)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError, AttributeError) as error:
        cause = str(error).partition("\n")[0]
        raise ImageError(DAMAGED_ARCHIVE, f"The Parquet file is damaged ({cause}). Fetch or make it again.") from error
