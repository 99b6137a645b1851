"""Read a table as people save it: find its header and rows, and keep every cell as text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec
import polars as pl

from howhard.errors import HowhardError, some_of
from howhard.files import StrPath, decode_text, read_bytes
from howhard.tables.cells import Table, column_key
from howhard.tables.writer import unguard_formulas

MAX_TITLE_ROWS = 50
_DIALECT_SAMPLE_CHARS = 20_000
_SUMMARY_LABELS = {"total", "grandtotal", "sum", "mean", "average"}


@dataclass(frozen=True)
class Columns:
    """The columns that a reader wants, each with the other names it goes by, best first."""

    required: Mapping[str, Sequence[str]]
    optional: Mapping[str, Sequence[str]] = field(default_factory=dict)
    chosen: Mapping[str, str] = field(default_factory=dict)
    """Headers that the user named. Each must be there, and no other name stands in for it."""
    headerless: bool = False
    """Whether a file with only the required columns, the last a number, may have no header."""

    def locate(self, header: Sequence[str]) -> dict[str, int]:
        keys = [column_key(cell) for cell in header]
        found: dict[str, int] = {}
        for name, others in {**self.required, **self.optional}.items():
            names = [self.chosen[name]] if name in self.chosen else [name, *others]
            if match := next((key for key in map(column_key, names) if key in keys), None):
                found[name] = keys.index(match)
        return found

    def absent(self, header: Sequence[str]) -> list[str]:
        found = self.locate(header)
        return [self.chosen.get(name, name) for name in {**self.required, **self.chosen} if name not in found]


def read_table(source: StrPath | pl.DataFrame, columns: Columns) -> Table:
    """Read delimited text, JSON, JSON Lines or Parquet. Unknown columns are kept under their own names."""
    if isinstance(source, pl.DataFrame):
        return _from_frame("the table", source, columns)
    data = read_bytes(source)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise HowhardError(f"{source} is a workbook or an archive, not a table. Save the sheet as CSV.")
    try:
        if data.startswith(b"PAR1"):
            return _from_frame(str(source), pl.read_parquet(data), columns)
        text = _without_fences(decode_text(data, source))
        if not text.strip():
            raise HowhardError(f"{source} is empty.")
        if Path(source).suffix.lower() in {".json", ".jsonl", ".ndjson"} or text.startswith('{"'):
            return _from_frame(str(source), _json_records(text), columns)
        return _from_delimited(str(source), text, columns)
    except (pl.exceptions.PolarsError, msgspec.DecodeError, csv.Error, RecursionError) as error:
        raise HowhardError(f"{source} is not a readable table: {str(error).splitlines()[0]}") from error


def _without_fences(text: str) -> str:
    """A table copied from a chat or a README brings its Markdown fences. Line numbers stay as they were."""
    return re.sub(r"(?m)^```\w*$", "", text) if text.startswith("```") else text


def _json_records(text: str) -> pl.DataFrame:
    if "NaN" in text:  # Not JSON, but what Python's own module writes for a missing number.
        text = re.sub(r'("(?:\\.|[^"\\])*")|NaN', lambda found: found[1] or "null", text)
    values = msgspec.json.Decoder(dict[str, object] | list[dict[str, object]]).decode_lines(text)
    records = [record for value in values for record in (value if isinstance(value, list) else [value])]
    names = dict.fromkeys(name for record in records for name in record)
    return pl.DataFrame([_json_column(name, [record.get(name) for record in records]) for name in names])


def _json_column(name: str, values: list[object]) -> pl.Series:
    if {type(value) for value in values} - {type(None)} in ({int}, {float}, {int, float}, {bool}):
        return pl.Series(name, values, strict=False)
    return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)


def _from_frame(source: str, frame: pl.DataFrame, columns: Columns) -> Table:
    if columns.absent(frame.columns):
        raise _missing_columns(source, frame.columns, columns)
    return _named(source, frame, frame.columns, pl.int_range(1, frame.height + 1, eager=True), columns, ",")


def _from_delimited(source: str, text: str, columns: Columns) -> Table:
    import clevercsv

    # The last lines are data whatever titles stand above them.
    sample = "\n".join(text[-_DIALECT_SAMPLE_CHARS:].rstrip().split("\n")[-100:])
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise HowhardError(f"{source}, line {line}: a NUL byte. The file is damaged, or is not a table.")
    dialect = clevercsv.Detector().detect(sample, delimiters=list(",;\t|"))
    separator = (dialect and dialect.delimiter) or ","
    stream = io.StringIO(text)
    header, skipped = _find_header(source, stream, separator, columns)
    stream.seek(0)
    body = text[sum(map(len, islice(stream, skipped))) :]
    # One spare column shows rows that have more cells than the header.
    frame = pl.read_csv(
        (separator * len(header) + "\n" + body).encode(),
        has_header=False,
        separator=separator,
        infer_schema=False,
        truncate_ragged_lines=True,
    )
    frame = frame.select(unguard_formulas(pl.all().str.strip_chars().str.replace('^"([^"]*)"$', "$1")))
    frame = frame.select(pl.all().replace("", None))
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    frame, lines = frame.filter(filled), filled.arg_true() + skipped
    if (overflow := frame[:, -1].is_not_null()).any():
        raise HowhardError(
            f"{source}, line {lines[overflow.arg_true()[0]]}: more than {len(header)} cells. "
            f"Put quotes around any cell that holds {separator!r}."
        )
    if frame.height and column_key(next(filter(None, frame.row(-1)))) in _SUMMARY_LABELS:
        frame, lines = frame[:-1], lines[:-1]
    return _named(source, frame[:, :-1], header, lines, columns, separator)


def _find_header(source: str, stream: io.StringIO, separator: str, columns: Columns) -> tuple[list[str], int]:
    """The column names, and the number of lines above the first row of data."""
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    top = [(reader.line_num, [cell.strip() for cell in row]) for row in islice(reader, MAX_TITLE_ROWS + 1)]
    for line, row in top:
        if not columns.absent(row):
            return row[: _width(row)], line
    line, widest = max(top, key=lambda entry: (sum(map(bool, entry[1])), -entry[0]))
    if columns.headerless and not columns.chosen and _width(widest) == len(columns.required):
        is_number = widest[_width(widest) - 1].lstrip("+-−.,")[:1].isdigit()
        if is_number:
            # Rows above that lack only their number are data too; titles have spaces or no separator.
            starts = (at for at, row in top if at == line or (len(row) > 1 and row[0] and " " not in row[0]))
            return list(columns.required), next(starts) - 1
    raise _missing_columns(source, max((row for _, row in top), key=lambda r: len(columns.locate(r))), columns)


def _width(row: Sequence[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell), default=0)


def _missing_columns(source: str, header: Sequence[str], columns: Columns) -> HowhardError:
    wanted = " or ".join(f"'{name}'" for name in columns.absent(header))
    return HowhardError(f"{source} has no {wanted} column. Its header holds: {some_of(header, 12)}.")


def _named(
    source: str,
    frame: pl.DataFrame,
    header: Sequence[str],
    lines: pl.Series,
    columns: Columns,
    separator: str,
) -> Table:
    if frame.is_empty():
        raise HowhardError(f"{source} has a header but no rows.")
    found = columns.locate(header)
    keys = [column_key(cell) for cell in header]
    if repeated := [header[at] for at in found.values() if keys.count(keys[at]) > 1]:
        raise HowhardError(f"{source} has more than one '{repeated[0]}' column.")
    unknown = {name: at for at, name in enumerate(header) if name and at not in found.values()}
    positions = {name: at for name, at in unknown.items() if name not in columns.optional} | found
    named = {name: frame.to_series(positions[name]) for name in sorted(positions, key=positions.__getitem__)}
    return Table(source, pl.DataFrame(named), lines, {n: header[at] for n, at in found.items()}, separator)
