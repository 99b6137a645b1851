"""COCO's mAP for any weighting of the images, cheap enough to take thousands of times.

It is what `COCOeval.accumulate` gives for images repeated as often as their weights say.
"""

import math

import numpy as np
import polars as pl

from howhard.comparison.box_pairing import BoxMatches
from howhard.core.statistics import Floats, Indices

_RECALL_LEVELS = np.linspace(0, 1, 101)


class MeanAveragePrecision:
    """Precision changes the result only at a hit, so a call visits each detection once, and each hit."""

    def __init__(self, matches: BoxMatches, classes: int) -> None:
        ranking = _ranking(matches)
        numbers, self._images = (_indices(matches.detections[name].gather(ranking)) for name in ("number", "at"))
        self._true_numbers, self._true_images = (_indices(matches.truths[name]) for name in ("number", "at"))
        self._numbers, self._classes, self._thresholds = numbers, classes, len(matches.hit)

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
        each = self.by_class(weights)
        return math.nan if np.isnan(each).all() else round(float(np.nanmean(each)), 10)

    def by_class(self, weights: Indices) -> Floats:
        """Each class's AP, or NaN."""
        objects, own_hits = self._objects(weights), weights[self._event_images] * self._event_hits
        found, counted = self._tallies(weights)
        precision = found / counted
        # The best precision from each event to its curve's end. The offsets keep later curves out of it.
        offsets = 2.0 * self._curves
        best = np.maximum.accumulate((precision - offsets)[::-1])[::-1] + offsets

        # A hit stands for the recall levels that it is the first to reach.
        at = np.flatnonzero(own_hits)
        numbers = self._curves[at] % self._classes
        found, total = found[at], objects[numbers]
        levels = _levels_reached(found / total) - _levels_reached((found - own_hits[at]) / total)
        areas = np.bincount(numbers, best[at] * levels, self._classes) / (len(_RECALL_LEVELS) * self._thresholds)
        return np.where(objects > 0, areas, np.nan)

    def credits(self, images: int) -> Floats:
        """How far each image's detections raise the mAP: its slope along their weight, before interpolation.

        A hit adds its own precision, and raises that of later hits. A false alarm lowers them.
        """
        ones = np.ones(images, np.int64)
        objects, (found, counted) = self._objects(ones), self._tallies(ones)
        # A class's AP is the sum of its hits' precisions, each with this worth.
        worth = self._event_hits / objects[self._curves % self._classes].clip(1)
        worth /= self._thresholds * max(1, int(np.count_nonzero(objects)))
        dilution = worth * found / counted**2
        # Every detection is first charged as a false alarm at every threshold. Its events then make up for that.
        charges = _from_here_on(_sums(self._event_ranks, dilution, len(self._images)), self._numbers)
        as_hit = worth * found / counted + _from_here_on(worth / counted, self._curves)
        refunds = np.where(self._event_hits, as_hit, _from_here_on(dilution, self._curves))
        return _sums(self._event_images, refunds, images) - _sums(self._images, charges, images)

    def _objects(self, weights: Indices) -> Floats:
        return np.bincount(self._true_numbers, weights[self._true_images], self._classes).astype(float)

    def _tallies(self, weights: Indices) -> tuple[Indices, Indices]:
        """Up to and with each event, along its curve: the hits, and the detections that count (at least 1)."""
        own = weights[self._event_images]
        own_hits = own * self._event_hits
        seen, hits, ignored = map(_running, (weights[self._images], own_hits, own - own_hits))
        counted = seen[self._event_ranks + 1] - seen[self._class_starts] - ignored[1:] + ignored[self._event_starts]
        return hits[1:] - hits[self._event_starts], np.maximum(counted, 1)


def _ranking(matches: BoxMatches) -> Indices:
    """The detections that can matter, by class and falling confidence. None after a class's last hit can."""
    rows = matches.detections.select("number", "confidence", "at", hit=np.asarray(matches.hit.any(0))).with_row_index()
    rows = rows.filter(~np.asarray(matches.ignored.all(0)))
    rows = rows.sort("number", -pl.col("confidence"), "at", maintain_order=True)
    return _indices(rows.filter(pl.col("hit").cum_sum(reverse=True).over("number") > 0)["index"])


def _indices(column: pl.Series) -> Indices:
    return column.to_numpy().astype(np.int64)


def _running(values: Indices) -> Indices:
    """The sum before each position, and then the total."""
    sums = np.zeros(len(values) + 1, dtype=np.int64)
    np.cumsum(values, out=sums[1:])
    return sums


def _sums(groups: Indices, values: Floats, count: int) -> Floats:
    return np.asarray(np.bincount(groups, values, count), np.float64)


def _from_here_on(values: Floats, groups: Indices) -> Floats:
    """The sum from each position to the end of its group. `groups` rise."""
    rest = np.append(np.cumsum(values[::-1])[::-1], 0)
    return np.asarray(rest[:-1] - rest[np.searchsorted(groups, groups, side="right")])


def _levels_reached(recall: Floats) -> Indices:
    return np.searchsorted(_RECALL_LEVELS, recall, side="right") * (recall > 0)
