"""Tables under the one overwrite rule."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

import polars as pl

from howhard.core.files import StrPath
from howhard.core.forks import fork_safe
from howhard.core.outputs import Kind, check_output, writing
from howhard.data.tables.writer import require_table_path, sink_table

_SCANNERS: dict[str, Callable[..., pl.LazyFrame]] = {
    ".csv": pl.scan_csv,
    ".parquet": pl.scan_parquet,
    ".jsonl": pl.scan_ndjson,
    ".ndjson": pl.scan_ndjson,
}


def table_kind(name: str, columns: Collection[str], optional: Collection[str] | None = ()) -> Kind:
    """Tables with all of `columns`, and no others but the `optional` ones (None allows any).

    A column that somebody added makes the table theirs.
    """

    def recognises(path: Path) -> bool:
        header = _header(path)
        return header >= {*columns} and (optional is None or header <= {*columns, *optional})

    return Kind(name, recognises)


@fork_safe
def _header(path: Path) -> set[str]:
    try:
        with path.open("rb") as file:
            content = file if path.suffix.lower() == ".parquet" else file.readline(1 << 20)
            return set(_SCANNERS[path.suffix.lower()](content).collect_schema())
    except pl.exceptions.PolarsError:
        return set()


PREDICTED_SCORES = table_kind(
    "a table of predicted scores",
    ("image", "score", "percentile", "low", "high", "status", "note", "model"),
    ["heatmap", "fingerprint"],
)
HUMAN_SCORES = table_kind("a table of scores from a study", ("image", "score", "n_answers", "standard_error"))
OTHER_SCORES = Kind("a score table")


def check_table_output(
    path: StrPath | None, kind: Kind, *, inputs: Iterable[object] = (), overwrite: bool = False
) -> None:
    """`check_output` for a table, whose ending is checked too."""
    if path is not None:
        require_table_path(path)
        check_output(path, kind, inputs=inputs, overwrite=overwrite)


def save_table(
    frame: pl.DataFrame | pl.LazyFrame,
    path: StrPath,
    kind: Kind,
    *,
    inputs: Iterable[object] = (),
    overwrite: bool = False,
    empty: bool | None = None,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """The ending picks the format; only Parquet keeps `metadata`. By default a table is `empty` if it has no rows."""
    require_table_path(path)
    if empty is None:
        empty = (frame if isinstance(frame, pl.DataFrame) else frame.head(1).collect()).is_empty()
    with writing(path, kind, inputs=inputs, overwrite=overwrite, empty=empty) as scratch:
        sink_table(frame, scratch, path, metadata)
