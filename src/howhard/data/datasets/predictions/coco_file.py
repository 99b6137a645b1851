"""A whole COCO file whose annotations have scores. It names its own images and classes."""

from dataclasses import replace

import polars as pl

from howhard.data.datasets.annotations import coco
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.predictions.coco_results import detections
from howhard.data.datasets.predictions.output import Format, Output


def _read(file: Evidence, _: Dataset) -> Output:
    document = file.json(coco.Document, "COCO")
    found, labels = detections(document.annotations, file), document.labels()
    names = dict(zip((str(image.id) for image in document.images), document.file_names(), strict=True))
    keys = pl.Series([names.get(key, f"id {key}") for key in found.keys], dtype=pl.String)
    rows = found.rows.with_columns(pl.col("key").replace(found.keys, keys), pl.col("label").replace(labels))
    return replace(found, rows=rows, keys=keys.unique(maintain_order=True), has_names=bool(labels))


FORMAT = Format("coco", "a COCO file with scores", lambda file, _: {"images", "annotations"} <= file.keys, _read)
