"""One of the paper's tables, with our figures beside its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from howhard.core.results import Result
from howhard.core.statistics import Estimate

Cell = str | int | float | Estimate | None


@dataclass(frozen=True)
class PaperTable(Result):
    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    """The method, and each departure from the paper."""

    def text_rows(self) -> list[list[str]]:
        return [[_text(cell) for cell in row] for row in self.rows]

    def to_markdown(self) -> str:
        lines = [self.columns, ["---"] * len(self.columns), *self.text_rows()]
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return "\n\n".join([f"## {self.title}", table, *self.notes]) + "\n"


def _text(cell: Cell) -> str:
    if cell is None:
        return ""
    return f"{cell:.3f}" if isinstance(cell, float | Estimate) else str(cell)
