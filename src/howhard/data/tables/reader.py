"""Read a table as people save it: find its header and rows, and keep every cell as text."""

import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeGuard

import msgspec
import polars as pl

from howhard.core.errors import HowhardError, UsageError
from howhard.core.files import StrPath, read_bytes
from howhard.core.text import decode_text
from howhard.data.tables import workbook
from howhard.data.tables.cells import Table, column_key
from howhard.data.tables.columns import Columns, MissingColumnError, distinct_names
from howhard.data.tables.delimited import Layout, any_layout, find_layout, read_cells
from howhard.data.tables.json_text import json_frame, records_frame, typed_column
from howhard.data.tables.totals import without_totals

__all__ = ["Columns", "Frame", "is_frame", "read_table", "read_whole_table", "records_table"]

_SEPARATORS = "\t;|, "


class PandasFrame(Protocol):
    def reset_index(self) -> Any: ...


Frame = pl.DataFrame | pl.LazyFrame | PandasFrame


def is_frame(source: object) -> TypeGuard[Frame]:
    pandas = sys.modules.get("pandas")
    return isinstance(source, pl.DataFrame | pl.LazyFrame) or bool(pandas and isinstance(source, pandas.DataFrame))


def read_table(source: StrPath | Frame, columns: Columns) -> Table:
    """Read delimited text, a workbook, JSON, JSON Lines, Parquet or a frame. Other columns keep their own names."""

    def from_text(name: str, text: str, separators: str) -> Table:
        layout = find_layout(name, text, columns, separators)
        table = _named(_cells(name, text, layout), layout.header, columns)
        return without_totals(table, next(iter(columns.required)))

    return _read(source, from_text, partial(_from_frame, columns=columns))


def read_whole_table(source: StrPath | Frame, is_header: Callable[[Sequence[str]], bool]) -> Table:
    """Every column and row, under the first row for which `is_header` holds. With none, columns are numbered."""
    return _read(source, lambda name, text, marks: _cells(name, text, any_layout(text, is_header, marks)), _as_table)


def records_table(source: object, records: Sequence[Mapping[str, object]]) -> Table:
    """A row for each record, and a column for each key."""
    return _as_table(str(source), records_frame(source, records))


def _read(
    source: StrPath | Frame,
    from_text: Callable[[str, str, str], Table],
    from_frame: Callable[[str, pl.DataFrame], Table],
) -> Table:
    if not isinstance(source, str | os.PathLike):
        return from_frame("the table", _as_polars(source))
    name, data = str(source), read_bytes(source)
    try:
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return _from_workbook(name, data, from_text)
        if data.startswith(b"PAR1"):
            return from_frame(name, pl.read_parquet(data))
        text, separators = _without_wrapping(decode_text(data, source))
        del data
        if not text or text.isspace():
            raise HowhardError(f"{source} is empty.")
        if Path(source).suffix.lower() in {".json", ".jsonl", ".ndjson"} or text.startswith(('{"', '[{"')):
            return from_frame(name, json_frame(name, text))
        return from_text(name, text, separators)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, msgspec.DecodeError, RecursionError) as error:
        raise HowhardError(f"{source} is not a readable table: {str(error).partition(chr(10))[0]}") from error


def _without_wrapping(text: str) -> tuple[str, str]:
    """Without Excel's `sep=` line, or the Markdown fences of a copied table. Line numbers stay as they were."""
    if text.startswith("```"):
        return re.sub(r"(?m)^```\w*$", "", text), _SEPARATORS
    return (text[5:], text[4]) if re.match(r"sep=[\t !#-~]\n", text) else (text, _SEPARATORS)


def _from_workbook(source: str, data: bytes, from_text: Callable[[str, str, str], Table]) -> Table:
    """The first sheet that has the wanted columns."""
    refusals: list[HowhardError] = []
    for title, text, has_others in workbook.sheets(data, source):
        try:
            table = from_text(source, text, "\t")
        except MissingColumnError as refusal:
            refusals.append(refusal)
            continue
        note = [f"Of the sheets in {source}, '{title}' was read."] if has_others else []
        return replace(table, notes=(*note, *table.notes))
    raise refusals[0] if refusals else HowhardError(f"{source} is empty.")


def _as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not is_frame(frame):
        raise UsageError(f"A {type(frame).__name__} is not a table. Give a file's path, or a pandas or Polars frame.")
    return _from_pandas(frame)


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Polars' own conversion needs PyArrow. An index counts as a column if it has a name or holds text."""
    index = frame.index.to_frame(index=False)
    columns = [
        *frame.items(),
        *((name or "name", cells) for name, cells in index.items() if name or cells.dtype.kind == "O"),
    ]
    names = distinct_names([str(name) for name, _ in columns])
    cells = (typed_column(cells.astype(object).where(cells.notna(), None).tolist()) for _, cells in columns)
    return pl.DataFrame(dict(zip(names, cells, strict=True)))


def _from_frame(source: str, frame: pl.DataFrame, columns: Columns) -> Table:
    if columns.absent(frame.columns):
        raise columns.missing(source, frame.columns)
    if nested := [frame.columns[at] for at in columns.locate(frame.columns).values() if frame.dtypes[at].is_nested()]:
        raise HowhardError(f"{source} has several values in each cell of '{nested[0]}'. Give each a row of its own.")
    return _named(_as_table(source, frame), frame.columns, columns)


def _as_table(source: str, frame: pl.DataFrame) -> Table:
    objects = (typed_column(cells.to_list()).alias(cells.name) for cells in frame if cells.dtype == pl.Object)
    frame = frame.with_columns(objects).with_columns(pl.col(pl.String).replace("", None))
    return Table(source, frame, pl.int_range(1, frame.height + 1, eager=True), {})


def _cells(source: str, text: str, layout: Layout) -> Table:
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise HowhardError(f"{source}, line {line}: a NUL byte. The file is damaged, or is not a table.")
    frame, lines = read_cells(source, text, layout)
    frame.columns = distinct_names(layout.header)
    return Table(source, frame, lines, {}, layout.separator)


def _named(table: Table, header: Sequence[str], columns: Columns) -> Table:
    if table.frame.is_empty():
        raise HowhardError(f"{table.source} has a header but no rows.")
    found = columns.locate(header)
    for name, at in found.items():
        spelled = str if name in columns.chosen else column_key
        if name not in columns.numbered and list(map(spelled, header)).count(spelled(header[at])) > 1:
            raise HowhardError(f"{table.source} has more than one '{header[at]}' column.")
    others = [at for at, name in enumerate(header) if name and at not in found.values()]
    names = distinct_names([header[at] for at in others], taken=[*columns.required, *columns.optional])
    positions = found | dict(zip(names, others, strict=True))
    frame = pl.DataFrame(
        {name: table.frame.to_series(positions[name]) for name in sorted(positions, key=positions.__getitem__)}
    )
    return replace(table, frame=frame, headers={name: table.frame.columns[at] for name, at in found.items()})
