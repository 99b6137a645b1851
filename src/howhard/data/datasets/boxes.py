"""The orders in which programs write a box's four numbers, and the columns that hold them in a table."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from howhard.data.datasets.dataset import CORNERS
from howhard.data.datasets.evidence import Evidence
from howhard.data.tables.cells import Table

XYXY, XYWH, CENTRED = "left, top, right, bottom", "left, top, width, height", "centre x, centre y, width, height"
ORDERS: dict[str, Callable[[pl.Expr, pl.Expr, pl.Expr, pl.Expr], tuple[pl.Expr, ...]]] = {
    XYXY: lambda a, b, c, d: (a, b, c, d),
    XYWH: lambda a, b, c, d: (a, b, a + c, b + d),
    CENTRED: lambda a, b, c, d: (a - c / 2, b - d / 2, a + c / 2, b + d / 2),
    "top, left, bottom, right": lambda a, b, c, d: (b, a, d, c),
    "left, right, top, bottom": lambda a, b, c, d: (a, c, b, d),
    "top, left, height, width": lambda a, b, c, d: (b, a, b + d, a + c),
}
NUMBERS = ("a", "b", "c", "d")
"""The columns of a box's numbers, before their order is settled."""

_LEFT = ("xmin", "x1", "left", "xtl", "minx", "bbox_xmin", "bbox_x1", "box_x1", "bbox_left", "bb_left", "xstart")
_TOP = ("ymin", "y1", "top", "ytl", "miny", "bbox_ymin", "bbox_y1", "box_y1", "bbox_top", "bb_top", "ystart")
_RIGHT = ("xmax", "x2", "right", "xbr", "maxx", "bbox_xmax", "bbox_x2", "box_x2", "xend")
_BOTTOM = ("ymax", "y2", "bottom", "ybr", "maxy", "bbox_ymax", "bbox_y2", "box_y2", "yend")
_WIDTH = ("bbox_width", "box_width", "bb_width", "bbox_w", "box_w", "w", "width")
_HEIGHT = ("bbox_height", "box_height", "bb_height", "bbox_h", "box_h", "h", "height")
_CENTRE_X, _CENTRE_Y = ((f"{n}_center", f"center_{n}", f"c{n}", f"{n}c", f"{n}_centre", f"centre_{n}") for n in "xy")
# Each with the orders that its names allow, the likeliest first.
_HEADERS: tuple[tuple[tuple[str, ...], tuple[Sequence[str], ...]], ...] = (
    ((XYXY,), (_LEFT, _TOP, _RIGHT, _BOTTOM)),
    ((XYXY,), (("x0",), ("y0",), ("x1",), ("y1",))),
    ((CENTRED,), (_CENTRE_X, _CENTRE_Y, _WIDTH, _HEIGHT)),
    ((XYWH,), (_LEFT, _TOP, _WIDTH, _HEIGHT)),
    ((XYWH, CENTRED), (("bbox_x", "box_x", "x"), ("bbox_y", "box_y", "y"), _WIDTH, _HEIGHT)),
)
_NUMBER = r"-?\d+\.?\d*(?:[eE][-+]?\d+)?"


class BoxColumns(NamedTuple):
    names: tuple[str, ...]
    """Four columns, the eight of a quadrilateral, or one with four numbers in each cell."""
    orders: tuple[str, ...]

    def numbers(self, table: Table) -> pl.DataFrame:
        """`NUMBERS`, all null in a row that has no box."""
        if len(self.names) == 1:
            return _listed_numbers(table, self.names[0])
        values = pl.DataFrame([table.numbers(name).alias(name) for name in self.names])
        empty = values.select(pl.sum_horizontal(pl.all().is_null())).to_series()
        for name in self.names:
            if (gaps := values[name].is_null() & (empty < len(self.names))).any():
                table.reject(name, gaps, "is empty, though the rest of its box is not")
        if len(self.names) == 8:
            xs, ys = self.names[::2], self.names[1::2]
            sides = pl.min_horizontal(xs), pl.min_horizontal(ys), pl.max_horizontal(xs), pl.max_horizontal(ys)
            return values.select(side.alias(name) for side, name in zip(sides, NUMBERS, strict=True))
        return values.rename(dict(zip(self.names, NUMBERS, strict=True)))


def box_columns(file: Evidence) -> BoxColumns | None:
    quadrilateral = ((XYXY,), tuple((f"{axis}{at}",) for at in range(1, 5) for axis in "xy"))
    for orders, aliases in (quadrilateral, *_HEADERS):
        if len(names := tuple(filter(None, (file.column(*own) for own in aliases)))) == len(aliases):
            return BoxColumns(names, orders)
    if file.table is None or not (listed := file.column("bbox", "box", "bounding_box")):
        return None
    has_corners = _as_text(file.table.frame[listed].drop_nulls().head(1)).str.contains("x2|xmax").any()
    return BoxColumns((listed,), (XYXY,) if has_corners else (XYWH, XYXY, CENTRED))


def corners(order: str, columns: Sequence[str] = NUMBERS) -> list[pl.Expr]:
    return [side.alias(name) for side, name in zip(ORDERS[order](*map(pl.col, columns)), CORNERS, strict=True)]


def are_pixels(rows: pl.DataFrame, columns: Sequence[str] = NUMBERS) -> bool:
    """Fractions stay near 0 to 1, and no picture is two pixels wide."""
    return bool((rows.select(pl.max_horizontal(columns).median()).item() or 0) > 2)


def _as_text(cells: pl.Series) -> pl.Series:
    return pl.Series([None if own is None else str(own) for own in cells.to_list()], dtype=pl.String)


def _listed_numbers(table: Table, name: str) -> pl.DataFrame:
    """Words are passed over, as in `{'x1': 4, …}` and `[np.float32(4), …]`."""
    lists = _as_text(table.frame[name]).str.replace_all(r"\b[A-Za-z_][\w.]*", "").str.extract_all(_NUMBER)
    if (wrong := ~lists.list.len().fill_null(0).is_in([0, 4])).any():
        table.reject(name, wrong, "is not one box of four numbers. Give each box a row of its own")
    sides = (lists.list.get(at, null_on_oob=True).cast(pl.Float64, strict=False) for at in range(4))
    return pl.DataFrame([side.alias(column) for side, column in zip(sides, NUMBERS, strict=True)])
