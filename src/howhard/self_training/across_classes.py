"""The default self-training: a pool image gets a soft label for all the classes at once, anew in every round."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression, Ridge

from howhard.core.statistics import Floats
from howhard.self_training.heuristics import BASELINE, Course, Images, Schedule, choose, margins
from howhard.training.labelled import Flags

_PENALTY = 1.5
_CORRECTION_PENALTY = 4
_POOL_WEIGHT = 20
"""Together, the added images weigh at most so many times as much as the labelled ones."""
# The model that is taught is better than the one that was calibrated, and so may be surer.
_SHARPENING = 1.3
_CALIBRATION_COST = 10
_MAX_CALIBRATION_PAIRS = 500_000
_LIKENESS_PENALTY = 15
# The share of the pool that is like the labelled images is measured on few of them, so it gets the benefit of doubt.
_SLACK = 1.2


def train_across_classes(
    heuristic: str, labelled: Images, labels: Flags, pool: Images, schedule: Schedule, difficulty_prior: bool
) -> Course:
    """With `difficulty_prior`, an image's predicted difficulty bears on how many classes it is thought to hold."""
    known, model = labelled.features, _fit(labelled.features, labels, _PENALTY)
    chances = _Chances(labelled, labels, model, difficulty_prior)
    is_stranger = _strangers(known, labels, pool.features, model)
    models, taken_in = [model], np.zeros(len(pool.features), int)
    for number in range(1, schedule.rounds + 1):
        if heuristic != BASELINE:
            targets = chances.of(pool, model)
            taken_in[choose(heuristic, targets.max(1), pool, np.flatnonzero(taken_in == 0), schedule)] = number
            added, targets[is_stranger] = np.flatnonzero(taken_in), 0
            weights = np.repeat([1, min(1, _POOL_WEIGHT * len(known) / len(added))], [len(known), len(added)])
            model = _fit(
                np.vstack([known, pool.features[added]]), np.vstack([labels, targets[added]]), _PENALTY, weights
            )
            # The pool's labels repeat the model's mistakes, so the true labels get the last word.
            model += _fit(known, labels - margins(known, model), _CORRECTION_PENALTY)
        models.append(model)
    confidence = chances.of(pool, model)
    return Course(np.array(models), np.broadcast_to(taken_in[:, None], confidence.shape), confidence)


class _Chances:
    """How likely an image is to hold each class. One logistic model serves all the classes, so few labels fit it.

    It learns how far the classes exclude each other, which is what lets it serve one label an image or several.
    """

    def __init__(self, labelled: Images, labels: Flags, model: Floats, difficulty_prior: bool) -> None:
        self._known, self._odds = labelled.features, logit(labels.mean(0))
        self._difficulties = np.sort(labelled.predicted) if difficulty_prior else None
        rows = np.random.default_rng(0).permutation(len(labels))[: _MAX_CALIBRATION_PAIRS // labels.shape[1]]
        unseen = _margins_if_left_out(self._known, labels, _PENALTY)[rows]
        clues = np.broadcast_arrays(*self._clues(unseen, labelled.predicted[rows], model))
        fitted = LogisticRegression(C=_CALIBRATION_COST, solver="newton-cholesky")
        fitted.fit(np.column_stack([clue.ravel() for clue in clues]), labels[rows].ravel())
        self._weights, self._bias = fitted.coef_[0], fitted.intercept_[0]

    def of(self, images: Images, model: Floats) -> Floats:
        clues = self._clues(margins(images.features, model), images.predicted, model)
        odds = sum(weight * clue for weight, clue in zip(self._weights, clues, strict=True)) + self._bias
        return np.asarray(expit(_SHARPENING * odds))

    def _clues(self, values: Floats, difficulty: Floats, model: Floats) -> Iterator[Floats]:
        # The labelled images set each class's scale. A pool that is small, or all of one class, would distort it.
        standard = _standardised(values, margins(self._known, model))
        yield standard
        yield self._odds
        if standard.shape[1] > 1:
            second, best = np.partition(standard, -2)[:, -2:].T[..., None]
            yield np.where(standard == best, second, best)  # The strongest rival.
        if self._difficulties is not None:
            yield np.searchsorted(self._difficulties, difficulty)[:, None] / len(self._difficulties)


def _strangers(known: Floats, labels: Flags, pool: Floats, model: Floats) -> Flags:
    """Pool images that probably hold none of the classes, and would otherwise be drawn into the nearest one.

    In a pool that is like the labelled images, half are more typical than the median labelled one. A shortfall tells
    how many are strangers. An image of whose class the model is sure is never one: a pool may just come from elsewhere.
    """
    values = np.vstack([_margins_if_left_out(known, labels, _PENALTY), margins(pool, model)])
    sureness = _standardised(values, margins(known, model)).max(1)
    in_pool = np.arange(len(values)) >= len(known)
    likeness = _margins_if_left_out(np.vstack([known, pool]), ~in_pool[:, None], _LIKENESS_PENALTY)[:, 0]
    typical = sum(_standardised(clue, clue[in_pool]) for clue in (sureness, likeness))
    ours, theirs = np.split(np.asarray(typical), [len(known)])
    share = min(1, _SLACK * 2 * np.mean(theirs > np.median(ours)))
    return np.asarray((theirs < np.quantile(theirs, 1 - share)) & (sureness[in_pool] < np.median(sureness[~in_pool])))


def _standardised(values: Floats, usual: Floats) -> Floats:
    return np.asarray((values - usual.mean(0)) / np.maximum(usual.std(0), 1e-6))


def _margins_if_left_out(features: Floats, labels: Flags, penalty: float) -> Floats:
    """Each image's margins from a model fitted without it, which ridge regression gives in closed form."""
    centred, fitted = features - features.mean(0), margins(features, _fit(features, labels, penalty))
    inverse = np.linalg.inv(centred.T @ centred + penalty * np.eye(centred.shape[1]))
    leverage = (centred @ inverse * centred).sum(1, keepdims=True) + 1 / len(features)
    # With only one image of a class, leaving it out would teach that a high margin means absence.
    is_scarce = np.minimum(labels.sum(0), (~labels).sum(0)) < 2
    return np.where(is_scarce, fitted, labels - (labels - fitted) / (1 - leverage))


def _fit(features: Floats, targets: Floats | Flags, penalty: float, weights: Floats | None = None) -> Floats:
    ridge = Ridge(penalty).fit(features, targets.astype(float), weights)
    return np.column_stack([ridge.coef_.reshape(targets.shape[1], -1), ridge.intercept_])
