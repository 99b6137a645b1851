"""Intervals for figures that are measured from marks."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from howhard.comparison.marks import BoxMarks, Marks
from howhard.core.statistics import Estimate, Indices, bootstrap

RESAMPLES = 300
MAX_RESAMPLED_IMAGES = 5000
"""mAP is slow to measure, so a larger set's interval is found on a sample of this size, and scaled."""

# A smaller sample would hold too few objects of each class for its spread to scale.
_RESAMPLED_IMAGES_A_CLASS = 50
_FEWEST_IMAGES = 30

Figure = Callable[[Indices], float]
"""Takes how many times each image counts."""


def estimate(marks: Marks, seed: int) -> Estimate:
    """One model's metric."""
    found = estimate_figure(lambda positions: marks.only(positions).measure, len(marks), marks, seed)
    if not isinstance(marks, BoxMarks) or math.isnan(found.value):
        return found
    # Repeated images raise interpolated precision, which shifts a plain interval up, even off the figure.
    reach = (found.high - found.low) / 2
    return replace(found, low=max(0, found.value - reach), high=min(1, found.value + reach))


def estimate_figure(figure_on: Callable[[Indices], Figure], images: int, like: Marks, seed: int) -> Estimate:
    """`figure_on` prepares the figure for the images at some rising positions, from marks of the kind of `like`."""
    size = images
    if isinstance(like, BoxMarks):
        size = min(images, max(MAX_RESAMPLED_IMAGES, _RESAMPLED_IMAGES_A_CLASS * like.classes))
    figure = figure_on(np.sort(np.random.default_rng([seed, 2]).choice(images, size, replace=False)))
    found = bootstrap(lambda rows: figure(np.bincount(rows, minlength=size)), size, resamples=RESAMPLES, seed=seed)
    if size == images:
        return found
    value, scale = figure_on(np.arange(images))(np.ones(images, dtype=np.int64)), math.sqrt(size / images)
    low, high = (value + scale * (end - found.value) for end in (found.low, found.high))
    return Estimate(value, low, high, images)


def sample_size_notes(images: int, where: str) -> list[str]:
    if images >= _FEWEST_IMAGES:
        return []
    return [f"With only {images} images {where}, the intervals are too narrow to trust."]
