"""JSON as programs write it, and its records as a frame."""

import re

import msgspec
import polars as pl


def nan_as_null(text: str) -> str:
    """`NaN` is not JSON, but it is what Python's own module writes for a missing number."""
    if not re.search(r"NaN\s*[,\]}]", text):
        return text
    return re.sub(r'("(?:\\.|[^"\\])*")|NaN', lambda found: found[1] or "null", text)


def json_records(text: str) -> pl.DataFrame:
    """A row for each object, whether they stand in a list or one on each line."""
    values = msgspec.json.Decoder(dict[str, object] | list[dict[str, object]]).decode_lines(nan_as_null(text))
    records = [record for value in values for record in (value if isinstance(value, list) else [value])]
    names = dict.fromkeys(name for record in records for name in record)
    return pl.DataFrame([_column(name, [record.get(name) for record in records]) for name in names])


def _column(name: str, values: list[object]) -> pl.Series:
    if {type(value) for value in values} - {type(None)} in ({int}, {float}, {int, float}, {bool}):
        return pl.Series(name, values, strict=False)
    return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)
