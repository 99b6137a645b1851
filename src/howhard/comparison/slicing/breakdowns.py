"""A model's metric for each class, and for each size of object."""

import math

from howhard.comparison.box_pairing import UNKNOWN_SIDE, match_boxes
from howhard.comparison.comparison import Comparison
from howhard.comparison.intervals import estimate
from howhard.comparison.marks import BoxMarks
from howhard.comparison.slicing.result import Part
from howhard.core.statistics import Estimate, share_estimate
from howhard.data.datasets.assembly import counted

SIZES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, math.inf)}
"""COCO's ranges of area, in pixels."""


def by_class(comparison: Comparison, model: str) -> tuple[Part, ...]:
    def figure(value: float, n: int) -> Estimate:
        if comparison.metric == "accuracy":
            return share_estimate(round(value * n), n)
        return Estimate(value, math.nan, math.nan, n)

    rows = comparison.marks[model].by_class().select("number", "n", "value").iter_rows()
    return tuple(Part(comparison.truth.classes[number], n, figure(value, n)) for number, n, value in rows)


def by_size(comparison: Comparison, model: str, seed: int) -> tuple[Part, ...]:
    if comparison.metric == "accuracy":
        return ()
    truth, parts = comparison.truth, []
    for name, areas in SIZES.items():
        matches = match_boxes(truth, comparison.predictions[model], comparison.metric, areas)
        if objects := matches.truths.height:
            found = estimate(BoxMarks(matches, len(truth), len(truth.classes)), seed)
            parts.append(Part(name, objects, found))
    return tuple(parts)


def size_notes(comparison: Comparison) -> list[str]:
    if comparison.metric == "accuracy":
        return []
    images = comparison.truth.images
    what = f"Images of unknown size, taken as {UNKNOWN_SIDE} × {UNKNOWN_SIDE} pixels for the sizes of their objects"
    return counted(images["image"].filter(images["width"].is_null() | images["height"].is_null()), what)
