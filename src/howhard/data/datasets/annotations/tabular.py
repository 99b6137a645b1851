"""What the tables of labels, of classes and of boxes have in common."""

import re

import polars as pl

from howhard.core.errors import HowhardError
from howhard.data.datasets.evidence import Evidence
from howhard.data.tables.cells import Table, column_key
from howhard.data.tables.names import one_name_each

LABEL_NAMES = ("label", "class", "class_name", "category", "labels", "target", "label_name", "category_name", "choice")
_OBJECT_LABEL_NAMES = (
    "class_name", "label_name", "category_name", "name", *LABEL_NAMES, "class_id", "category_id", "label_id", "cls",
    "class_label", "tag", "object",
)  # fmt: skip
SPLIT_NAMES = ("split", "subset")

_KIND_OF_OBJECT = re.compile(r"type|class|label|categor|species|kind|(?<!file)(?<!image)name$")
_PART_OF_A_BOX = re.compile(r"bbox|^box|boxes|^[xy](\d|min|max|cent)|polygon|coord|regionshape|predictionstring")


def table_of(file: Evidence) -> Table:
    if file.table is None:
        raise file.problem or HowhardError(f"{file.path} is not a table.")
    return file.table


def image_names(table: Table) -> pl.Series:
    return one_name_each(table.text("image"))


def labels_in(table: Table, column: str) -> pl.Series:
    cells = table.frame[column]
    if cells.dtype.is_nested():
        table.reject(column, cells.is_not_null(), "is a list. Give each label a row of its own")
    # A data frame with a gap in it saves class 3 as 3.0.
    labels = cells.cast(pl.String).str.replace(r"^(\d+)\.0$", "$1").alias("label")
    if (listed := labels.str.contains(r"""^\[(['"\d{].*)?\]$""")).any():
        table.reject(column, listed, "is a list. Give each label a row of its own")
    return labels


def image_rows(file: Evidence, table: Table, *columns: pl.Series) -> pl.DataFrame:
    """For each row: `image`, the table's `split` if it has one, and `columns`."""
    split = file.column(*SPLIT_NAMES)
    splits = [table.frame[split].cast(pl.String).alias("split")] if split else []
    return pl.DataFrame([image_names(table), *splits, *columns])


def object_label_column(file: Evidence, *first: str) -> str | None:
    """Of a table of boxes. Failing the usual names, the only one such as `cell_type` or `species`."""
    others = [name for name in table_of(file).frame.columns if _KIND_OF_OBJECT.search(column_key(name))]
    return file.column(*first, *_OBJECT_LABEL_NAMES) or (others[0] if len(others) == 1 else None)


def hints_at_boxes(file: Evidence) -> bool:
    """Whether reading only the labels of this table would lose its boxes."""
    return any(_PART_OF_A_BOX.search(column_key(name)) for name in (file.table.frame.columns if file.table else ()))
