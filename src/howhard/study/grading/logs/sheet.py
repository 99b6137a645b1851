"""A log's cells, and what a program's module says about them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.data.tables.cells import MISSING, Table, column_key

Record = dict[str, object]

MAX_SHARED_FIELDS = 300
"""Of the facts about a run or a block, no more than these are copied to each of its trials."""


class NoTrialsError(HowhardError):
    """The file is sound but holds no trial, like a summary or an aborted run. Among others, it is skipped."""


class DoubtError(HowhardError):
    """The file can be read in more than one way, and the user must choose."""


@dataclass(frozen=True)
class Sheet:
    """Columns are found whatever their case and punctuation. One that is absent reads as empty."""

    table: Table
    parts: pl.Series | None = None
    """Where several logs were put in one file, the number of each row's."""

    @cached_property
    def headers(self) -> list[str]:
        return self.table.frame.columns

    @property
    def is_headerless(self) -> bool:
        return all(header == str(number) for number, header in enumerate(self.headers, 1))

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {column_key(header): header for header in reversed(self.headers)}

    def find(self, *names: str) -> str | None:
        """The header of the first of `names` that is here."""
        for name in names:
            if header := name if name in self.table else self._by_key.get(column_key(name)):
                return header
        return None

    def has(self, *names: str) -> bool:
        return all(map(self.find, names))

    def matching(self, pattern: str) -> list[re.Match[str]]:
        return [found for header in self.headers if (found := re.fullmatch(pattern, header))]

    def chosen(self, name: str) -> str:
        """The header that a user means by a name, or by a number from 1."""
        if header := self.find(name):
            return header
        if name.isdecimal() and 0 < int(name) <= len(self.headers):
            return self.headers[int(name) - 1]
        raise NoTrialsError(f"{self.table.source} has no '{name}' column. It has: {some_of(self.headers, 12)}.")

    def text(self, *names: str | None) -> pl.Series:
        if header := self.find(*filter(None, names)):
            return self.table.frame[header].cast(pl.String)
        return pl.repeat(None, len(self.table), dtype=pl.String, eager=True)

    def holds(self, name: str, pattern: str) -> pl.Series:
        """Where the column's cell has a match, in any case."""
        return self.text(name).str.contains(f"(?i){pattern}").fill_null(False)

    def filled(self, name: str) -> pl.Series:
        return ~self.text(name).str.to_lowercase().is_in([*MISSING, "undefined", "[]"]).fill_null(True)

    def values(self, name: str) -> set[str]:
        return {*self.text(name).filter(self.filled(name)).unique().str.to_lowercase()}

    def everywhere(self, value: bool) -> pl.Series:
        return pl.repeat(value, len(self.table), eager=True)

    def only(self, header: str, rows: pl.Series, cells: pl.Series | None = None) -> Table:
        """One column to parse, blank outside `rows`, so that only the cells that matter can be at fault."""
        cells = self.table.frame[header] if cells is None else cells
        wanted = rows & self.filled(header) if cells.dtype == pl.String else rows
        kept = pl.when(wanted).then(cells).alias(header)
        return replace(self.table, frame=pl.select(kept))


@dataclass(frozen=True)
class Response:
    """A column of times, with its own column of correctness."""

    time: str
    correct: str | None = None
    unit: str | None = None
    """`s` or `ms`, where the program fixes it."""
    given: pl.Series | None = None
    """Where the time is that of an answer, and not of a time limit or an earlier trial."""
    asked: pl.Series | None = None
    """Where a response was awaited, if not in every row."""
    last_counts: bool = False
    """Whether the answer is the last of a list of times, and not the first."""


@dataclass(frozen=True)
class Layout:
    """Where one program keeps things. Only `responses` must be given."""

    responses: Sequence[Response]
    people: Sequence[str] = ()
    """Its own names for the participant's column, which come before the common ones."""
    names_people_once: bool = False
    """Whether an id in some rows of a run holds for all of them."""
    image: str | None = None
    is_trial: pl.Series | None = None
    is_practice: pl.Series | None = None
    screens: Sequence[str] = ()
    """The columns whose values tell one kind of screen from another."""
    task: str | None = None
    """A column whose values are different tasks, and never blocks of one."""
    shows: Mapping[str, pl.Series] = field(default_factory=dict)
    """Columns that the program fills with an image, and in which rows."""
    file_names: Callable[[list[str]], dict[str, str]] | None = None
    """Where it logs addresses of its own, the user's name for each."""
    runs: pl.Series | None = None
    """A label for each sitting, where one file holds several."""
    statuses: Mapping[str, bool | None] = field(default_factory=dict)
    """Its codes for right, wrong and too late."""
    defaults: Mapping[str, float] = field(default_factory=dict)
    """Settings of `Cleaning` that suit its times."""
