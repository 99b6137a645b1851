"""Copies that an export's file names give away, though they were turned on their side or the whole set looks alike."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howhard.copies.fingerprint import Codes, distances
from howhard.core.statistics import Indices

# Roboflow calls each augmented copy of `cat.jpg` something like `cat_jpg.rf.740e4911515a2f3c8e33d4fcb3cf11ba.jpg`.
_SOURCE = r"([^/\\]+)\.rf\.[0-9A-Za-z]{20,32}(?:\.\w+)?$"
# Two uploads may have had one name, so namesakes that are about as far apart as unrelated photographs stay apart.
_UNRELATED = 0.45


def first_namesakes(names: pl.Series, codes: Codes, is_known: NDArray[np.bool_]) -> Indices:
    """For each row, the first that was exported from the same photograph: itself, if no name says so."""
    rows, source = pl.DataFrame({"source": names.str.extract(_SOURCE)}).with_row_index(), pl.col("source")
    first = pl.when(source.is_null()).then("index").otherwise(pl.first("index").over(source))
    firsts = rows.select(first.cast(pl.Int64)).to_series().to_numpy()
    is_unrelated = is_known & is_known[firsts] & (distances(codes, codes[firsts]) > _UNRELATED)
    return np.where(is_unrelated, np.arange(len(names)), firsts)
