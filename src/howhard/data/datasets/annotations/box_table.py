"""A table with a row for each box: Roboflow's TensorFlow and RetinaNet CSV, makesense.ai's, and their like."""

import re

import polars as pl

from howhard.core.errors import HowhardError
from howhard.data.datasets import assembly, boxes
from howhard.data.datasets.annotations import tabular
from howhard.data.datasets.annotations.draft import Draft, Request, file_format
from howhard.data.datasets.dataset import CORNERS
from howhard.data.datasets.evidence import Evidence
from howhard.data.tables.cells import Table
from howhard.data.tables.reader import Columns, read_table

_RETINANET_ROW = re.compile(r"[^,\n]+\.\w{3,4}(?:(?:,-?[\d.]+){4},[^,\n]*[^\d\s,.][^,\n]*|,{5})\s*(?:\n|$)")
_RETINANET = Columns(dict.fromkeys(("image", *CORNERS, "label"), ()), headerless=True)
_FLAGS = {"truncated": (), "occluded": (), "difficult": (), "crowd": ("iscrowd",)}


def _claims(file: Evidence) -> bool:
    if "category_id" in file.first():  # COCO's results.
        return False
    return bool(boxes.box_columns(file) or _RETINANET_ROW.match(file.head))


def _read(file: Evidence, _: Request) -> Draft:
    if columns := boxes.box_columns(file):
        table, label = tabular.table_of(file), tabular.object_label_column(file)
    else:
        table, label, columns = read_table(file.path, _RETINANET), "label", boxes.BoxColumns(CORNERS, (boxes.XYXY,))
    labels = tabular.labels_in(table, label) if label else pl.repeat("object", len(table), eager=True).alias("label")
    rows = tabular.image_rows(file, table, labels, *_sizes(file, table, columns), *_flags(file, table))
    rows = rows.hstack(columns.numbers(table)).with_columns(line=table.lines)
    if label and (nameless := labels.is_null() & rows["a"].is_not_null()).any():
        table.reject(label, nameless, "is empty, though the row has a box")
    images = rows.unique("image", keep="first", maintain_order=True)
    # A row with no box only lists its image.
    objects, in_pixels = rows.drop_nulls("a"), boxes.are_pixels(rows)
    order = _order(objects, columns, file, in_pixels=in_pixels)
    notes = [f"The boxes of {file.path.name} were read as {order}."] if len(columns.orders) > 1 else []
    notes += [] if label else [f"{file.path.name} has no `label` or `class` column, so each box is an 'object'."]
    return Draft(
        images,
        objects.with_columns(boxes.corners(order)),
        lambda row: f"{file.path}, line {objects['line'][row]}",
        notes=notes,
        in_pixels=in_pixels,
    )


def _sizes(file: Evidence, table: Table, columns: boxes.BoxColumns) -> list[pl.Series]:
    """The image's, where `width` and `height` are not the box's."""
    found = {side: file.column(f"image_{side}", f"img_{side}", f"img_{side[0]}", side) for side in ("width", "height")}
    nothing = pl.repeat(None, len(table), dtype=pl.Float64, eager=True)
    return [(table.numbers(n) if n and n not in columns.names else nothing).alias(side) for side, n in found.items()]


def _flags(file: Evidence, table: Table) -> list[pl.Series]:
    found = {flag: file.column(flag, *others) for flag, others in _FLAGS.items()}
    cells = {flag: table.frame[name].cast(pl.String).str.to_lowercase() for flag, name in found.items() if name}
    return [(own.is_in(["true", "yes"]) | own.str.contains(r"^[\d.]*[1-9]")).alias(f) for f, own in cells.items()]


def _order(objects: pl.DataFrame, columns: boxes.BoxColumns, file: Evidence, *, in_pixels: bool) -> str:
    """Where the header allows several orders: the only one that keeps the boxes whole and in their images."""
    width, height = (pl.col("width"), pl.col("height")) if in_pixels else (pl.lit(1), pl.lit(1))

    def share(order: str) -> float:
        sides = objects.with_columns(boxes.corners(order))
        is_past = (pl.col("right") > 1.02 * width) | (pl.col("bottom") > 1.02 * height)
        is_before = pl.min_horizontal("left", "top") < (-2 if in_pixels else -0.02)
        return 1 - sides.filter(assembly.IS_INVERTED | is_before | is_past).height / max(sides.height, 1)

    shares = {order: share(order) for order in columns.orders}
    best = [order for order, own in shares.items() if own >= max(shares.values()) - 0.02]
    # In pixels, `x` and `y` are a corner by near-universal custom. In fractions they are as often the centre.
    if len(best) == 1 or objects.is_empty() or (in_pixels and boxes.XYXY not in best):
        return best[0]
    raise HowhardError(
        f"The boxes of {file.path} could be ({best[0]}) or ({best[1]}). Give them four columns that say which: "
        "xmin, ymin, xmax, ymax; xmin, ymin, w, h; or x_center, y_center, w, h."
    )


FORMAT = file_format("box-table", "a table of boxes", _claims, _read)
