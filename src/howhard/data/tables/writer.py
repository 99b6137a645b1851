"""Write a table as CSV, JSON Lines or Parquet."""

import re
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from howhard.core.errors import HowhardError, UsageError
from howhard.core.files import StrPath
from howhard.core.forks import fork_safe

TABLE_ENDINGS = (".csv", ".jsonl", ".ndjson", ".parquet")

# A spreadsheet would run a cell that starts like a formula, and a reader would trim outer spaces and
# quotes. An apostrophe keeps either as text; cells that already look guarded get one more.
_NEEDS_GUARD = r"""^'*[=+\-@\s"]"""
_IS_GUARDED = r"""^'('*[=+\-@\s"])"""
_IS_NUMBER = r"^[-+]?\d+(\.\d+)?([eE][-+]?\d+)?$"


def unguard_formulas(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(_IS_GUARDED, "$1")


def unguard_header(name: str) -> str:
    return re.sub(_IS_GUARDED, r"\1", name)


def _guarded(frame: pl.LazyFrame) -> pl.LazyFrame:
    frame = frame.with_columns((pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String))
    text = pl.col(pl.String)
    risky = text.str.contains(_NEEDS_GUARD) & ~text.str.contains(_IS_NUMBER)
    frame = frame.with_columns(pl.when(risky).then(text.str.replace("^", "'")).otherwise(text))
    return frame.rename({name: f"'{name}" for name in frame.collect_schema() if re.match(_NEEDS_GUARD, name)})


def to_csv(frame: pl.DataFrame, *, header: bool = True) -> str:
    return _guarded(frame.lazy()).collect().write_csv(include_header=header)


def require_table_path(path: StrPath) -> None:
    """Call before long work, so that a wrong name fails early."""
    if Path(path).suffix.lower() not in TABLE_ENDINGS:
        raise UsageError(f"{path}: a table's name must end in .csv, .jsonl or .parquet.")
    if Path(path).is_dir():
        raise UsageError(f"{path} is a folder.")


@fork_safe
def sink_table(
    frame: pl.DataFrame | pl.LazyFrame, scratch: Path, path: StrPath, metadata: Mapping[str, str] | None
) -> None:
    """Stream `frame` into `scratch`, in the format that `path` ends in."""
    ending = Path(path).suffix.lower()
    with scratch.open("wb") as file:
        try:
            if ending == ".csv":
                _guarded(frame.lazy()).sink_csv(file)
            elif ending == ".parquet":
                frame.lazy().sink_parquet(file, metadata=dict(metadata or {}))
            else:
                frame.lazy().sink_ndjson(file)
        except pl.exceptions.PolarsError as error:
            raise HowhardError(f"Cannot write {path}: {str(error).splitlines()[0]}") from error
