"""Write a selection as a list, a table, a folder of images, or a subset of its dataset."""

import os
import re
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, ImageError, UsageError, some_of
from howhard.core.files import StrPath, atomic_folder, require_new_folder, write_text
from howhard.core.statistics import Indices
from howhard.data.datasets.export.placing import Placer, write_new
from howhard.data.datasets.export.subsets import SUBSET_FORMATS, write_subsets
from howhard.data.sources.finder import ref_from_id
from howhard.data.sources.refs import FileRef
from howhard.data.tables.scores import ScoreTable
from howhard.data.tables.writer import TABLE_ENDINGS
from howhard.selection.candidates import FOLDER, Candidates

_PART_COLUMNS = {"buckets": "bucket", "stages": "stage", "splits": "split"}
_UNWRITTEN_ENDINGS = (".json", ".yaml", ".yml", ".xml", ".tsv", ".xlsx", ".html", ".zip", ".tar")


def is_folder_name(path: StrPath) -> bool:
    return Path(path).suffix.lower() not in (".txt", *TABLE_ENDINGS)


def require_new_output(path: StrPath) -> None:
    """Call before long work, so that a taken name fails early."""
    if Path(path).suffix.lower() in _UNWRITTEN_ENDINGS:
        raise UsageError(f"{path}: give a folder's name, or a file's that ends in .txt, .csv, .jsonl or .parquet.")
    if is_folder_name(path):
        require_new_folder(path)
    elif os.path.lexists(path):
        raise HowhardError(f"{path} already exists and is never overwritten. Choose a new name.")


def selected_rows(kind: str, candidates: Candidates, members: Mapping[str, Indices]) -> pl.DataFrame:
    """Each image once. A stage holds the earlier ones too, so an image's `stage` is its first."""
    parts = list(members.values())
    if kind == "stages":
        parts = np.split(parts[-1], [len(part) for part in parts[:-1]])
    rows = candidates.rows[np.concatenate(parts)]
    if kind not in _PART_COLUMNS:
        return rows
    names = pl.Series(list(members) if kind == "splits" else range(1, len(parts) + 1))
    owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return rows.with_columns(names.gather(owners).alias(_PART_COLUMNS[kind]))


def write(
    kind: str,
    candidates: Candidates,
    members: Mapping[str, Indices],
    path: StrPath,
    *,
    copy: bool,
    images_only: bool,
) -> list[str]:
    require_new_output(path)
    ending, dataset, placer = Path(path).suffix.lower(), candidates.dataset, Placer(copy)
    if ending in TABLE_ENDINGS:
        ScoreTable(selected_rows(kind, candidates, members)).write(path)
    elif ending == ".txt":
        if len(members) > 1:
            raise UsageError(f"{path}: a plain list cannot hold several {kind}. Write a .csv or a folder.")
        files = candidates.names["file"].gather(*members.values())
        write_text(path, "".join(f"{file}\n" for file in files))
    elif dataset and dataset.format in SUBSET_FORMATS and not images_only:
        if copy and dataset.format == "yolo":
            raise UsageError("A YOLO subset lists the original images. To copy those, add --images-only.")
        parts = {name: candidates.names["image"].gather(rows) for name, rows in members.items()}
        with atomic_folder(path) as folder:
            write_subsets(dataset, parts, folder, placer, as_splits=kind == "splits")
    else:
        with atomic_folder(path) as folder:
            _write_images(candidates.names["file"], members, folder, placer)
    return list(dict.fromkeys(placer.missing))


def _write_images(files: pl.Series, members: Mapping[str, Indices], folder: Path, placer: Placer) -> None:
    """Folders below the one that all candidates share are kept: class folders stay, and no names clash."""
    shared = _shared_depth(files)
    for name, rows in members.items():
        for file in files.gather(np.sort(rows)):  # In table order, a compressed archive is read once.
            target = Path(folder, name if len(members) > 1 else "", *_safe_parts(file)[shared:])
            _place(file, target, placer)
    if len(placer.missing) == sum(map(len, members.values())):
        raise HowhardError(
            f"None of the selected images could be found: {some_of(placer.missing)}. Run this from the "
            "folder where they were scored, or give --images."
        )


def _safe_parts(name: str) -> list[str]:
    """A name from a table or an archive must never lead out of the output folder."""
    parts = (part for part in re.split(r"[/\\]|::", name) if part not in ("", "."))
    return [re.sub(r"[:\0]|^[. ]+$", "_", part) for part in parts] or ["_"]


def _shared_depth(files: pl.Series) -> int:
    folders = files.to_frame("file").select(FOLDER.unique()).to_series()
    parts = [_safe_parts(f"{folder}/_")[:-1] for folder in folders]
    return sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, zip(*parts, strict=False)))


def _place(file: str, target: Path, placer: Placer) -> None:
    ref = ref_from_id(file)
    if isinstance(ref, FileRef):
        placer.place_image(ref.path, target)
        return
    # A member of an archive or a bucket cannot be linked to.
    try:
        content = ref.load()
    except ImageError:
        content = None
    if isinstance(content, bytes):
        write_new(target, content)
    else:
        placer.missing.append(file)
