"""Multiple-instance learning of one class, in batches that join one after another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.svm import LinearSVC

from howhard.core.statistics import Floats, Indices
from howhard.localization.windows import Bags
from howhard.training.labelled import Flags

STANDARD = "standard"
ORDERS = (STANDARD, "easy-to-hard", "random", "hard-to-easy")
ORDERS_BY_DIFFICULTY = ("easy-to-hard", "hard-to-easy")

# The positives share this cost, and so do the negatives. A loose fit keeps the SVM from merely
# memorising the windows that it was given, and picking them again.
_COST_OF_A_SIDE = 4.0
# The positives' own borders are mostly background. As negatives, they keep sky from standing for birds.
_BORDER_SHARE = 0.15
_FIRST_NEGATIVES = 500
_MINED_IMAGES = 100
_KEPT_NEGATIVES = 1000


@dataclass(frozen=True)
class Picks:
    windows: Indices
    """Iterations × positive images."""
    margins: Floats
    """The last SVM's value for each of the last windows."""


def joining_iterations(
    order: str, difficulty: Floats, batches: int, iterations: int, generator: np.random.Generator
) -> Indices:
    """For each positive image, the first iteration that learns from it."""
    joins = np.zeros(len(difficulty), int)
    if order != STANDARD:
        key = {"easy-to-hard": difficulty, "random": np.zeros_like(difficulty), "hard-to-easy": -difficulty}[order]
        queue = np.lexsort((generator.random(len(key)), key))
        for number, batch in enumerate(np.array_split(queue, batches)):
            joins[batch] = number * iterations // batches
    return joins


def learn_class(bags: Bags, has_class: Flags, joins: Indices, iterations: int, seed: Sequence[int]) -> Picks:
    """Start from average windows. Then in turn fit an SVM, pick the positives' windows, and mine negatives."""
    generator = np.random.default_rng(seed)
    positive_images, negative_images = np.flatnonzero(has_class), np.flatnonzero(~has_class)
    positives, borders = bags.averages[positive_images], bags.borders(positive_images)
    negatives = bags.averages[generator.permutation(negative_images)[:_FIRST_NEGATIVES]]
    picked = []
    for iteration in range(iterations):
        joined = joins <= iteration
        weights, bias = _fit(positives[joined], negatives, borders[joined])
        picked.append(bags.best_windows(positive_images, weights))
        positives = bags.features(positive_images, picked[-1])

        searched = generator.permutation(negative_images)[:_MINED_IMAGES]
        negatives = np.concatenate([negatives, bags.features(searched, bags.best_windows(searched, weights))])
        negatives = negatives[np.argsort(negatives @ weights)[-_KEPT_NEGATIVES:]]
    return Picks(np.array(picked), positives @ weights + bias)


def _fit(positives: Floats, negatives: Floats, borders: Floats) -> tuple[Floats, float]:
    sizes = np.array([len(positives), len(negatives), len(borders)])
    costs = _COST_OF_A_SIDE * np.array([1, 1 - _BORDER_SHARE, _BORDER_SHARE])
    # The primal solver draws no random numbers, so threads do not change its result.
    svm = LinearSVC(dual=False, tol=1e-2).fit(
        np.concatenate([positives, negatives, borders]),
        np.repeat([1, 0, 0], sizes),
        sample_weight=np.repeat(costs / sizes, sizes),
    )
    return svm.coef_[0], float(svm.intercept_[0])
