"""COCO results: a JSON list of `image_id`, `category_id`, `bbox` and `score`. YOLOv5 and older Ultralytics write it."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from howhard.data.datasets import boxes
from howhard.data.datasets.annotations import coco
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.predictions import numberings, pairings
from howhard.data.datasets.predictions.output import Format, Numbering, Output, layouts_of


def detections(annotations: Sequence[coco.Annotation], file: Evidence) -> Output:
    rows = coco.annotation_frame(annotations, file.path).rename({"record": "key", "category": "label"})
    keys = rows["key"].unique(maintain_order=True)
    return Output(rows, keys, lambda row: coco.place(annotations[row], file.path), layouts_of(rows, boxes.XYWH))


def _claims(file: Evidence, _: Dataset) -> bool:
    first = file.first().keys()
    return file.is_empty_list or ({"image_id", "category_id"} <= first and bool({"bbox", "segmentation"} & first))


def _read(file: Evidence, truth: Dataset) -> Output:
    found = detections(file.json(list[coco.Annotation], "COCO results"), file)
    numbering = _with_unknown_ids(found.rows["label"], truth) if truth.format == "coco" else None
    return replace(found, pairings=pairings.by_id(found.keys, truth), numbering=numbering)


def _with_unknown_ids(ids: pl.Series, truth: Dataset) -> Numbering:
    """A detector may know more classes than a COCO set has. But if only one side starts at 0, every id is off."""
    own, used = numberings.own_ids(truth), set(ids.unique())
    if ("0" in used) != ("0" in own.labels) or used.isdisjoint(own.labels):
        return own
    return own._replace(labels={**{number: number for number in used}, **own.labels})


FORMAT = Format("coco", "COCO results", _claims, _read)
