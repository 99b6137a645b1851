"""Match detections to true boxes by COCO's rules, for all images at once. Tests hold it equal to pycocotools."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howhard.core.errors import HowhardError
from howhard.core.statistics import Bounds, Floats, Indices
from howhard.data.datasets.dataset import CORNERS, Dataset

MAX_DETECTIONS = 100
"""COCO's limit, for each class in each image."""
IOU_THRESHOLDS = {"map": np.linspace(0.5, 0.95, 10), "map50": np.array([0.5])}
SIDES = ("x", "y", "w", "h")

UNKNOWN_SIDE = 640
"""An image whose size nothing gives is taken for a square of so many pixels."""

_PAIR = ("at", "number")


@dataclass(frozen=True)
class BoxMatches:
    """Both frames have an `id`, `at` (the image's position), `number` (the class's), corners, and `SIDES` in pixels."""

    truths: pl.DataFrame
    """The objects that count. `finder` is the id of the detection that matches at the first threshold."""
    detections: pl.DataFrame
    hit: NDArray[np.bool_]
    """Thresholds × detections, like `ignored`."""
    ignored: NDArray[np.bool_]


def match_boxes(truth: Dataset, predictions: Dataset, metric: str, areas: Bounds = (-np.inf, np.inf)) -> BoxMatches:
    """Crowds, and objects flagged difficult, need not be found, and finding them is no false alarm.

    Nor do boxes count whose area in pixels is outside `areas`.
    """
    kept = (*_PAIR, *CORNERS, *SIDES)
    is_outside = ~(pl.col("w") * pl.col("h")).is_between(*areas)
    truths = _boxes(truth.objects, truth).select(
        *kept, crowd=pl.col("crowd").fill_null(False), optional=pl.any_horizontal("crowd", "difficult", is_outside)
    )
    truths = truths.with_columns(pl.col("optional").fill_null(False))
    detections = _boxes(truth.judged(predictions.objects), truth)
    if detections["confidence"].fill_nan(None).has_nulls():
        raise HowhardError(
            f"{predictions.source} has boxes with no confidence, which mAP ranks them by. Give COCO results "
            "a `score`; run YOLO with save_conf=True."
        )
    detections = (
        detections.select(*kept, "confidence", excused=pl.col("excused") | is_outside)
        .sort("confidence", descending=True, maintain_order=True)
        .with_columns(turn=pl.col("confidence").cum_count().over(_PAIR))
        .filter(pl.col("turn") <= MAX_DETECTIONS)
    )
    partners = _partners(detections, truths, IOU_THRESHOLDS[metric])
    is_matched = partners >= 0
    ignored = np.where(is_matched, np.append(truths["optional"], False)[partners], detections["excused"].to_numpy())
    finders = pl.DataFrame({"id": partners[0]}).with_row_index("finder").filter(is_matched[0])
    counted = truths.with_row_index("id").filter(~pl.col("optional")).drop("crowd", "optional")
    return BoxMatches(
        counted.join(finders.cast(pl.UInt32), on="id", how="left", maintain_order="left"),
        detections.drop("turn", "excused").with_row_index("id"),
        is_matched & ~ignored,
        ignored,
    )


def overlaps(first: pl.DataFrame, second: pl.DataFrame, on: Sequence[str], least: float) -> pl.DataFrame:
    """The row numbers `first` and `second`, and the `iou`, of boxes that agree in `on` and overlap by `least`.

    Where `second` has a `crowd`, only the share of the first box that lies inside it matters.
    """
    x, y, w, h = map(pl.col, SIDES)
    x2, y2, w2, h2 = (pl.col(f"{side}_right") for side in SIDES)
    across = (pl.min_horizontal(x + w, x2 + w2) - pl.max_horizontal(x, x2)).clip(0)
    shared = across * (pl.min_horizontal(y + h, y2 + h2) - pl.max_horizontal(y, y2)).clip(0)
    union = pl.when("crowd").then(w * h).otherwise(w * h + w2 * h2 - shared)
    others = second.select(*on, *SIDES, crowd=second.get_column("crowd", default=False)).with_row_index("second")
    pairs = first.select(*on, *SIDES).with_row_index("first").lazy().join(others.lazy(), on=on)
    found = pairs.select("first", "second", iou=(shared / union).fill_nan(0)).filter(pl.col("iou") >= least)
    # Streamed, as crowded scenes have far more pairs than overlaps.
    return found.collect(engine="streaming").sort("first", "second")


def class_numbers(truth: Dataset) -> pl.DataFrame:
    return pl.DataFrame({"label": truth.classes}, {"label": pl.String}).with_row_index("number")


def _partners(detections: pl.DataFrame, truths: pl.DataFrame, thresholds: Floats) -> Indices:
    """Thresholds × detections: the row of the true box that each takes, or -1.

    Within an image and class, detections choose in turn, the most confident first. Each takes the free box that
    it overlaps most, and an optional one only if no other will do. A crowd stays free.
    """
    pairs = overlaps(detections, truths, _PAIR, thresholds[0])
    pairs = pairs.with_columns(detections["turn"].gather(pairs["first"]), truths["optional"].gather(pairs["second"]))
    pairs = pairs.sort("first", "optional", "iou", "second", descending=[False, False, True, True])
    partners = np.full((len(thresholds), detections.height), -1, np.int32)
    is_free, is_crowd = np.ones((len(thresholds), truths.height), bool), truths["crowd"].to_numpy()
    for _, turn in sorted(pairs.partition_by("turn", as_dict=True).items()):
        detection, box, iou = (turn[name].to_numpy() for name in ("first", "second", "iou"))
        for level, threshold in enumerate(thresholds):
            possible = np.flatnonzero((iou >= threshold) & is_free[level, box])
            best = possible[np.unique(detection[possible], return_index=True)[1]]
            partners[level, detection[best]] = box[best]
            is_free[level, box[best]] = is_crowd[box[best]]
    return partners


def _boxes(objects: pl.DataFrame, truth: Dataset) -> pl.DataFrame:
    # IoU is the same in fractions and in pixels, but pixels keep an overlap of exactly 0.5 exact.
    sizes = truth.images.select("image", pl.col("width", "height").fill_null(UNKNOWN_SIDE)).with_row_index("at")
    boxes = objects.drop_nulls("left").join(sizes, on="image", maintain_order="left")
    x, y = pl.col("left") * pl.col("width"), pl.col("top") * pl.col("height")
    sides = x, y, pl.col("right") * pl.col("width") - x, pl.col("bottom") * pl.col("height") - y
    return boxes.join(class_numbers(truth), on="label", maintain_order="left").with_columns(
        side.round(8).alias(name) for name, side in zip(SIDES, sides, strict=True)
    )
