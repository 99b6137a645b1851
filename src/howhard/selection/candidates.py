"""The scored images that a selection is made from, with their files, classes and groups."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, UsageError, some_of
from howhard.core.files import StrPath
from howhard.core.statistics import Indices
from howhard.data.datasets import locating
from howhard.data.datasets.dataset import Dataset
from howhard.data.tables.cells import column_key
from howhard.data.tables.scores import Join, ScoreTable

FOLDER = pl.col("file").str.extract(r"(?s)^(.*)(?:[/\\]|::)").fill_null("")
"""The folder, or the archive, that holds a `file`."""


@dataclass(frozen=True)
class Candidates:
    rows: pl.DataFrame
    """The score table's rows that have a score and, if there is a dataset, an image in it."""
    names: pl.DataFrame
    """For each of `rows`: its `image` in the dataset, and its `file`."""
    dataset: Dataset | None
    join: Join
    source: str

    def groups(self, group: str) -> Indices:
        """By a column of the table, or by `folder`. A row with an empty cell is a group of its own."""
        column = self._column(group)
        if column is None and group != "folder":
            raise UsageError(
                f"{self.source} has no column {group!r}. Group by 'folder' or one of: {some_of(self.rows.columns, 12)}."
            )
        return _codes(self.names.select(FOLDER).to_series() if column is None else column)

    def classes(self) -> Indices:
        """An image with several classes counts for its rarest."""
        if self.dataset is not None:
            held = self.dataset.objects.select("image", "label").unique().join(self.names, on="image", how="semi")
            rarest = held.sort(pl.len().over("label"), "label").unique("image", keep="first")
            return _codes(self.names.join(rarest, on="image", how="left", maintain_order="left")["label"].fill_null(""))
        for name in ("label", "class"):
            if (column := self._column(name)) is not None:
                return _codes(column.cast(pl.String).fill_null(""))
        folders = self.names.select(FOLDER.str.extract(r"([^/\\]*)$")).to_series()
        if folders.n_unique() < 2:
            raise HowhardError("Balancing needs classes: give --dataset, a `label` column, or a folder for each class.")
        return _codes(folders)

    def _column(self, name: str) -> pl.Series | None:
        return next((column for column in self.rows if column_key(column.name) == column_key(name)), None)


def gather(table: ScoreTable, dataset: Dataset | None, images: StrPath | None) -> Candidates:
    if dataset is not None:
        join = table.join(dataset.images["image"], f"the images of {dataset.source}")
        rows = table.frame[join.rows[join.scored]]
        names = dataset.images[join.scored].select("image", file=pl.coalesce("path", pl.Series(rows["image"])))
        return Candidates(rows, names, dataset, join, table.source)
    join = table.join(table.frame["image"])
    rows = table.frame[join.scored]
    names = rows.select("image", file="image")
    if images is not None:
        files = pl.Series(
            locating.pair_images(rows["image"].to_list(), locating.images_under(Path(images))), dtype=pl.String
        )
        if files.is_null().all():
            raise HowhardError(f"{images} holds none of the images of {table.source}.")
        names = names.with_columns(file=pl.coalesce(files, "image"))
    return Candidates(rows, names, None, join, table.source)


def _codes(values: pl.Series) -> Indices:
    """From 0, with no gaps."""
    codes = values.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
    is_empty = codes < 0
    codes[is_empty] = codes.max() + 1 + np.arange(is_empty.sum())
    return np.asarray(codes)
