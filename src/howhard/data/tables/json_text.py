"""JSON as programs write it, and its records as a frame."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import cast

import msgspec
import polars as pl

from howhard.core.errors import HowhardError
from howhard.core.file_names import table_name

MAX_COLUMNS = 5000
_MAX_EMPTY_CELLS, _MAX_EMPTY_PER_FILLED = 5_000_000, 100
# A string that is cut short runs to the end, so that no quote within it starts another search.
_STRING_OR_NAN = re.compile(r'("(?:[^"\\]++|\\.?)*+"?)|NaN', re.DOTALL)


def nan_as_null(text: str) -> str:
    """`NaN` is not JSON, but it is what Python's own module writes for a missing number."""
    if not re.search(r"NaN\s*[,\]}]", text):
        return text
    return _STRING_OR_NAN.sub(lambda found: found[1] or "null", text)


def json_records(text: str) -> list[dict[str, object]]:
    """Each object, whether they stand in a list or one on each line."""
    values = msgspec.json.Decoder(dict[str, object] | list[dict[str, object]]).decode_lines(nan_as_null(text))
    return [record for value in values for record in (value if isinstance(value, list) else [value])]


def json_frame(source: object, text: str) -> pl.DataFrame:
    """From records, or from one object of columns, as `--json` and pandas write a table."""
    records = json_records(text)
    if len(records) == 1 and all(isinstance(cells, list | dict) for cells in records[0].values()):
        rows: dict[object, dict[str, object]] = defaultdict(dict)
        for name, cells in records[0].items():
            for row, cell in cells.items() if isinstance(cells, dict) else enumerate(cast("list[object]", cells)):
                rows[row][name] = cell
        records = list(rows.values())
    return records_frame(source, records)


def records_frame(source: object, records: Sequence[Mapping[str, object]]) -> pl.DataFrame:
    """A column for each key."""
    names = dict.fromkeys(name for record in records for name in record)
    require_dense(source, len(records), len(names), filled=sum(map(len, records)))
    return pl.DataFrame({name: typed_column([record.get(name) for record in records]) for name in names})


def require_dense(source: object, rows: int, columns: int, filled: int) -> None:
    """Refuse a small file that would make a huge table, as one does whose every row brings a new column."""
    if columns > MAX_COLUMNS or rows * columns - filled > max(_MAX_EMPTY_CELLS, _MAX_EMPTY_PER_FILLED * filled):
        raise HowhardError(
            f"{source} has {columns:,} columns in {rows:,} rows: too many, or too few of them filled, for a table. "
            "Give each row the same few columns."
        )


def typed_column(values: list[object]) -> pl.Series:
    """Numbers and truth values keep their type, and all else becomes text."""
    types = {type(value) for value in values} - {type(None)}
    fits = int not in types or all(abs(value) < 1 << 63 for value in values if type(value) is int)
    if fits and types in ({int}, {float}, {int, float}, {bool}):
        return pl.Series(values, strict=False)
    return pl.Series([None if value is None else table_name(str(value)) for value in values], dtype=pl.String)
