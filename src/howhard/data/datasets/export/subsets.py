"""Write parts of a dataset in its own format, with their original records intact."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from howhard.data.datasets.annotations.formats import find_layout
from howhard.data.datasets.annotations.yolo import subset_members
from howhard.data.datasets.annotations.yolo_config import read_config
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.export.coco_subset import CocoSubsets
from howhard.data.datasets.export.placing import Placer
from howhard.data.datasets.export.voc_subset import write_voc
from howhard.data.datasets.export.yolo_subset import YoloSubsets

SUBSET_FORMATS = ("voc", "coco", "yolo")

_Writer = Callable[[pl.DataFrame, Mapping[str, pl.DataFrame], Path, Placer], None]


def write_subsets(
    dataset: Dataset, parts: Mapping[str, pl.Series], folder: Path, placer: Placer, *, as_splits: bool
) -> None:
    """`parts` holds image names. Splits share one dataset; other parts get one each."""
    write = _writer(dataset)
    rows = {
        name: images.to_frame("image").join(dataset.images, on="image", maintain_order="left")
        for name, images in parts.items()
    }
    if as_splits:
        write(pl.concat(rows.values()), rows, folder, placer)
        return
    for name, images in rows.items():
        write(images, {}, folder / name if len(rows) > 1 else folder, placer)


def without_validation(dataset: Dataset) -> Dataset:
    """A YOLO set's `train` images: every stage of a curriculum must be validated on the same, whole `val`."""
    if dataset.format != "yolo":
        return dataset
    train = subset_members(read_config(find_layout(dataset.source).parts[0].path)).get("train", {})
    rows = dataset.images["image"].is_in(list(train)).arg_true().to_numpy()
    if len(rows) in (0, len(dataset)):
        return dataset
    note = f"Only `train` is cut into stages. Images of the other subsets: {len(dataset) - len(rows):,}."
    return replace(dataset.take(rows), notes=(*dataset.notes, note))


def _writer(dataset: Dataset) -> _Writer:
    if dataset.format == "yolo":
        return YoloSubsets(dataset, find_layout(dataset.source).parts[0].path).write
    return CocoSubsets().write if dataset.format == "coco" else write_voc
