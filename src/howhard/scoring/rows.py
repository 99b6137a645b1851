"""One image's row, and the table that many of them make."""

import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import polars as pl

from howhard.core.results import Result
from howhard.data.tables.scores import ScoreTable

OK = "ok"
_SCHEMA = pl.Schema(
    {"image": pl.String}
    | dict.fromkeys(("score", "percentile", "low", "high"), pl.Float64)
    | dict.fromkeys(("status", "note", "model", "heatmap"), pl.String)
)
_ROWS_PER_CHUNK = 4096


@dataclass(frozen=True, kw_only=True)
class Row(Result):
    """A failed image has a `status` other than `ok`, a reason in `note`, and no numbers."""

    image: str
    score: float | None = None
    percentile: float | None = None
    low: float | None = None
    high: float | None = None
    status: str = OK
    note: str | None = None
    model: str
    heatmap: str | None = None
    """The picture with its heat map, if one was written."""


def packed(rows: Iterable[Row]) -> Iterator[bytes]:
    """Rows as chunks of Parquet, which take far less memory than a frame. There is always a last, short chunk."""
    stream, is_full = iter(rows), True
    while is_full:
        chunk = [vars(row) for row in islice(stream, _ROWS_PER_CHUNK)]
        pl.DataFrame(chunk, schema=_SCHEMA).write_parquet(buffer := io.BytesIO())
        yield buffer.getvalue()
        is_full = len(chunk) == _ROWS_PER_CHUNK


def table_of(chunks: Iterable[bytes], skipped: Mapping[str, int], *, heatmaps: bool, unique: bool) -> ScoreTable:
    rows = pl.scan_parquet(list(chunks)).drop([] if heatmaps else ["heatmap"])
    if unique and _may_repeat_a_name(rows):
        rows = rows.collect().unique("image", keep="first", maintain_order=True).lazy()
    return ScoreTable(rows, "the predicted scores", dict(skipped))


def _may_repeat_a_name(rows: pl.LazyFrame) -> bool:
    """Names seldom repeat, and their sorted hashes show that in a few bytes a row."""
    hashes = rows.select(pl.col("image").hash()).collect().to_series().sort()
    return bool((hashes == hashes.shift()).any())
