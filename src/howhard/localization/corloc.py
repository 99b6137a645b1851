"""CorLoc: the share of a class's images whose box overlaps a true one, averaged over classes.

This is the only module of the package that reads true boxes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from howhard.core.results import Result
from howhard.core.statistics import Estimate, Floats, Indices, bootstrap
from howhard.data.datasets.dataset import CORNERS, Dataset
from howhard.localization.boxes import WHOLE_IMAGE, overlaps
from howhard.localization.mil import STANDARD
from howhard.training.labelled import Flags, numbered_objects

MIN_IOU = 0.5


@dataclass(frozen=True)
class OrderCorLoc(Result):
    """One order's CorLoc, in percent, averaged over the repeats, with intervals over images."""

    by_iteration: tuple[Estimate, ...]
    """Over all classes."""
    by_class: Mapping[str, tuple[float | None, ...]]
    """For each class, one figure for each iteration."""
    gain: Estimate | None
    """Over the standard order at the last iteration, paired, if the orders were compared."""
    gain_over_random: Estimate | None
    """Over random batches, likewise."""
    first_gain: Estimate | None
    """Over the standard order at the first iteration, likewise."""


@dataclass(frozen=True)
class CorLoc(Result):
    """How the boxes compare with the true ones, in percent and averaged over classes."""

    orders: Mapping[str, OrderCorLoc]
    """Each order that was run."""
    whole_image: Estimate
    """The CorLoc of a box around each whole image."""
    best_proposal: Estimate
    """The most that any choice among the last iteration's candidate boxes could reach."""
    labels: int
    """The labels that count: those with a true box that is neither a crowd nor flagged difficult."""
    objects_found: Estimate
    """The share of such true boxes that some box overlaps."""
    boxes_right: Estimate
    """The share of those labels' boxes that overlap a true one."""


@dataclass(frozen=True, eq=False)
class Truth:
    """One row for each label of an image, class by class, and the true boxes in the order of their rows."""

    images: Indices
    numbers: Indices
    boxes: Floats
    rows: Indices
    is_plain: Flags
    """False for a box that is flagged difficult. As in VOC's protocol, a label with only such boxes does not count."""

    @classmethod
    def of(cls, dataset: Dataset, classes: Sequence[str], labels: Flags) -> Self:
        numbers, images = np.nonzero(labels.T)
        boxes = numbered_objects(dataset, classes).drop_nulls("left").filter(~pl.col("crowd").fill_null(False))
        boxes = boxes.sort("number", "at")
        keys = boxes["number"].to_numpy().astype(int) * len(labels) + boxes["at"].to_numpy()
        rows = np.searchsorted(numbers * len(labels) + images, keys)
        is_plain = ~boxes["difficult"].fill_null(False).to_numpy()
        return cls(images, numbers, boxes.select(CORNERS).to_numpy(), rows, is_plain)

    @cached_property
    def counted(self) -> Flags:
        return np.bincount(self.rows[self.is_plain], minlength=len(self.images)) > 0

    def match(self, rows: Indices, boxes: Floats) -> tuple[Floats, Floats]:
        """The best IoU of each of `boxes` (NaN if its row has no true box), and of each true box."""
        first, last = np.searchsorted(self.rows, [rows, rows + 1])
        ours = np.repeat(np.arange(len(rows)), last - first)
        theirs = first[ours] + np.arange(len(ours)) - np.searchsorted(ours, ours)
        ious = overlaps(boxes[ours], self.boxes[theirs])
        of_ours, of_theirs = np.full(len(rows), np.nan), np.zeros(len(self.rows))
        np.fmax.at(of_ours, ours, ious)
        np.fmax.at(of_theirs, theirs, ious)
        return of_ours, of_theirs

    def hits(self, boxes: Floats) -> Floats:
        """`boxes` has one for each row."""
        return (self.match(np.arange(len(boxes)), boxes)[0] >= MIN_IOU).astype(float)

    def of_class(self, hits: Floats, number: int) -> float | None:
        rows = self.counted & (self.numbers == number)
        return 100 * float(hits[rows].mean()) if rows.any() else None

    def share(self, hits: Floats | Flags, rows: Indices | None = None, lowest: float = 0) -> Estimate:
        """In percent, over classes, with an interval over images. By default there is a hit for each row."""
        rows = np.arange(len(hits)) if rows is None else rows
        hits, rows = hits[self.counted[rows]], rows[self.counted[rows]]
        numbers, (distinct, images) = self.numbers[rows], np.unique(self.images[rows], return_inverse=True)

        def statistic(drawn: Indices) -> float:
            times = np.bincount(drawn, minlength=len(distinct))[images]
            totals, found = np.bincount(numbers, times), np.bincount(numbers, times * hits)
            return 100 * float(np.mean(found[totals > 0] / totals[totals > 0]))

        return bootstrap(statistic, len(distinct), bounds=(lowest, 100))


def measure(
    truth: Truth,
    classes: Sequence[str],
    picked: Mapping[str, Floats],
    candidates: Sequence[Floats],
    given: tuple[Indices, Floats],
) -> CorLoc:
    """Each order's picks are repeats × iterations × rows × corners. `given` are the result's rows and boxes."""
    hits = {name: np.mean([list(map(truth.hits, run)) for run in runs], 0) for name, runs in picked.items()}

    def gain(name: str, rival: str, step: int = -1) -> Estimate | None:
        is_rival = rival in hits and rival != name
        return truth.share(hits[name][step] - hits[rival][step], lowest=-100) if is_rival else None

    orders = {
        name: OrderCorLoc(
            by_iteration=tuple(map(truth.share, steps)),
            by_class={c: tuple(truth.of_class(step, n) for step in steps) for n, c in enumerate(classes)},
            gain=gain(name, STANDARD),
            gain_over_random=gain(name, "random"),
            first_gain=gain(name, STANDARD, 0),
        )
        for name, steps in hits.items()
    }
    rows = np.repeat(np.arange(len(candidates)), list(map(len, candidates)))
    within_reach = np.bincount(rows, truth.match(rows, np.concatenate(candidates))[0] >= MIN_IOU) > 0
    of_given, of_true = truth.match(*given)
    return CorLoc(
        orders=orders,
        whole_image=truth.share(truth.hits(np.tile(WHOLE_IMAGE, (len(candidates), 1)))),
        best_proposal=truth.share(within_reach),
        labels=int(truth.counted.sum()),
        objects_found=truth.share(of_true[truth.is_plain] >= MIN_IOU, truth.rows[truth.is_plain]),
        boxes_right=truth.share(of_given >= MIN_IOU, given[0]),
    )
