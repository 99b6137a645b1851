"""A table with a column for each class, of probabilities or of 0 and 1."""

import polars as pl

from howhard.data.datasets.annotations import tabular
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.predictions.label_table import PREDICTED_NAMES
from howhard.data.datasets.predictions.output import Format, Output
from howhard.data.tables.spelling import spelling_key


def _class_columns(file: Evidence, truth: Dataset) -> list[str]:
    known = set(map(spelling_key, truth.classes))
    return [
        name for name in (file.table.frame.drop("image").columns if file.table else ()) if spelling_key(name) in known
    ]


def _claims(file: Evidence, truth: Dataset) -> bool:
    """A `label` beside them is the true one, but a `prediction` is the model's own choice."""
    return len(_class_columns(file, truth)) > 1 and not (tabular.hints_at_boxes(file) or file.column(*PREDICTED_NAMES))


def _read(file: Evidence, truth: Dataset) -> Output:
    table = tabular.table_of(file)
    images = pl.DataFrame({"key": tabular.image_names(table), "line": table.lines})
    rows = pl.concat(
        images.with_columns(label=pl.lit(name), confidence=table.numbers(name)) for name in _class_columns(file, truth)
    ).drop_nulls("confidence")
    if rows["confidence"].is_in([0.0, 1.0]).all():
        rows = rows.filter(confidence=1).with_columns(confidence=pl.lit(None, pl.Float64))
    keys = images["key"].unique(maintain_order=True)
    return Output(rows, keys, lambda row: f"{file.path}, line {rows['line'][row]}", has_names=True)


FORMAT = Format("table", "a table with a column for each class", _claims, _read)
