"""Match detections to true boxes, once, with pycocotools."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howhard.core.errors import HowhardError, require_extra
from howhard.core.progress import Progress, track
from howhard.data.datasets.dataset import Dataset

MAX_DETECTIONS = 100
"""COCO's limit, for each class in each image."""

_ANY_AREA = [0, 1e30]
_PAIR = ("at", "number")


@dataclass(frozen=True)
class Matches:
    """In both tables, `at` is the image's position in the dataset and `number` the class's."""

    truths: pl.DataFrame
    """The objects that count, each with `found_with`: the confidence of its match at IoU 0.5, or null."""
    detections: pl.DataFrame
    hit: NDArray[np.bool_]
    """IoU thresholds × detections. A detection that is neither hit nor ignored is a false alarm."""
    ignored: NDArray[np.bool_]


def match_boxes(truth: Dataset, predictions: Dataset, *, only_iou50: bool, progress: Progress | None = None) -> Matches:
    """Crowds, and objects flagged difficult, need not be found, and finding them is no false alarm."""
    require_extra("detection", "Measuring mAP", "pycocotools")
    from pycocotools.cocoeval import COCOeval

    truths, detections = _boxes(truth, truth), _boxes(predictions, truth)
    if detections["confidence"].fill_nan(None).has_nulls():
        raise HowhardError(
            f"{predictions.source} has boxes with no confidence, which mAP ranks them by. Give COCO results "
            "a `score`; run YOLO with save_conf=True."
        )
    detections = detections.sort("confidence", descending=True, maintain_order=True)
    detections = detections.filter(pl.col("confidence").cum_count().over("at", "number") <= MAX_DETECTIONS)
    truths, detections = truths.with_row_index("id", 1), detections.with_row_index("id", 1)

    # `evaluate()` prints, and visits every pair of image and class. Only those with both boxes need it.
    evaluator = COCOeval(iouType="bbox")
    evaluator.params.iouThrs = evaluator.params.iouThrs[: 1 if only_iou50 else None]
    pairs = truths.select(_PAIR).unique().join(detections, on=_PAIR, how="semi")
    records = zip(_records(truths, pairs), _records(detections, pairs), strict=True)
    hit, ignored = np.zeros((2, len(evaluator.params.iouThrs), detections.height), dtype=bool)
    finders = np.zeros(truths.height, dtype=np.int64)
    pair = 0, 0
    for true, found in track(records, f"Matching the boxes of {predictions.source}", pairs.height, progress):
        evaluator._gts, evaluator._dts = {pair: true}, {pair: found}
        evaluator.ious = {pair: evaluator.computeIoU(*pair)}
        outcome = evaluator.evaluateImg(*pair, _ANY_AREA, MAX_DETECTIONS)
        columns = np.array(outcome["dtIds"]) - 1
        hit[:, columns], ignored[:, columns] = outcome["dtMatches"] > 0, outcome["dtIgnore"]
        finders[np.array(outcome["gtIds"]) - 1] = outcome["gtMatches"][0]
    found_with = pl.Series("found_with", np.append(np.nan, detections["confidence"])[finders], nan_to_null=True)
    counted = truths.with_columns(found_with).filter(~pl.col("crowd"), ~pl.col("difficult"))
    return Matches(counted, detections, hit & ~ignored, ignored)


def _boxes(source: Dataset, truth: Dataset) -> pl.DataFrame:
    # IoU is the same in fractions and in pixels, but pixels keep an overlap of exactly 0.5 exact.
    sizes = truth.images.select("image", pl.col("width", "height").fill_null(1000)).with_row_index("at")
    numbers = pl.DataFrame({"label": truth.classes}, {"label": pl.String}).with_row_index("number")
    boxes = source.objects.drop_nulls("left").join(sizes, on="image", maintain_order="left")
    x, y = pl.col("left") * pl.col("width"), pl.col("top") * pl.col("height")
    box = (x, y, pl.col("right") * pl.col("width") - x, pl.col("bottom") * pl.col("height") - y)
    return boxes.join(numbers, on="label", maintain_order="left").with_columns(
        pl.col("crowd", "difficult").fill_null(False), bbox=pl.concat_list(side.round(8) for side in box)
    )


def _records(boxes: pl.DataFrame, pairs: pl.DataFrame) -> Iterator[list[dict[str, Any]]]:
    """The boxes of one of `pairs` after another, as pycocotools takes them."""
    boxes = boxes.join(pairs, on=_PAIR, how="semi").sort(*_PAIR, "id")
    ignore = pl.col("crowd") | pl.col("difficult")
    rows = boxes.select(*_PAIR, "id", "bbox", area=1, score="confidence", iscrowd="crowd", ignore=ignore)
    return (list(group) for _, group in groupby(rows.iter_rows(named=True), itemgetter(*_PAIR)))
