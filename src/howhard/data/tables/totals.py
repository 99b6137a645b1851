"""The rows of totals that people add under a table."""

import re
from dataclasses import replace

import polars as pl

from howhard.core.errors import HowhardError
from howhard.data.tables.cells import Table, column_key

_MEANS = {"mean", "average"}
_LABELS = {"total", "grandtotal", "sum", *_MEANS}
_MOST_ROWS = 3


def without_totals(table: Table, name_column: str) -> Table:
    """An image may be called `mean`, so such a row is left out only if its cells bear the label out."""
    at, end = table.frame.get_column_index(name_column), len(table)
    start = end
    while start > max(end - _MOST_ROWS, 1) and column_key(_label(table.frame.row(start - 1), at)) in _LABELS:
        start -= 1
    while end > start and _sums_up(table, end - 1, start, name_column):
        end -= 1
    if end == len(table):
        return table
    note = f"{table.source}, from line {table.lines[end]}: totals, which were left out."
    return replace(table, frame=table.frame[:end], lines=table.lines[:end], notes=(*table.notes, note))


def _label(row: tuple[str | None, ...], name_at: int) -> str:
    return row[name_at] or next(filter(None, row), "")


def _sums_up(table: Table, row: int, rows_above: int, name_column: str) -> bool:
    cells = table.frame.row(row, named=True)
    name = cells.pop(name_column)
    filled = [column for column, cell in cells.items() if cell is not None]
    if name is None or not filled:
        return True
    try:
        columns = [table.numbers(column) for column in filled]
    except HowhardError:
        return False
    return all(
        _is_total(numbers[row], cells[column], numbers[:rows_above], column_key(name) in _MEANS)
        for column, numbers in zip(filled, columns, strict=True)
    )


def _is_total(value: float | None, written: str, above: pl.Series, is_mean: bool) -> bool:
    if value is None:
        return True
    decimals = re.search(r"[.,](\d+)$", written)
    total = float(above.sum()) / (max(above.count(), 1) if is_mean else 1)
    # Whole numbers are taken as exact: rounded means would match far too many ordinary scores.
    rounding = (0.51 * 10.0 ** -len(decimals[1]) if decimals else 0) + 1e-9 * abs(total)
    return abs(value - total) <= rounding
