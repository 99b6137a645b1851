"""What the text in a table's cells means."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NoReturn

import polars as pl

from howhard.core.errors import HowhardError

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
# A spreadsheet saves true and false in its own language.
_TRUTH = {
    **dict.fromkeys(["1", "true", "t", "yes", "y", "correct", "present", "wahr", "vrai", "verdadero"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n", "incorrect", "absent", "falsch", "faux", "falso"], False),
}


def column_key(name: str) -> str:
    """`Image ID`, `image_id` and `imageId` are one column name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Table:
    """Cells as text, under the caller's column names. Errors name the file, line and column."""

    source: str
    frame: pl.DataFrame
    lines: pl.Series
    headers: Mapping[str, str]
    """The file's own spelling of each recognised column."""
    separator: str = ","
    notes: tuple[str, ...] = ()
    """What was passed over in reading."""

    def __contains__(self, column: str) -> bool:
        return column in self.frame.columns

    def __len__(self) -> int:
        return self.frame.height

    def reject(self, column: str, wrong: pl.Series, problem: str) -> NoReturn:
        """Stop at the first row where `wrong` holds."""
        row = wrong.arg_true()[0]
        cell = f"column '{self.headers.get(column, column)}'"
        value = "the cell" if (text := self.frame[column][row]) is None else repr(str(text)[:80])
        raise HowhardError(f"{self.source}, line {self.lines[row]}, {cell}: {value} {problem}.")

    def text(self, column: str) -> pl.Series:
        """A column that must have a value in every row."""
        cells = self.frame[column].cast(pl.String)
        if cells.has_nulls():
            self.reject(column, cells.is_null(), "is empty. Fill it in, or delete the row")
        return cells

    def numbers(self, column: str) -> pl.Series:
        """Finite floats, and null where the cell is empty or says that it is missing. 50% is 0.5."""
        cells = self.frame[column]
        if self.separator != ";" and (plain := cells.cast(pl.Float64, strict=False)).null_count() == cells.null_count():
            cells = plain
        if cells.dtype.is_numeric():
            numbers = cells.cast(pl.Float64).fill_nan(None)
            wrong = numbers.is_infinite()
        else:
            cells = self._filled(column).str.replace_all("−", "-").str.replace_all(r"(\d)[ '’](\d{3})", "$1$2")
            digits = self._with_decimal_points(column, cells.str.replace(" ?%$", ""))
            numbers = digits.cast(pl.Float64, strict=False) / (1 + 99 * cells.str.ends_with("%").cast(pl.Int8))
            wrong = cells.is_not_null() & ~numbers.is_finite().fill_null(False)
        if wrong.any():
            self.reject(column, wrong, "is not a finite number")
        return numbers

    def booleans(self, column: str) -> pl.Series:
        """True, false, and null where the cell is empty or says that it is missing."""
        cells = self._filled(column).str.replace(r"^([01])([.,]0+)?(e\+?0+)?$", "$1")
        truth = cells.replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
        if (wrong := cells.is_not_null() & truth.is_null()).any():
            self.reject(column, wrong, "is neither true nor false (use 1/0, true/false or yes/no)")
        return truth

    def _filled(self, column: str) -> pl.Series:
        cells = self.frame[column].cast(pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase()
        return cells.set(cells.is_in(MISSING).fill_null(False), None)

    def _with_decimal_points(self, column: str, cells: pl.Series) -> pl.Series:
        """Decide, for the whole column, what its commas and points mean."""
        commas, points = (cells.str.contains(mark, literal=True) for mark in ",.")
        if not commas.any() and self.separator != ";":
            return cells
        grouped = {m: cells.str.contains(rf"^[-+]?[1-9]\d{{0,2}}([{m}]\d{{3}})+([^{m}\d]\d+)?$") for m in ",."}
        if commas.any() and points.any():
            comma_groups, point_groups = grouped[","].filter(commas).all(), grouped["."].filter(points).all()
            if comma_groups and not point_groups:
                return cells.str.replace_all(",", "", literal=True)
            if point_groups and not comma_groups:
                return cells.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
            self.reject(column, commas, "has a comma, but other cells have a point. Use one decimal mark")
        mark, marked = (",", commas) if commas.any() else (".", points)
        # 1,234 beside 812 could be a thousand; 1,234 beside 0,812 or 3 could not.
        could_be_thousands = mark == self.separator or cells.str.contains(r"^\d{3}$").any()
        if marked.any() and grouped[mark].filter(marked).all() and could_be_thousands:
            self.reject(column, marked, "could be a decimal or thousands. Save it with no thousands mark")
        return cells.str.replace(",", ".", literal=True)
