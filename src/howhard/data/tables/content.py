"""Whether the files behind two names hold the same picture."""

import filecmp
import os
import stat
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from howhard.core.errors import ImageError
from howhard.core.file_names import file_path, is_image_name, table_name
from howhard.core.parallel import thread_map

_SAMPLE = 200
_SIDE = 64
# In levels of 255, between thumbnails. Saving a photograph again, or at half its size, stays within both.
_MEAN_DIFFERENCE, _LARGEST_DIFFERENCE = 2.5, 32


def with_found(names: pl.DataFrame, beside: Path | None) -> pl.DataFrame:
    """The rows whose `file` is here, with its path in `found` and its `size`."""
    folder = pl.col("file").str.replace(r"[^/\\]*$" if os.name == "nt" else "[^/]*$", "")
    roots = ["", *([table_name(beside)] if beside else [])]
    # Most often a whole folder is absent, and then none of its files is looked for.
    folders = names.select(folder.unique()).to_series()
    present = [any(os.path.isdir(file_path(os.path.join(root, name) or ".")) for root in roots) for name in folders]  # noqa: PTH112, PTH118
    names = names.filter(folder.is_in(folders.filter(pl.Series(present, dtype=pl.Boolean)).implode()))
    found = [_find(file, roots) for file in names["file"]]
    columns = pl.DataFrame(found, {"found": pl.String, "size": pl.Int64}, orient="row")
    return names.hstack(columns).drop_nulls("found")


def with_verdicts(pairs: pl.DataFrame, together: list[str]) -> pl.DataFrame:
    """Adds `same`: whether `found` and `found_right` are one picture, or null if that cannot be told.

    Pairs that agree in `together`, and in whether their sizes are equal, are a group. Where a large group's sample
    is all of one mind, the rest of it is not read.
    """
    group = pl.struct(*together, equal=pl.col("size") == pl.col("size_right"))
    sampled = pl.int_range(pl.len()).shuffle(0).over(group) < _SAMPLE
    pairs = pairs.with_columns(sampled=sampled, same=pl.lit(None, pl.Boolean))
    pairs = _compared(pairs, pairs["sampled"])
    sample = pl.col("same").filter("sampled")
    pairs = pairs.with_columns(agreed=(sample.n_unique() == 1).over(group), verdict=sample.first().over(group))
    pairs = pairs.with_columns(same=pl.when("agreed").then("verdict").otherwise("same"))
    return _compared(pairs, ~pairs["agreed"] & ~pairs["sampled"]).drop("sampled", "agreed", "verdict")


def _find(name: str, roots: list[str]) -> tuple[str | None, int | None]:
    for path in (os.path.join(root, name) for root in roots):  # noqa: PTH118
        with suppress(OSError, ValueError):
            if stat.S_ISREG((status := os.stat(file_path(path))).st_mode):  # noqa: PTH116
                return path, status.st_size
    return None, None


def _compared(pairs: pl.DataFrame, wanted: pl.Series) -> pl.DataFrame:
    verdicts = thread_map(_same_picture, pairs.filter(wanted).select("found", "found_right").iter_rows())
    return pairs.with_columns(pairs["same"].scatter(wanted.arg_true(), pl.Series(list(verdicts), dtype=pl.Boolean)))


def _same_picture(names: tuple[str, ...]) -> bool | None:
    first, second = (Path(file_path(name)) for name in names)
    with suppress(OSError, ImageError):
        if first.samefile(second) or filecmp.cmp(first, second, shallow=False):
            return True
        if is_image_name(first.name) and is_image_name(second.name):
            difference = np.abs(_thumbnail(first) - _thumbnail(second))
            return bool(difference.mean() <= _MEAN_DIFFERENCE and difference.max() <= _LARGEST_DIFFERENCE)
    # Files that cannot both be decoded have still shown that their bytes differ, if they could be read.
    return False if os.access(first, os.R_OK) and os.access(second, os.R_OK) else None


def _thumbnail(path: Path) -> np.ndarray:
    from PIL import Image

    from howhard.data.images.decoder import decode

    picture = decode(path.read_bytes(), min_side=4 * _SIDE).image
    return np.asarray(picture.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR), dtype=np.float32)
