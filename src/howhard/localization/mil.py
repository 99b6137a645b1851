"""Multiple-instance learning of one class, in batches that join one after another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from howhard.core.statistics import Floats, Indices
from howhard.training.labelled import Flags

STANDARD = "standard"
ORDERS = (STANDARD, "easy-to-hard", "random", "hard-to-easy")
ORDERS_BY_DIFFICULTY = ("easy-to-hard", "hard-to-easy")
RELOCALIZE = ("all", "joined")

_BACKGROUND_SHARE = 0.15
_FIRST_NEGATIVES = 500
_MINED_IMAGES = 100
_KEPT_NEGATIVES = 1000


class Bags(Protocol):
    """The places in each image where an object may be. `images` are positions, and `weights` are an SVM's."""

    def starts(self, images: Indices) -> Floats:
        """The features that stand for each image before anything is learned."""

    def backgrounds(self, images: Indices) -> Floats:
        """Parts of images with the class that are unlikely to be the object. There may be none."""

    def pick(self, images: Indices, weights: Floats) -> tuple[Floats, Floats]:
        """Each image's best box, and the features to learn from."""

    def hardest(self, images: Indices, weights: Floats) -> Floats:
        """The features of what looks most like the class, in images without it."""

    def candidates(self, image: int, weights: Floats) -> tuple[Floats, Floats]:
        """The boxes that `pick` chooses among, and their strengths from 0 to 1."""


@dataclass(frozen=True)
class Lessons:
    iterations: int
    cost: float
    """The positives share it, and so do the negatives. A high one lets the SVM memorise its picks, and repeat them."""
    folds: int = 1
    """Above 1, an image's box is picked by an SVM that did not learn from its fold (Cinbis, Verbeek and Schmid)."""
    relocalize: str = "all"
    """With `joined`, an image keeps its start until its batch has been learned from."""


@dataclass(frozen=True)
class Picks:
    boxes: Floats
    """Iterations × positive images × corners."""
    weights: Floats
    """The last SVM's."""
    margins: Floats
    """Its value for each of the last boxes."""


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


def learn_class(bags: Bags, has_class: Flags, joins: Indices, lessons: Lessons, seed: Sequence[int]) -> Picks:
    """In turn fit an SVM, pick the positives' boxes, and mine negatives."""
    generator = np.random.default_rng(seed)
    images, others = np.flatnonzero(has_class), np.flatnonzero(~has_class)
    positives, negatives = bags.starts(images), bags.starts(generator.permutation(others)[:_FIRST_NEGATIVES])
    backgrounds, folds = bags.backgrounds(images), generator.permutation(len(images)) % lessons.folds

    def fit(rows: Flags) -> tuple[Floats, float]:
        return _fit(positives[rows], negatives, backgrounds[rows[: len(backgrounds)]], lessons.cost)

    picked = []
    for iteration in range(lessons.iterations):
        joined = joins <= iteration
        weights, bias = fit(joined)
        boxes, features = bags.pick(images, weights)
        if len(used := np.unique(folds[joined])) > 1:
            for fold in (joined & (folds == number) for number in used):
                boxes[fold], features[fold] = bags.pick(images[fold], fit(joined & ~fold)[0])
        picked.append(boxes)
        positives = features if lessons.relocalize == "all" else np.where(joined[:, None], features, positives)

        negatives = np.concatenate([negatives, bags.hardest(generator.permutation(others)[:_MINED_IMAGES], weights)])
        negatives = negatives[np.argsort(negatives @ weights)[-_KEPT_NEGATIVES:]]
    return Picks(np.array(picked), weights, positives @ weights + bias)


def _fit(positives: Floats, negatives: Floats, backgrounds: Floats, cost: float) -> tuple[Floats, float]:
    from sklearn.svm import LinearSVC

    sizes = np.array([len(positives), len(negatives), len(backgrounds)])
    share = _BACKGROUND_SHARE if len(backgrounds) else 0
    costs = cost * np.array([1, 1 - share, share]) / sizes.clip(1)
    # The primal solver draws no random numbers, so threads do not change its result.
    svm = LinearSVC(dual=False, tol=1e-2).fit(
        np.concatenate([positives, negatives, backgrounds]),
        np.repeat([1, 0, 0], sizes),
        sample_weight=np.repeat(costs, sizes),
    )
    return svm.coef_[0].astype(np.float32), float(svm.intercept_[0])
