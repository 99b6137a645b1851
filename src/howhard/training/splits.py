"""Which rows are fitted on, and which are held out."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError
from howhard.core.files import StrPath
from howhard.core.statistics import Indices
from howhard.data.splits import split_of
from howhard.data.tables.join import match_names
from howhard.data.tables.reader import Columns, read_table
from howhard.data.tables.scores import IMAGE_COLUMN_NAMES

Split = StrPath | pl.DataFrame

HELD_OUT_SHARE = 0.25
_COLUMNS = Columns(required={"image": IMAGE_COLUMN_NAMES, "split": ("set", "subset", "part")}, headerless=True)


def read_split(images: Sequence[StrPath] | pl.Series, split: Split, *, by_stem: bool = False) -> np.ndarray:
    """For each image `train`, `val` or `test`, or an empty string if the table does not name it."""
    table = read_table(split, _COLUMNS)
    written = table.text("split")
    parts = written.replace_strict({name: split_of(name) for name in written.unique()}, return_dtype=pl.String)
    if parts.has_nulls():
        table.reject("split", parts.is_null(), "is not train, val or test")
    names = table.text("image")
    if (repeated := ~names.is_first_distinct()).any():
        table.reject("image", repeated, "is listed twice")
    return np.append(parts.to_numpy(), "")[match_names(images, names, by_stem=by_stem)]


def split_rows(
    images: Sequence[StrPath] | pl.Series, split: Split | None = None, *, seed: int = 0, by_stem: bool = False
) -> tuple[Indices, Indices]:
    """Rows to fit on and rows to hold out: a table's `train` and `val` (or else `test`), or a seeded draw."""
    if split is None:
        order = np.random.default_rng(seed).permutation(len(images))
        count = round(len(images) * HELD_OUT_SHARE)
        return np.sort(order[count:]), np.sort(order[:count])
    parts = read_split(images, split, by_stem=by_stem)
    fit, held_out = (np.flatnonzero(parts == part) for part in ("train", "val" if "val" in parts else "test"))
    if not len(fit) or not len(held_out):
        source = "The split" if isinstance(split, pl.DataFrame) else split
        raise HowhardError(f"{source} puts {len(fit)} of these images in train and {len(held_out)} in val or test.")
    return fit, held_out
