"""The scored images that a selection is made from, with their files, classes and groups."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, UsageError, some_of
from howhard.core.file_names import ESCAPED_BYTE, table_name
from howhard.core.files import StrPath
from howhard.core.statistics import Indices
from howhard.data.datasets import locating
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.rarest import rarest_labels
from howhard.data.tables.cells import column_key
from howhard.data.tables.join import matches
from howhard.data.tables.names import Listed, as_series
from howhard.data.tables.scores import Join, ScoreTable

_NAMES_TRIED = 50
# A byte of a name that is not UTF-8 is written as `\xe9`, and that backslash ends no folder.
FOLDER = pl.col("file").str.replace_all(ESCAPED_BYTE, "%$1").str.extract(r"(?s)^(.*)(?:[/\\]|::)").fill_null("")
"""The folder, archive or video that holds a `file`."""


@dataclass(frozen=True)
class Candidates:
    rows: pl.DataFrame
    """The score table's rows that have a score and, if there is a dataset, an image in it."""
    names: pl.DataFrame
    """For each of `rows`: its `image` in the dataset, its `file`, and its line in a plain list, `listed`."""
    dataset: Dataset | None
    join: Join
    source: str
    inputs: tuple[StrPath, ...]
    """The table, and the dataset or folder of images that was named with it."""

    def __len__(self) -> int:
        return self.rows.height

    def take(self, positions: Indices) -> Self:
        return replace(self, rows=self.rows[positions], names=self.names[positions])

    def groups(self, group: str) -> Indices:
        """By a column of the table, or by `folder`. A row with an empty cell is a group of its own."""
        column = self.column(group)
        if column is None and group != "folder":
            raise UsageError(
                f"{self.source} has no column {group!r}. Group by 'folder' or one of: {some_of(self.rows.columns, 12)}."
            )
        return _codes(self.names.select(FOLDER).to_series() if column is None else column)

    def classes(self) -> Indices:
        """An image with several classes counts for its rarest."""
        if self.dataset is not None:
            held = self.dataset.objects.group_by("image").agg(pl.col("label").unique())
            labels = self.names.join(held, on="image", how="left", maintain_order="left")["label"].to_list()
            return _codes(pl.Series(rarest_labels(labels), dtype=pl.String).fill_null(""))
        for name in ("label", "class"):
            if (column := self.column(name)) is not None:
                return _codes(column.cast(pl.String).fill_null(""))
        folders = self.names.select(FOLDER.str.extract(r"([^/\\]*)$")).to_series()
        if folders.n_unique() < 2:
            raise HowhardError(
                "Balancing needs classes: give `dataset=`, a `label` column, or a folder for each class."
            )
        return _codes(folders)

    def column(self, name: str) -> pl.Series | None:
        return next((column for column in self.rows if column_key(column.name) == column_key(name)), None)


def gather(table: ScoreTable, dataset: Dataset | None, images: StrPath | None) -> Candidates:
    inputs = (*table.inputs, *filter(None, (images, None if dataset is None else dataset.source)))
    if dataset is not None:
        join = table.join(dataset.images["image"], f"the images of {dataset.source}", files=dataset.images["path"])
        rows = table.frame[join.rows[join.scored]]
        names = dataset.images[join.scored].select("image", listed=pl.coalesce("path", pl.Series(rows["image"])))
        return Candidates(rows, names.with_columns(file="listed"), dataset, join, table.source, inputs)
    join = table.join(table.frame["image"])
    rows = table.frame[join.scored]
    if images is None:
        names = rows.select("image", listed="image", file=_beside_table(rows["image"], table))
    else:
        files, notes = _files_under(images, rows["image"], table)
        names = rows.select("image", listed=pl.coalesce(files, "image")).with_columns(file="listed")
        join = replace(join, notes=(*join.notes, *notes))
    return Candidates(rows, names, None, join, table.source, inputs)


def _files_under(folder: StrPath, names: pl.Series, table: ScoreTable) -> tuple[pl.Series, tuple[str, ...]]:
    files = as_series(locating.images_under(Path(folder)))
    found = matches(Listed(names, beside=table.file and table.file.parent), Listed(files, files), by_stem=table.by_stem)
    if (found.positions < 0).all():
        raise HowhardError(f"{folder} holds none of the images of {table.source}. {found.kept_apart}".strip())
    return files.extend_constant(None, 1).gather(found.positions), found.notes


def _beside_table(names: pl.Series, table: ScoreTable) -> pl.Series:
    """The names as paths from the working folder, if they lead to files only from the table's own folder."""
    sample = names.gather_every(1 + len(names) // _NAMES_TRIED).str.replace("(?s)::.*", "")
    if table.file is None or any(map(os.path.lexists, sample)):
        return names
    is_beside = any(os.path.lexists(table.file.parent / name) for name in sample)
    return pl.Series(f"{table_name(table.file.parent)}/" + names) if is_beside else names


def _codes(values: pl.Series) -> Indices:
    """From 0, with no gaps."""
    codes = values.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
    is_empty = codes < 0
    codes[is_empty] = codes.max() + 1 + np.arange(is_empty.sum())
    return np.asarray(codes)
