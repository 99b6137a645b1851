"""Intervals for figures that are measured from marks."""

import math
from collections.abc import Callable

import numpy as np

from howhard.comparison.marks import BoxMarks, LabelMarks, Marks
from howhard.core.statistics import MIN_ROWS, Bounds, Estimate, Indices, around, bootstrap, difference, share_estimate

_RESAMPLES = 160
# mAP is slow to measure, so a larger set's interval is found on a sample, and scaled. A smaller sample would hold
# too few objects of each class for its spread to scale.
_SAMPLED_IMAGES, _SAMPLED_IMAGES_A_CLASS = 5000, 50

Figure = Callable[[Indices], float]
"""Takes how many times each image counts."""


def estimate(marks: Marks, seed: int) -> Estimate:
    """One model's metric."""
    if not isinstance(marks, BoxMarks):
        return share_estimate(round(marks.measure(np.ones(len(marks), np.int64)) * len(marks)), len(marks))
    found = estimate_figure(lambda positions: marks.only(positions).measure, len(marks), marks, (0, 1), seed)
    if not found.has_interval or marks.matches.truths["at"].n_unique() < MIN_ROWS:
        return around(found.value, math.nan, math.nan, found.n)
    # A class of very few objects meets few false alarms. That flatters its AP by more than halving the images shows.
    flattery = found.value * float(np.mean(1 / (1 + marks.matches.truths["number"].unique_counts().to_numpy())))
    reach = found.high - found.value
    return around(found.value, max(found.value - found.low, reach + flattery), reach, found.n, (0, 1))


def estimate_lead(marks: Marks, rival: Marks, seed: int) -> Estimate:
    """One model's metric less another's, paired on the same images."""

    def figure_on(positions: Indices) -> Figure:
        ours, theirs = marks.only(positions), rival.only(positions)
        return lambda weights: ours.measure(weights) - theirs.measure(weights)

    return estimate_figure(figure_on, len(marks), marks, (-1, 1), seed)


def estimate_drop(easiest: Marks, hardest: Marks, seed: int) -> Estimate:
    """The metric on some images less that on others."""
    if isinstance(easiest, LabelMarks) or min(len(easiest), len(hardest)) < MIN_ROWS:
        return difference(estimate(easiest, seed), estimate(hardest, seed))

    # Resampled as one list, so that what flatters both mAPs alike cancels.
    def figure_on(positions: Indices) -> Figure:
        cut = np.searchsorted(positions, len(easiest))
        easy, hard = easiest.only(positions[:cut]), hardest.only(positions[cut:] - len(easiest))
        return lambda weights: easy.measure(weights[:cut]) - hard.measure(weights[cut:])

    return estimate_figure(figure_on, len(easiest) + len(hardest), easiest, (-1, 1), seed)


def estimate_figure(
    figure_on: Callable[[Indices], Figure], images: int, like: Marks, bounds: Bounds, seed: int
) -> Estimate:
    """`figure_on` prepares the figure for the images at some rising positions, from marks of the kind of `like`."""
    size = images
    if isinstance(like, BoxMarks):
        size = min(images, max(_SAMPLED_IMAGES, _SAMPLED_IMAGES_A_CLASS * like.classes))
    figure = figure_on(np.sort(np.random.default_rng([seed, 2]).choice(images, size, replace=False)))
    found = bootstrap(
        lambda rows: figure(np.bincount(rows, minlength=size)), size, bounds=bounds, resamples=_RESAMPLES, seed=seed
    )
    if size == images:
        return found
    value, scale = figure_on(np.arange(images))(np.ones(images, dtype=np.int64)), math.sqrt(size / images)
    return around(value, scale * (found.value - found.low), scale * (found.high - found.value), images, bounds)


def sample_size_notes(images: int, where: str) -> list[str]:
    return [f"With fewer than {MIN_ROWS} images {where}, there is no interval."] if images < MIN_ROWS else []
