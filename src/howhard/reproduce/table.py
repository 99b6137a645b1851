"""One of the paper's tables, with our figures beside its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from howhard.core.results import Result
from howhard.core.statistics import Estimate
from howhard.document.blocks import Section, Table, Text

Cell = str | int | float | Estimate | None


@dataclass(frozen=True)
class PaperTable(Result):
    """One table of a `Reproduction`."""

    name: str
    """A short name that stays the same from run to run."""
    title: str
    """Its heading."""
    columns: Sequence[str]
    """The header."""
    rows: Sequence[Sequence[Cell]]
    """Text, numbers and estimates. None is an empty cell."""
    notes: Sequence[str] = ()
    """The method, and each departure from the paper."""

    def section(self) -> Section:
        rows = [[_text(cell) for cell in row] for row in self.rows]
        return Section(self.title, [Table(self.columns, rows), *map(Text, self.notes)])


def _text(cell: Cell) -> str:
    if cell is None:
        return ""
    return f"{cell:.3f}" if isinstance(cell, float | Estimate) else str(cell)
