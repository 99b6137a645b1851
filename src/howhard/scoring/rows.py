"""One image's row of a predicted score table."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import polars as pl

from howhard.results import Result

OK = "ok"
SCHEMA = pl.Schema(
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


def rows_to_frame(rows: Iterable[Row], *, heatmaps: bool = False) -> pl.DataFrame:
    """Rows become columns a chunk at a time, since as objects they take ten times the memory."""
    stream, chunks = iter(rows), [SCHEMA.to_frame()]
    while chunk := [vars(row) for row in islice(stream, _ROWS_PER_CHUNK)]:
        chunks.append(pl.DataFrame(chunk, schema=SCHEMA))
    return pl.concat(chunks).drop([] if heatmaps else ["heatmap"])
