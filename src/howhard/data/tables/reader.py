"""Read a table as people save it: find its header and rows, and keep every cell as text."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec
import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.file_names import is_image_name
from howhard.core.files import StrPath, read_bytes
from howhard.core.text import decode_text
from howhard.data.tables.cells import MISSING, Table, column_key
from howhard.data.tables.json_text import json_records
from howhard.data.tables.writer import unguard_formulas

MAX_TITLE_ROWS = 50
_DIALECT_SAMPLE_CHARS = 20_000
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d\.?(e[-+]?\d+)?%?", re.IGNORECASE)
_SUMMARY_LABELS = {"total", "grandtotal", "sum", "mean", "average"}


@dataclass(frozen=True)
class Columns:
    """The columns that a reader wants, each with the other names it goes by, best first."""

    required: Mapping[str, Sequence[str]]
    optional: Mapping[str, Sequence[str]] = field(default_factory=dict)
    chosen: Mapping[str, str] = field(default_factory=dict)
    """Headers that the user named. Each must be there, and no other name stands in for it."""
    headerless: bool = False
    """Whether a file with only the required columns may have no header, if its rows are plainly data."""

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
        text = _without_wrapping(decode_text(data, source))
        if not text.strip():
            raise HowhardError(f"{source} is empty.")
        if Path(source).suffix.lower() in {".json", ".jsonl", ".ndjson"} or text.startswith('{"'):
            return _from_frame(str(source), json_records(text), columns)
        return _from_delimited(str(source), text, columns)
    except (pl.exceptions.PolarsError, msgspec.DecodeError, csv.Error, RecursionError) as error:
        raise HowhardError(f"{source} is not a readable table: {str(error).splitlines()[0]}") from error


def _without_wrapping(text: str) -> str:
    """Without Excel's `sep=` line, or the Markdown fences of a copied table. Line numbers stay as they were."""
    if text.startswith("```"):
        return re.sub(r"(?m)^```\w*$", "", text)
    return text[5:] if re.match(r"sep=.\n", text) else text


def _from_frame(source: str, frame: pl.DataFrame, columns: Columns) -> Table:
    if columns.absent(frame.columns):
        raise _missing_columns(source, frame.columns, columns)
    if nested := [frame.columns[at] for at in columns.locate(frame.columns).values() if frame.dtypes[at].is_nested()]:
        raise HowhardError(f"{source} has several values in each cell of '{nested[0]}'. Give each a row of its own.")
    frame = frame.with_columns(pl.col(pl.String).replace("", None))
    return _named(source, frame, frame.columns, pl.int_range(1, frame.height + 1, eager=True), columns, ",")


def _from_delimited(source: str, text: str, columns: Columns) -> Table:
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise HowhardError(f"{source}, line {line}: a NUL byte. The file is damaged, or is not a table.")
    separator = _separator(text)
    header, skipped = _find_header(source, _lines(text), separator, columns)
    body = text[sum(map(len, islice(_lines(text), skipped))) :]
    # One spare column shows rows that have more cells than the header.
    frame = _cells(source, separator * len(header) + "\n" + body, separator, skipped)
    frame = frame.select(unguard_formulas(pl.all().str.strip_chars().str.replace('^"([^"]*)"$', "$1")))
    frame = frame.select(pl.all().replace("", None))
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    frame, lines = frame.filter(filled), filled.arg_true() + skipped
    if (overflow := frame[:, -1].is_not_null()).any():
        raise HowhardError(
            f"{source}, line {lines[overflow.arg_true()[0]]}: more than {len(header)} cells. "
            f"Put quotes around any cell that holds {separator!r}."
        )
    if frame.height and _is_summary(frame.row(-1), columns.locate(header)[next(iter(columns.required))]):
        frame, lines = frame[:-1], lines[:-1]
    return _named(source, frame[:, :-1], header, lines, columns, separator)


def _lines(text: str) -> Iterator[str]:
    """One at a time, since only the first few of a very long text are wanted."""
    return (found[0] for found in re.finditer(r".*\n|.+", text))


def _cells(source: str, text: str, separator: str, first_line: int) -> pl.DataFrame:
    try:
        return pl.read_csv(
            text.encode(), has_header=False, separator=separator, infer_schema=False, truncate_ragged_lines=True
        )
    except pl.exceptions.ComputeError as error:
        for line, row in enumerate(text.split("\n"), first_line):
            if row.count('"') % 2:
                raise HowhardError(
                    f'{source}, line {line}: a lone ". Write it twice, and put quotes around its cell.'
                ) from error
        raise


def _separator(text: str) -> str:
    import clevercsv

    # The last lines are data whatever titles stand above them.
    sample = "\n".join(text[-_DIALECT_SAMPLE_CHARS:].rstrip().split("\n")[-100:])
    # Names hold spaces, so a space separates cells only where nothing else could.
    candidates = [mark for mark in ",;\t|" if mark in sample] or [" "]
    dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    return (dialect and dialect.delimiter) or candidates[0]


def _is_summary(row: Sequence[str | None], name_at: int) -> bool:
    """A row of totals says so where its name would be, or has no name. Elsewhere, `average` may be a label."""
    return column_key(row[name_at] or next(filter(None, row))) in _SUMMARY_LABELS


def _find_header(source: str, lines: Iterator[str], separator: str, columns: Columns) -> tuple[list[str], int]:
    """The column names, and the number of lines above the first row of data."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    top = [(reader.line_num, [cell.strip() for cell in row]) for row in islice(reader, MAX_TITLE_ROWS + 1)]
    for line, row in top:
        if not columns.absent(row):
            return row[: _width(row)], line
    if columns.headerless and not columns.chosen and (line := _first_data_line(top, len(columns.required))):
        return list(columns.required), line - 1
    raise _missing_columns(source, max((row for _, row in top), key=lambda r: len(columns.locate(r))), columns)


def _first_data_line(top: Sequence[tuple[int, list[str]]], width: int) -> int:
    """Where rows of `width` cells start, or 0 if the first full row could be a header."""
    if max(_width(row) for _, row in top) != width:
        return 0
    for line, row in top:
        if len(row) < width or not row[0]:
            continue
        last = unicodedata.normalize("NFKC", row[width - 1])
        # A title may have an empty cell beside it too, but it has spaces.
        lacks_value = last.lower() in MISSING and " " not in row[0]
        if is_image_name(row[0]) or _NUMBER.fullmatch(last) or lacks_value:
            return line
        if last:
            break
    return 0


def _width(row: Sequence[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell), default=0)


def _missing_columns(source: str, header: Sequence[str], columns: Columns) -> HowhardError:
    wanted = " or ".join(f"'{name}'" for name in columns.absent(header))
    held = some_of(filter(None, header), 12) or "nothing"
    return HowhardError(f"{source} has no {wanted} column. Its header holds: {held}. Rename or add the column.")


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
