"""Any dataset with boxes, as COCO JSON."""

from collections.abc import Iterable
from typing import Any

import msgspec
import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.files import StrPath
from howhard.core.outputs import Kind, starts_with, writing
from howhard.data.datasets.dataset import Dataset

COCO_FILE = Kind("a COCO file of boxes", starts_with(b'{"info":{"description":"Written by howhard"}', within=50))

_OPTIONAL_FIELDS = ("score", "truncated", "occluded", "difficult")


def write_coco(dataset: Dataset, path: StrPath, *, inputs: Iterable[object] = (), overwrite: bool = False) -> None:
    """Write a file that `pycocotools.COCO` loads. A box with a confidence gets a `score`.

    Images keep their ids if they came from COCO, and are otherwise numbered from 1.
    """
    document = _document(dataset)
    inputs, empty = (dataset.source, *inputs), not document["annotations"]
    with writing(path, COCO_FILE, inputs=inputs, overwrite=overwrite, empty=empty) as scratch:
        scratch.write_bytes(msgspec.json.encode(document))


def _document(dataset: Dataset) -> dict[str, Any]:
    if len(unsized := dataset.images.filter(pl.col("width").is_null())["image"]):
        raise HowhardError(f"COCO boxes are in pixels, but the size of {some_of(unsized)} is unknown.")
    images = dataset.images.with_columns(_image_ids(dataset).alias("image_id"))
    boxes = dataset.objects.drop_nulls("left").join(images, on="image", maintain_order="left")
    width = (pl.col("right") - pl.col("left")) * pl.col("width")
    height = (pl.col("bottom") - pl.col("top")) * pl.col("height")
    box = (pl.col("left") * pl.col("width"), pl.col("top") * pl.col("height"), width, height)
    annotations = boxes.select(
        # pycocotools takes an annotation id of 0 for "no match".
        pl.int_range(1, pl.len() + 1).alias("id"),
        "image_id",
        pl.col("label").replace_strict(dataset.classes, dataset.class_ids).alias("category_id"),
        pl.concat_list(side.round(4) for side in box).alias("bbox"),
        (width * height).round(4).alias("area"),
        pl.col("crowd").fill_null(False).cast(pl.Int8).alias("iscrowd"),
        pl.col("confidence").alias("score"),
        *_OPTIONAL_FIELDS[1:],
    )
    records = images.select(
        pl.col("image_id").alias("id"),
        pl.coalesce("path", "image").alias("file_name"),
        pl.col("width", "height").round().cast(pl.Int64),
    )
    return {
        "info": {"description": "Written by howhard"},
        "images": records.to_dicts(),
        "categories": [{"id": n, "name": c} for n, c in zip(dataset.class_ids, dataset.classes, strict=True)],
        "annotations": [{k: v for k, v in row.items() if v is not None} for row in annotations.to_dicts()],
    }


def _image_ids(dataset: Dataset) -> pl.Series:
    own = dataset.images["record"].cast(pl.Int64, strict=False)
    if dataset.format == "coco" and not own.has_nulls() and own.is_unique().all():
        return own
    return pl.int_range(1, len(dataset) + 1, eager=True)
