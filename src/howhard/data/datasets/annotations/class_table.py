"""A table with a column of 0 and 1 for each class, such as Roboflow's `_classes.csv`."""

import polars as pl

from howhard.data.datasets.annotations import tabular
from howhard.data.datasets.annotations.draft import Draft, Request, file_format
from howhard.data.datasets.assembly import counted
from howhard.data.datasets.evidence import Evidence
from howhard.data.tables.cells import MISSING
from howhard.data.tables.spelling import tidy

_YES, _NO = ["1", "true", "yes"], ["0", "false", "no"]
# Roboflow's column for the images that have no class.
_NO_CLASS = "Unlabeled"


def _cells(column: pl.Series) -> pl.Series:
    cells = column.cast(pl.String).str.normalize("NFKC").str.to_lowercase().str.replace(r"[.,]0+(e\+?0+)?$", "")
    # CelebA writes -1 for no. Beside 0, it means something else.
    return cells if (cells == "0").any() else cells.replace("-1", "0")


def _strays(column: pl.Series) -> pl.Series:
    return ~_cells(column).is_in([*_YES, *_NO, *MISSING]).fill_null(True)


def _class_columns(file: Evidence) -> list[str]:
    """A few stray cells do not make a column something else. They are an error."""

    def is_binary(column: pl.Series) -> bool:
        strays = _strays(column).sum()
        return strays <= max(1, len(column) / 100) and _cells(column).is_in(_YES + _NO).sum() > strays

    columns = file.table.frame.drop("image") if file.table else ()
    return [own.name for own in columns if not own.dtype.is_nested() and is_binary(own)]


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
    for name in columns:
        if (strays := _strays(table.frame[name])).any():
            table.reject(name, strays, "is neither 0 nor 1")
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
