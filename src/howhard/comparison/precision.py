"""COCO's mAP for any weighting of the images, cheap enough to take thousands of times.

It is what `COCOeval.accumulate` gives for images repeated as often as their weights say.
"""

import math

import numpy as np
import polars as pl

from howhard.comparison.box_pairing import Matches
from howhard.core.statistics import Floats, Indices

_RECALL_LEVELS = np.linspace(0, 1, 101)


class MeanAveragePrecision:
    """Precision changes the result only at a hit, so a call visits each detection once, and each hit."""

    def __init__(self, matches: Matches, classes: int) -> None:
        ranking = matches.detections.select(
            pl.arg_sort_by("number", -pl.col("confidence"), "at", maintain_order=True)
        ).to_series()
        numbers, self._images = (_indices(matches.detections[name].gather(ranking)) for name in ("number", "at"))
        self._true_numbers, self._true_images = (_indices(matches.truths[name]) for name in ("number", "at"))
        self._classes, self._thresholds = classes, len(matches.hit)

        # An event is a detection that is hit or ignored at one threshold. A curve is one threshold and class.
        hit, ignored = matches.hit[:, ranking], matches.ignored[:, ranking]
        thresholds, self._event_ranks = np.nonzero(hit | ignored)
        self._event_images = self._images[self._event_ranks]
        self._event_hits = hit[thresholds, self._event_ranks]
        self._curves = thresholds * classes + numbers[self._event_ranks]
        self._event_starts = np.searchsorted(self._curves, self._curves)
        self._class_starts = np.searchsorted(numbers, numbers[self._event_ranks])

    def __call__(self, weights: Indices) -> float:
        """`weights` says how many times each image counts. Classes with no true object are left out."""
        objects = np.bincount(self._true_numbers, weights[self._true_images], self._classes).astype(float)
        if not objects.any():
            return math.nan
        own = weights[self._event_images]
        own_hits = own * self._event_hits
        seen, hits, ignored = map(_running, (weights[self._images], own_hits, own - own_hits))
        counted = seen[self._event_ranks + 1] - seen[self._class_starts] - ignored[1:] + ignored[self._event_starts]
        precision = (hits[1:] - hits[self._event_starts]) / np.maximum(counted, 1)
        # The best precision from each event to its curve's end. The offsets keep later curves out of it.
        offsets = 2.0 * self._curves
        best = np.maximum.accumulate((precision - offsets)[::-1])[::-1] + offsets

        # A hit stands for the recall levels that it is the first to reach.
        at = np.flatnonzero(own_hits)
        found, total = hits[at + 1] - hits[self._event_starts[at]], objects[self._curves[at] % self._classes]
        levels = _levels_reached(found / total) - _levels_reached((found - own_hits[at]) / total)
        points = len(_RECALL_LEVELS) * self._thresholds * np.count_nonzero(objects)
        return round(float(best[at] @ levels / points), 10)


def _indices(column: pl.Series) -> Indices:
    return column.to_numpy().astype(np.int64)


def _running(values: Indices) -> Indices:
    """The sum before each position, and then the total."""
    sums = np.zeros(len(values) + 1, dtype=np.int64)
    np.cumsum(values, out=sums[1:])
    return sums


def _levels_reached(recall: Floats) -> Indices:
    return np.searchsorted(_RECALL_LEVELS, recall, side="right") * (recall > 0)
