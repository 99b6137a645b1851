"""Decide which of two lists of image names mean the same file."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError
from howhard.core.file_names import IMAGE_ENDINGS
from howhard.core.statistics import Indices

Names = Sequence[str] | pl.Series

_ENDING = "(?i)(" + "|".join(f"\\{ending}" for ending in sorted(IMAGE_ENDINGS)) + ")$"


def match_names(wanted: Names, offered: Names, *, by_stem: bool = False) -> Indices:
    """For each wanted name, the position of the offered name for the same image, or -1.

    Equal names match. So do names whose stem, or failing that whose last few folders and stem, is unique
    on both sides. A name that could equally be either of two others is an error.
    """
    names = pl.Series("name", wanted, pl.String)
    if names.equals(pl.Series(offered, dtype=pl.String)):
        return np.arange(len(names))
    left = names.unique(maintain_order=True).to_frame().with_row_index("at")
    right = pl.Series("name", offered, pl.String).to_frame().with_row_index("at")
    pairs = left.join(right, on="name").select("at", "at_right")
    if pairs.height < min(left.height, right.height):
        pairs = _match_by_tail(_with_parts(left), _with_parts(right), pairs)
    positions: Indices = np.full(left.height, -1)
    positions[pairs["at"].to_numpy()] = pairs["at_right"].to_numpy()
    if left.height == len(names):
        return positions
    return positions.take(names.to_frame().join(left, on="name", maintain_order="left")["at"].to_numpy())


def one_name_each(names: pl.Series) -> pl.Series:
    """Where one path is written in several ways, as by Windows and macOS, the first way throughout."""
    name = pl.col(names.name)
    return names.to_frame().select(name.first().over(_plain_path(name))).to_series()


def _plain_path(name: pl.Expr) -> pl.Expr:
    visible = name.str.normalize("NFC").str.strip_chars().str.replace_all(r"\s", " ")
    return visible.str.replace_all(r"\\|::", "/").str.replace(r"^(\./)+", "")


def _with_parts(names: pl.DataFrame) -> pl.DataFrame:
    path = _plain_path(pl.col("name"))
    parts = names.with_columns(full=path.str.split("/"), bare=path.str.replace(_ENDING, "").str.split("/"))
    return parts.with_columns(stem=pl.col("bare").list.last())


def _match_by_tail(left: pl.DataFrame, right: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    depth = 1
    while True:
        open_left = left.join(pairs, on="at", how="anti")
        open_right = right.join(pairs, left_on="at", right_on="at_right", how="anti")
        stems = open_left.join(open_right, on="stem", how="semi")
        left, right = (side.join(stems, on="stem", how="semi") for side in (left, right))
        if not any((side["full"].list.len() >= depth).any() for side in (left, right)):
            break
        for form in ("full", "bare"):
            keys = (_unique_tails(side, form, depth) for side in (left, right))
            found = next(keys).join(next(keys), on="key").select("at", "at_right")
            pairs = pl.concat([pairs, found.join(pairs, on="at", how="anti").join(pairs, on="at_right", how="anti")])
        depth += 1
    # Where some names with a stem found their file by folder, the rest are other files, not rivals.
    settled = left.join(pairs, on="at", how="semi")
    left, right = (side.join(settled, on="stem", how="anti") for side in (left, right))
    _refuse_rivals(left, right)
    _refuse_rivals(right, left)
    return pairs


def _unique_tails(names: pl.DataFrame, form: str, depth: int) -> pl.DataFrame:
    tails = names.select("at", key=pl.col(form).list.tail(depth).list.join("/"))
    return tails.filter(pl.col("key").is_unique())


def _refuse_rivals(names: pl.DataFrame, candidates: pl.DataFrame) -> None:
    rivals = candidates.filter(pl.col("stem").is_duplicated()).sort("stem", "at")
    if not rivals.is_empty():
        name = names.filter(stem=rivals["stem"][0])["name"][0]
        raise HowhardError(
            f"'{name}' could be '{rivals['name'][0]}' or '{rivals['name'][1]}'. "
            "Give its folder and ending, so that it names one image."
        )
