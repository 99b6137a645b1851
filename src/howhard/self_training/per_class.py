"""The paper's self-training: each class has an SVM, which takes its own images and keeps the labels that it gave."""

import numpy as np
import sklearn
from scipy.special import expit
from sklearn.svm import LinearSVC

from howhard.core.statistics import Floats, Indices
from howhard.self_training.heuristics import BASELINE, Course, Images, Schedule, choose, margins
from howhard.training.labelled import Flags


def train_per_class(
    heuristic: str, labelled: Images, labels: Flags, pool: Images, schedule: Schedule, centring: float
) -> Course:
    """`centring` is how far a threshold moves from the SVM's own to midway between its labelled images' two sides."""
    courses = [_train_class(heuristic, labelled.features, column, pool, schedule, centring) for column in labels.T]
    models, taken_in = np.stack([own for own, _ in courses], 1), np.stack([own for _, own in courses], 1)
    return Course(models, taken_in, expit(margins(pool.features, models[-1])))


def _train_class(
    heuristic: str, labelled: Floats, has_class: Flags, pool: Images, schedule: Schedule, centring: float
) -> tuple[Floats, Indices]:
    features, labels, svm = labelled, has_class, _fit(labelled, has_class)
    models, taken_in = [_centred(svm, labelled, has_class, centring)], np.zeros(len(pool.features), int)
    if heuristic == BASELINE:
        return np.array(models * (schedule.rounds + 1)), taken_in
    for number in range(1, schedule.rounds + 1):
        margin = margins(pool.features, models[-1])
        taken = choose(heuristic, np.abs(margin), pool, np.flatnonzero(taken_in == 0), schedule)
        taken_in[taken] = number
        features, labels = np.concatenate([features, pool.features[taken]]), np.append(labels, margin[taken] > 0)
        # Points beyond the margin have no loss, so they leave the optimum where it is.
        if (np.where(margin[taken] > 0, 1, -1) * margins(pool.features[taken], svm) < 1).any():
            svm = _fit(features, labels)
        models.append(_centred(svm, labelled, has_class, centring))
    return np.array(models), taken_in


def _centred(svm: Floats, labelled: Floats, has_class: Flags, share: float) -> Floats:
    """An SVM with few positives calls nearly everything negative, and would then learn its own misses."""
    margin = margins(labelled, svm)
    midpoint = (margin[has_class].mean() + margin[~has_class].mean()) / 2
    return np.append(svm[:-1], svm[-1] - share * midpoint)


def _fit(features: Floats, has_class: Flags) -> Floats:
    # A comparison makes 100,000 small fits, and checking the inputs would take longer than each.
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        svm = LinearSVC(C=1, dual=True, tol=0.1, random_state=0).fit(features, has_class)
    return np.append(svm.coef_[0], svm.intercept_[0])
