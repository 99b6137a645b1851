"""One image's row, and the table that many of them make."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain, islice

import polars as pl

from howhard.core.forks import fork_safe, has_lost_pool
from howhard.core.results import Result

OK = "ok"
COLUMNS = (
    {"image": pl.String}
    | dict.fromkeys(("score", "percentile", "low", "high"), pl.Float64)
    | dict.fromkeys(("status", "note", "model", "heatmap", "fingerprint"), pl.String)
)
_ROWS_PER_CHUNK = 4096
_CHUNKS_LEFT_UNPACKED = 16

Rows = pl.DataFrame | pl.LazyFrame


@dataclass(frozen=True, kw_only=True)
class Row(Result):
    """One image's result, as `iter_scores` yields it and as a score table holds it.

    Args:
        image: Its path, its id in a container or at a URL, or `memory:N`.
        score: Higher is harder. A failed image has no numbers.
        percentile: From 0 to 100, among the model's training images.
        low: The lower end of an 80% interval for the score that people would give.
        high: The upper end.
        status: `ok`, or the kind of failure.
        note: The reason for a failure, or a warning about the score.
        model: The model's name and a digest of its weights.
        heatmap: The picture with its heat map, if one was written.
        fingerprint: A short text that is nearly the same for near-copies.

    Example:
        >>> row = next(howhard.iter_scores("absent.jpg"))
        >>> row.status, row.score
        ('missing', None)
    """

    image: str
    score: float | None = None
    percentile: float | None = None
    low: float | None = None
    high: float | None = None
    status: str = OK
    note: str | None = None
    model: str
    heatmap: str | None = None
    fingerprint: str | None = None


def chunks_of(rows: Iterable[Row], *, heatmaps: bool) -> Iterator[pl.DataFrame]:
    """There is always a last, short chunk."""
    schema = {name: kind for name, kind in COLUMNS.items() if heatmaps or name != "heatmap"}
    stream, is_full = iter(rows), True
    while is_full:
        chunk = [vars(row) for row in islice(stream, _ROWS_PER_CHUNK)]
        yield pl.DataFrame({name: [row[name] for row in chunk] for name in schema}, schema)
        is_full = len(chunk) == _ROWS_PER_CHUNK


def packed(chunk: pl.DataFrame) -> bytes:
    chunk.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def gathered(chunks: Iterator[pl.DataFrame]) -> Rows:
    """A long table stays packed as Parquet, which takes far less memory than a frame."""
    first = list(islice(chunks, None if has_lost_pool() else _CHUNKS_LEFT_UNPACKED))
    if (more := next(chunks, None)) is None:
        return reduce(pl.DataFrame.vstack, first)
    return pl.scan_parquet(list(map(packed, chain(first, [more], chunks))))


def first_of_each_name(rows: Rows) -> Rows:
    is_unique = isinstance(rows, pl.DataFrame) and len(set(rows["image"].to_list())) == len(rows)
    return rows if is_unique else _without_repeats(rows)


@fork_safe
def _without_repeats(rows: Rows) -> Rows:
    # Names seldom repeat, and their sorted hashes show that in a few bytes a row.
    hashes = rows.lazy().select(pl.col("image").hash()).collect().to_series().sort()
    if not (hashes == hashes.shift()).any():
        return rows
    return rows.lazy().unique("image", keep="first", maintain_order=True).collect()
