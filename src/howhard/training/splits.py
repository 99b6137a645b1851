"""Which rows are fitted on, and which are held out."""

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, UsageError
from howhard.core.files import StrPath
from howhard.core.statistics import Indices
from howhard.data.tables.join import Names, match_names
from howhard.data.tables.reader import Columns, read_table
from howhard.data.tables.scores import IMAGE_COLUMN_NAMES

Split = StrPath | pl.DataFrame

_COLUMNS = Columns(required={"image": IMAGE_COLUMN_NAMES, "split": ("set", "subset", "part")}, headerless=True)
_PARTS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_PARTS |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")


def read_split(images: Names, split: Split) -> np.ndarray:
    """For each image `train`, `val` or `test`, or an empty string if the table does not name it."""
    table = read_table(split, _COLUMNS)
    parts = table.text("split").str.to_lowercase().replace_strict(_PARTS, default=None)
    if parts.has_nulls():
        table.reject("split", parts.is_null(), "is not train, val or test")
    names = table.text("image")
    if (repeated := ~names.is_first_distinct()).any():
        table.reject("image", repeated, "is listed twice")
    return np.append(parts.to_numpy(), "")[match_names(images, names)]


def split_rows(
    images: Names, split: Split | None = None, *, held_out_share: float = 0.25, seed: int = 0
) -> tuple[Indices, Indices]:
    """Rows to fit on and rows to hold out: a table's `train` and `val` (or else `test`), or a seeded draw."""
    if split is None:
        if not 0 < held_out_share < 1:
            raise UsageError(f"The held-out share must be between 0 and 1, not {held_out_share}.")
        order = np.random.default_rng(seed).permutation(len(images))
        count = round(len(images) * held_out_share)
        return np.sort(order[count:]), np.sort(order[:count])
    parts = read_split(images, split)
    fit, held_out = (np.flatnonzero(parts == part) for part in ("train", "val" if "val" in parts else "test"))
    if not len(fit) or not len(held_out):
        source = "The split" if isinstance(split, pl.DataFrame) else split
        raise HowhardError(f"{source} puts {len(fit)} of these images in train and {len(held_out)} in val or test.")
    return fit, held_out
