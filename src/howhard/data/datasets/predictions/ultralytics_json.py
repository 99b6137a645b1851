"""Ultralytics' `save_json`: like COCO results, but `image_id` is the file's stem and classes count from 1."""

from dataclasses import replace

import polars as pl

from howhard.data.datasets.annotations import coco
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.locating import without_ending
from howhard.data.datasets.predictions import numberings, pairings
from howhard.data.datasets.predictions.coco_results import detections
from howhard.data.datasets.predictions.output import Format, Output


class _Detection(coco.Annotation, gc=False, kw_only=True):
    file_name: str | None = None
    poly: tuple[float, float, float, float, float, float, float, float] | None = None
    """An oriented box's corners, in place of `bbox`."""


def _claims(file: Evidence, _: Dataset) -> bool:
    first = file.first()
    if not {"image_id", "category_id"} <= first.keys():
        return False
    stem = without_ending(str(first.get("file_name")))
    return "poly" in first or ("bbox" in first and str(first["image_id"]) in (stem, stem.lstrip("0") or "0"))


def _read(file: Evidence, truth: Dataset) -> Output:
    records = file.json(list[_Detection], "Ultralytics")
    for record in records:
        if record.poly:
            xs, ys = record.poly[::2], record.poly[1::2]
            record.bbox = (min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))
    found = detections(records, file)
    if not all(record.file_name for record in records):
        return replace(found, pairings=pairings.by_id(found.keys, truth))
    # The id of `3.jpg` is 3, whatever id the dataset gives it.
    names = pl.Series("key", [record.file_name for record in records], pl.String)
    rows, keys = found.rows.with_columns(names), names.unique(maintain_order=True)
    return replace(found, rows=rows, keys=keys, numbering=numberings.in_order(truth, 1))


FORMAT = Format("coco", "Ultralytics JSON", _claims, _read)
