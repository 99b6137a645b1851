"""CorLoc: the share of a class's images whose window overlaps a true box, averaged over classes.

This is the only module of the package that reads true boxes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from howhard.core.results import Result
from howhard.core.statistics import Estimate, Floats, Indices, bootstrap
from howhard.data.datasets.dataset import CORNERS, Dataset
from howhard.localization.mil import STANDARD
from howhard.localization.windows import WHOLE_IMAGE
from howhard.training.labelled import Flags, numbered_objects

MIN_IOU = 0.5


@dataclass(frozen=True)
class OrderCorLoc(Result):
    """In percent, averaged over the repeats, with intervals over images."""

    by_iteration: tuple[Estimate, ...]
    by_class: Mapping[str, tuple[float | None, ...]]
    """One figure for each iteration."""
    gain: Estimate | None
    """Over the standard order at the last iteration, paired, if the orders were compared."""
    gain_over_random: Estimate | None


@dataclass(frozen=True)
class CorLoc(Result):
    orders: Mapping[str, OrderCorLoc]
    whole_image: Estimate
    best_proposal: Estimate
    """The most that any choice among the windows could reach."""
    labels: int
    """The labels that count: those with a true box that is neither a crowd nor flagged difficult."""


def overlaps(boxes: Floats, others: Floats) -> Floats:
    """Intersection over union, as boxes × others."""
    first, second = boxes[:, None], others[None]
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    shared = sides.clip(0).prod(-1)
    areas = sum((box[..., 2:] - box[..., :2]).prod(-1) for box in (first, second))
    ious: Floats = shared / np.maximum(areas - shared, 1e-12)
    return ious


@dataclass(frozen=True, eq=False)
class Truth:
    """One row for each label of an image, class by class."""

    images: Indices
    numbers: Indices
    ious: Floats
    """Rows × windows: the best IoU with a true box of the class. NaN where the label has no box."""
    counted: Flags
    """False where all the true boxes are crowds or flagged difficult, as in VOC's protocol."""

    @classmethod
    def of(cls, dataset: Dataset, classes: Sequence[str], labels: Flags, windows: Floats) -> Self:
        numbers, images = np.nonzero(labels.T)
        row_of = {pair: row for row, pair in enumerate(zip(images.tolist(), numbers.tolist(), strict=True))}
        ious, counted = np.full((len(images), windows.shape[1]), np.nan, np.float32), np.zeros(len(images), bool)
        boxes = numbered_objects(dataset, classes).drop_nulls("left").filter(~pl.col("crowd").fill_null(False))
        is_plain = ~pl.col("difficult").fill_null(False)
        grouped = boxes.group_by("at", "number").agg(pl.concat_list(CORNERS), is_plain.any())
        for at, number, corners, has_plain_box in grouped.iter_rows():
            ious[row_of[at, number]] = overlaps(windows[at], np.array(corners)).max(1)
            counted[row_of[at, number]] = has_plain_box
        return cls(images, numbers, ious, counted)

    def iou(self, windows: Indices) -> Floats:
        """The last axis of `windows` has one for each row."""
        return self.ious[np.arange(len(self.ious)), windows]

    def hits(self, windows: Indices) -> Floats:
        return (self.iou(windows) >= MIN_IOU).astype(float)

    def of_class(self, hits: Floats, number: int) -> float | None:
        rows = self.counted & (self.numbers == number)
        return 100 * float(hits[rows].mean()) if rows.any() else None

    def corloc(self, hits: Floats) -> Estimate:
        """In percent, with an interval over images. For a paired comparison, pass the differences."""
        numbers, hits = self.numbers[self.counted], hits[self.counted]
        distinct, images = np.unique(self.images[self.counted], return_inverse=True)

        def statistic(drawn: Indices) -> float:
            times = np.bincount(drawn, minlength=len(distinct))[images]
            totals, found = np.bincount(numbers, times), np.bincount(numbers, times * hits)
            return 100 * float(np.mean(found[totals > 0] / totals[totals > 0]))

        return bootstrap(statistic, len(distinct))


def measure_orders(truth: Truth, classes: Sequence[str], windows: Mapping[str, Indices]) -> CorLoc:
    """Each order's windows are repeats × iterations × labels."""
    hits = {name: truth.hits(picked).mean(0) for name, picked in windows.items()}

    def gain(name: str, rival: str) -> Estimate | None:
        return truth.corloc(hits[name][-1] - hits[rival][-1]) if rival in hits and rival != name else None

    orders = {
        name: OrderCorLoc(
            by_iteration=tuple(map(truth.corloc, steps)),
            by_class={c: tuple(truth.of_class(step, n) for step in steps) for n, c in enumerate(classes)},
            gain=gain(name, STANDARD),
            gain_over_random=gain(name, "random"),
        )
        for name, steps in hits.items()
    }
    return CorLoc(
        orders=orders,
        whole_image=truth.corloc(truth.hits(np.full(len(truth.images), WHOLE_IMAGE))),
        best_proposal=truth.corloc((truth.ious >= MIN_IOU).any(1).astype(float)),
        labels=int(truth.counted.sum()),
    )
