"""A table with a row for each detection: an image, a class, a confidence and four numbers."""

from dataclasses import replace

import polars as pl

from howhard.core.errors import HowhardError
from howhard.data.datasets import boxes
from howhard.data.datasets.annotations import open_images, tabular
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.predictions.label_table import PREDICTED_NAMES, tabled
from howhard.data.datasets.predictions.output import Format, Output, layouts_of


def _read(file: Evidence, truth: Dataset) -> Output:
    table, columns = tabular.table_of(file), boxes.box_columns(file)
    assert columns is not None
    if label := tabular.object_label_column(file, *PREDICTED_NAMES):
        labels = tabular.labels_in(table, label)
    elif len(truth.classes) == 1:
        labels = pl.repeat(truth.classes[0], len(table), eager=True).alias("label")
    else:
        raise HowhardError(f"{file.path} has boxes but no 'label' column, and {truth.source} has several classes.")
    if truth.format == "open-images":
        labels = labels.replace(open_images.class_descriptions(truth.source))
    numbers = columns.numbers(table)
    if label and (nameless := labels.is_null() & numbers["a"].is_not_null()).any():
        table.reject(label, nameless, "is empty, though the row has a box")
    found = tabled(file, table, numbers.with_columns(labels), truth, kept=numbers["a"].is_not_null())
    return replace(found, layouts=layouts_of(found.rows, *columns.orders))


FORMAT = Format("table", "a table of boxes", lambda file, _: bool(boxes.box_columns(file)), _read)
