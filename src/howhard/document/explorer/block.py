"""The explorer as a block of a document."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

from howhard.document.blocks import Block, Table

if TYPE_CHECKING:
    import polars as pl
    from PIL import Image

    from howhard.data.images.decoder import Pixels
    from howhard.data.sources.refs import ImageRef

Order = Literal["hardest", "easiest", "name", "table"]
Row = Mapping[str, Any]


class Pictures(Protocol):
    """Where the rows' pictures come from. A `HowhardError` gives the reason that a row has none."""

    @property
    def heat_colours(self) -> Sequence[str]:
        """The heat maps' key in CSS colours, from cold to hot."""

    @property
    def heat_caption(self) -> str: ...

    def find(self, row: Row) -> "ImageRef": ...

    def heat(self, row: Row, pixels: "Pixels", size: tuple[int, int]) -> "Image.Image":
        """A layer to stretch over the row's picture, which is shown at `size`."""


@dataclass(frozen=True, eq=False)
class Explorer(Block):
    """Every row of a table with `image` and `score`. Where no script runs, its two ends stand for it."""

    rows: "pl.LazyFrame"
    pictures: Pictures
    order: Order = "hardest"
    """The order that the page opens in."""

    def ends(self, at_each_end: int) -> Table:
        """The hardest and the easiest, hardest first."""
        import polars as pl

        columns = self.rows.collect_schema()
        wanted = [name for name in ("image", "score", "percentile", "low", "high") if name in columns]
        scored = self.rows.select(wanted).filter(pl.col("score").is_finite())
        hidden = scored.select(pl.len()).collect().item() - 2 * at_each_end
        picks = [pick(at_each_end, by=("score", "image")) for pick in (scored.top_k, scored.bottom_k)]
        parts = [part.sort("score", "image", descending=True).collect() for part in (picks if hidden > 0 else [scored])]
        digits = decimals(parts[0]["score"][0] - parts[-1]["score"][-1] if parts[0].height else 0)
        formats = {
            "Score": ("{score:.{digits}f}", {"score"}),
            "Percentile": ("{percentile:.0f}", {"percentile"}),
            interval_name(columns.names()): ("{low:.{digits}f} to {high:.{digits}f}", {"low", "high"}),
            "Image, hardest first": ("{image}", {"image"}),
        }
        formats = {title: (form, needs) for title, (form, needs) in formats.items() if needs <= {*wanted}}

        def cells(row: Row) -> list[str]:
            known = {name for name, value in row.items() if value is not None}
            return [form.format(**row, digits=digits) if needs <= known else "" for form, needs in formats.values()]

        lines = [cells(row) for part in parts for row in part.iter_rows(named=True)]
        if hidden > 0:
            lines.insert(at_each_end, ["…", *[""] * (len(formats) - 2), f"{hidden:,} more"])
        return Table(list(formats), lines)


def decimals(spread: float) -> int:
    """Enough to tell apart scores that are spread so widely, whatever their unit."""
    return min(8, max(0, 1 - math.floor(math.log10(spread / 10)))) if 0 < spread < 0.1 or 10 < spread < math.inf else 2


def interval_name(columns: Sequence[str]) -> str:
    return "80% interval" if "model" in columns else "Interval"
