"""Self-training of one class: each round takes some pool images, labelled as the SVM predicts."""

import math
from dataclasses import dataclass

import numpy as np
import sklearn
from sklearn.svm import LinearSVC

from howhard.core.statistics import Floats, Indices
from howhard.training.labelled import Flags

BASELINE = "none"
BY_HUMAN_SCORE = "gt-difficulty"
COMBINED = "lo-confidence+pr-difficulty"
BY_PREDICTED_SCORE = ("pr-difficulty", COMBINED)
HEURISTICS = {
    BASELINE: "baseline",
    "rand": "RAND",
    BY_HUMAN_SCORE: "GTdifficulty",
    "pr-difficulty": "PRdifficulty",
    "hi-confidence": "HIconfidence",
    "lo-confidence": "LOconfidence",
    COMBINED: "LOconfidence + PRdifficulty",
}
"""Each one's name in the paper."""


@dataclass(frozen=True)
class Schedule:
    per_round: int
    rounds: int
    candidates: float
    """How many of the least confident the combined heuristic looks at. Below 1, a share of those left."""
    centring: float
    """How far the threshold moves from the SVM's own to midway between the labelled positives and negatives."""

    def shortlist(self, remaining: int) -> int:
        wanted = math.ceil(self.candidates * remaining) if self.candidates < 1 else int(self.candidates)
        return max(wanted, self.per_round)


@dataclass(frozen=True)
class Pool:
    """In a random order, which breaks every tie. It has no labels."""

    features: Floats
    predicted: Floats
    human: Floats


@dataclass(frozen=True)
class Course:
    models: Floats
    """For the start and each round: the SVM's weights, then its bias."""
    taken_in: Indices
    """The round that took each pool image, or 0."""


def margins(features: Floats, models: Floats) -> Floats:
    """Images × models, or one value an image for a single model."""
    values: Floats = features @ models[..., :-1].T + models[..., -1]
    return values


def choose(heuristic: str, margin: Floats, predicted: Floats, human: Floats, schedule: Schedule) -> Indices:
    """Positions of the images to take, among those that are left."""
    if heuristic == COMBINED:
        unsure = np.sort(_lowest(np.abs(margin), schedule.shortlist(len(margin))))
        return unsure[_lowest(predicted[unsure], schedule.per_round)]
    keys = {
        "rand": np.zeros_like(margin),
        BY_HUMAN_SCORE: human,
        "pr-difficulty": predicted,
        "hi-confidence": -np.abs(margin),
        "lo-confidence": np.abs(margin),
    }
    return _lowest(keys[heuristic], schedule.per_round)


def train_class(heuristic: str, labelled: Floats, has_class: Flags, pool: Pool, schedule: Schedule) -> Course:
    features, labels, svm = labelled, has_class, _fit(labelled, has_class)
    models, taken_in = [_centred(svm, labelled, has_class, schedule.centring)], np.zeros(len(pool.features), int)
    if heuristic == BASELINE:
        return Course(np.array(models * (schedule.rounds + 1)), taken_in)
    for number in range(1, schedule.rounds + 1):
        left, margin = np.flatnonzero(taken_in == 0), margins(pool.features, models[-1])
        taken = left[choose(heuristic, margin[left], pool.predicted[left], pool.human[left], schedule)]
        taken_in[taken] = number
        features, labels = np.concatenate([features, pool.features[taken]]), np.append(labels, margin[taken] > 0)
        # Points beyond the margin have no loss, so they leave the optimum where it is.
        if (np.where(margin[taken] > 0, 1, -1) * margins(pool.features[taken], svm) < 1).any():
            svm = _fit(features, labels)
        models.append(_centred(svm, labelled, has_class, schedule.centring))
    return Course(np.array(models), taken_in)


def _centred(svm: Floats, labelled: Floats, has_class: Flags, share: float) -> Floats:
    """An SVM with few positives calls nearly everything negative, and would then learn its own misses."""
    margin = margins(labelled, svm)
    midpoint = (margin[has_class].mean() + margin[~has_class].mean()) / 2
    return np.append(svm[:-1], svm[-1] - share * midpoint)


def _lowest(keys: Floats, count: int) -> Indices:
    """As a stable sort would begin, without sorting the whole pool in every round."""
    low = np.flatnonzero(keys <= np.partition(keys, count)[count]) if count < len(keys) else np.arange(len(keys))
    return low[np.argsort(keys[low], kind="stable")[:count]]


def _fit(features: Floats, has_class: Flags) -> Floats:
    # A comparison makes 100,000 small fits, and checking the inputs would take longer than each.
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        svm = LinearSVC(C=1, dual=True, tol=0.1, random_state=0).fit(features, has_class)
    return np.append(svm.coef_[0], svm.intercept_[0])
