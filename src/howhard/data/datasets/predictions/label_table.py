"""A table of `image,prediction` or `image,label`, with or without a confidence."""

from dataclasses import replace

import polars as pl

from howhard.data.datasets.annotations import tabular
from howhard.data.datasets.annotations.label_table import with_labels
from howhard.data.datasets.assembly import counted
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.predictions import pairings
from howhard.data.datasets.predictions.output import Format, Output
from howhard.data.tables.cells import Table, column_key

# A table of predictions often has the true label too, so these come before it.
PREDICTED_NAMES = (
    "prediction", "predicted", "predicted_label", "predicted_class", "pred", "pred_label", "pred_class", "y_pred",
    "preds", "predictions",
)  # fmt: skip

_CONFIDENCE_NAMES = ("confidence", "conf", "probability", "prob", "score", "confidence_score", "scores")


def tabled(file: Evidence, table: Table, columns: pl.DataFrame, truth: Dataset, *, kept: pl.Series) -> Output:
    """The rows of a table that are `kept`, with their images and confidences. The others only list their image."""
    confidence = table.numbers(name) if (name := file.column(*_CONFIDENCE_NAMES)) else pl.lit(None, pl.Float64)
    rows = columns.with_columns(key=tabular.image_names(table), confidence=confidence, line=table.lines)
    keys, rows = rows["key"].unique(maintain_order=True), rows.filter(kept)
    are_ids = column_key(table.headers["image"]).endswith("id")
    paired = pairings.by_id(keys, truth) if are_ids else ()
    return Output(rows, keys, lambda row: f"{file.path}, line {rows['line'][row]}", pairings=paired)


def _labels(file: Evidence) -> tuple[Table, str] | None:
    return with_labels(file, *PREDICTED_NAMES, *tabular.LABEL_NAMES, "class_id", "category_id")


def _read(file: Evidence, truth: Dataset) -> Output:
    table, column = _labels(file) or (tabular.table_of(file), "label")
    labels = tabular.labels_in(table, column)
    found = tabled(file, table, labels.to_frame(), truth, kept=labels.is_not_null())
    others = table.frame.drop("image", column, file.column(*_CONFIDENCE_NAMES) or "", strict=False)
    numeric = [own.name for own in others if not own.dtype.is_nested() and _is_numeric(own)]
    notes = (
        counted(numeric, f"Columns of numbers in {file.path} that were not read as a box") if len(numeric) > 3 else []
    )
    if found.rows["key"].is_unique().all() and not found.rows["confidence"].is_between(0, 1).all():
        notes.append(f"The scores in {file.path} are outside 0 to 1, so they were not taken for confidences.")
        found = replace(found, rows=found.rows.with_columns(confidence=pl.lit(None, pl.Float64)))
    return replace(found, notes=notes)


def _is_numeric(cells: pl.Series) -> bool:
    return cells.cast(pl.Float64, strict=False).null_count() == cells.null_count() < len(cells)


FORMAT = Format("table", "a table of labels", lambda file, _: bool(_labels(file)), _read)
