"""A table with a column of 0 and 1 for each class, such as Roboflow's `_classes.csv`."""

import polars as pl

from howhard.data.datasets.annotations import tabular
from howhard.data.datasets.annotations.draft import Draft, Request, file_format
from howhard.data.datasets.assembly import counted
from howhard.data.datasets.evidence import Evidence
from howhard.data.tables.spelling import tidy

_YES, _NO = {"1", "true"}, {"0", "false"}
# Roboflow's column for the images that have no class.
_NO_CLASS = "Unlabeled"


def _cells(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.to_lowercase().str.replace(r"[.,]0+$", "")


def _class_columns(file: Evidence) -> list[str]:
    def is_binary(column: pl.Series) -> bool:
        values = set() if column.dtype.is_nested() else set(_cells(column).drop_nulls().unique())
        return bool(values) and (values <= _YES | _NO or values <= {"1", "-1"})

    return [own.name for own in (file.table.frame.drop("image") if file.table else ()) if is_binary(own)]


def _claims(file: Evidence) -> bool:
    if file.path.name.lower() == "_classes.csv":
        return bool(_class_columns(file))
    if file.table is None or file.column(*tabular.LABEL_NAMES) or tabular.hints_at_boxes(file):
        return False
    # A flag or two among other columns is no set of classes.
    return len(_class_columns(file)) >= max(2, (file.table.frame.width - 1) / 2)


def _read(file: Evidence, _: Request) -> Draft:
    table, columns = tabular.table_of(file), _class_columns(file)
    images = tabular.image_rows(file, table)
    others = [name for name in table.frame.columns if name not in ("image", file.column(*tabular.SPLIT_NAMES))]
    others = [name for name in others if name not in columns]
    if others and file.path.name.lower() == "_classes.csv":
        table.booleans(others[0])
    held = [
        images.filter(_cells(table.frame[name]).is_in(_YES)).select("image", label=pl.lit(tidy(name)))
        for name in columns
    ]
    order = images.select("image").unique(maintain_order=True)
    objects = order.join(pl.concat(held).unique(maintain_order=True), on="image", maintain_order="left_right")
    names = dict.fromkeys(tidy(name) for name in columns if name != _NO_CLASS)
    return Draft(
        images,
        objects.filter(pl.col("label") != _NO_CLASS),
        classes={name: number for number, name in enumerate(names)},
        notes=counted(others, f"Columns of {file.path.name} that hold more than 0 and 1, and are no classes"),
        keeps_names=True,
    )


FORMAT = file_format("class-table", "a table with a 0/1 column for each class", _claims, _read)
