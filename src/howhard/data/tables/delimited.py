"""Delimited text: where its header is, what parts its cells, and the cells as text."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from howhard.core.errors import HowhardError
from howhard.core.file_names import is_image_name
from howhard.data.tables.cells import MISSING
from howhard.data.tables.columns import Columns
from howhard.data.tables.json_text import require_dense
from howhard.data.tables.writer import unguard_formulas, unguard_header

MAX_TITLE_ROWS = 50
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d\.?(e[-+]?\d+)?%?", re.IGNORECASE)

_Top = list[tuple[int, list[str]]]
"""The first rows, each with the number of its last line."""


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Sequence[str]
    """Blank names, if the file has no header."""
    lines_above: int
    """The number of lines above the first row of data."""


def find_layout(source: str, text: str, columns: Columns, separators: str) -> Layout:
    """The separator and the row that give the wanted columns."""
    tops = _tops(text, separators)
    if set(columns.required) <= set(columns.numbered):
        layout = _numbered_layout(tops, columns)
    else:
        layout = _headed_layout(tops, lambda row: not columns.absent(row))
    if layout:
        return layout
    for separator, top in tops.items() if columns.headerless and not columns.chosen else ():
        if line := _first_data_line(top, len(columns.required)):
            return Layout(separator, list(columns.required), line - 1)
    rows = (row for top in tops.values() for _, row in top)
    raise columns.missing(source, max(rows, key=lambda row: (len(columns.locate(row)), len(row) > 1), default=[]))


def any_layout(text: str, is_header: Callable[[Sequence[str]], bool], separators: str) -> Layout:
    """Under the first row for which `is_header` holds, or else with no header."""
    tops = _tops(text, separators)
    separator, top = next(iter(tops.items()))
    return _headed_layout(tops, is_header) or Layout(separator, [""] * max(len(row) for _, row in top), 0)


def read_cells(source: str, text: str, layout: Layout) -> tuple[pl.DataFrame, pl.Series]:
    """The rows that are not blank, and the line of each."""
    width, separator = len(layout.header), layout.separator
    require_dense(source, text.count("\n"), width, filled=len(text))
    frame = _parsed(source, text, layout)
    # Tidying copies a column, so only those that may need it are tidied.
    untidy = frame.select(pl.all().str.contains(r"""^(?:[\s"']|$)""").any() | pl.all().str.contains(r"\s$").any())
    cells = pl.nth([at for at, needs in enumerate(untidy.row(0)) if needs]).str.strip_chars()
    cells = cells.str.replace('^"([^"]*)"$', "$1") if '"' in text else cells
    frame = frame.with_columns((unguard_formulas(cells) if "'" in text else cells).replace("", None))
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    frame, lines = frame.filter(filled), filled.arg_true() + layout.lines_above
    if (overflow := frame[:, -1].is_not_null()).any():
        raise HowhardError(
            f"{source}, line {lines[overflow.arg_true()[0]]}: more than {width} cells. "
            f"Put quotes around any cell that holds {separator!r}."
        )
    return frame[:, :-1], lines


def _parsed(source: str, text: str, layout: Layout) -> pl.DataFrame:
    start, separator = sum(map(len, islice(_lines(text), layout.lines_above))), layout.separator
    if separator == " ":
        text, start = re.sub(r'(?m)("[^"\n]*")|^ +| +(?= )', r"\1", text[start:]), 0
    # One spare column shows rows that have more cells than the header.
    data = text.replace(text[:start], separator * len(layout.header) + "\n", 1).encode()
    try:
        return pl.read_csv(data, has_header=False, separator=separator, infer_schema=False, truncate_ragged_lines=True)
    except pl.exceptions.ComputeError as error:
        for line, row in enumerate(_lines(text[start:]), layout.lines_above + 1):
            if row.count('"') % 2:
                raise HowhardError(
                    f'{source}, line {line}: a lone ". Write it twice, and put quotes around its cell.'
                ) from error
        raise


def _lines(text: str) -> Iterator[str]:
    """One at a time, since only the first few of a very long text are wanted."""
    return (found[0] for found in re.finditer(r"[^\n]*+\n|[^\n]++", text))


def _tops(text: str, separators: str) -> dict[str, _Top]:
    """The first rows under each separator, starting with the one that parts most of them evenly."""
    tops: dict[str, _Top] = {}
    for separator in separators:
        reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
        top = tops.setdefault(separator, [])
        try:
            top.extend((reader.line_num, [cell.strip() for cell in row]) for row in islice(reader, MAX_TITLE_ROWS + 1))
        except csv.Error:  # An overlong cell, which under another separator may be many. The rows above it stand.
            top.append((reader.line_num, []))

    def evenness(separator: str) -> tuple[bool, int, bool]:
        rows = max(Counter(len(row) for _, row in tops[separator] if len(row) > 1).values(), default=0)
        # Names hold spaces, so a space parts cells only where nothing else does.
        return rows > 0 and separator != " ", rows, not rows and separator == ","

    return {separator: tops[separator] for separator in sorted(tops, key=evenness, reverse=True)}


def _headed_layout(tops: dict[str, _Top], is_header: Callable[[Sequence[str]], bool]) -> Layout | None:
    layouts: list[Layout] = []
    for separator, top in tops.items():
        rows = ((line, _names(row)) for line, row in top)
        layouts += islice((Layout(separator, row, line) for line, row in rows if row and is_header(row)), 1)
    marked = [layout for layout in layouts if layout.separator != " "] or layouts
    parted = [layout for layout in marked if len(layout.header) > 1]
    return next(iter(parted or [layout for layout in marked if layout.separator == ","] or marked), None)


def _numbered_layout(tops: dict[str, _Top], columns: Columns) -> Layout | None:
    """The first row that is wide enough is a header if it has words where the rows below have numbers or files."""
    for separator, top in tops.items():
        if not (wide := [(line, row) for line, row in top if not columns.absent(row[: _width(row)])]):
            continue
        (line, first), below = wide[0], [row for _, row in top if row and row is not wide[0][1]]
        plain = [at for at in range(len(first)) if any(_is_value(cell) for row in below for cell in row[at : at + 1])]
        has_words = any(first[at].lower() not in MISSING and not _is_value(first[at]) for at in plain)
        wanted_are_words = not any(_is_value(first[at]) for at in columns.numbered.values())
        if (has_words and wanted_are_words) or len(columns.chosen) > len(columns.numbered):
            return Layout(separator, _names(first), line)
        # Rows above it that are merely short are data, and a title is not.
        line = next(at for at, row in top if at == line or (len(row) > 1 and any(map(_is_value, row))))
        return Layout(separator, [""] * max(len(row) for _, row in top), line - 1)
    return None


def _is_value(cell: str) -> bool:
    return is_image_name(cell) or bool(len(cell) < 100 and _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell)))


def _first_data_line(top: _Top, width: int) -> int:
    """Where rows of `width` cells start, or 0 if the first full row could be a header."""
    if max(_width(row) for _, row in top) != width:
        return 0
    for line, row in top:
        if len(row) < width or not row[0]:
            continue
        last = row[width - 1]
        # A title may have an empty cell beside it too, but it has spaces.
        lacks_value = last.lower() in MISSING and " " not in row[0]
        if is_image_name(row[0]) or _is_value(last) or lacks_value:
            return line
        if last:
            break
    return 0


def _names(row: Sequence[str]) -> list[str]:
    return [unguard_header(cell) for cell in row[: _width(row)]]


def _width(row: Sequence[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell), default=0)
