"""How well one quantity, or a ν-SVR of several, ranks images as their scores do."""

import math
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from howhard.core.errors import install_hint
from howhard.core.regression import fit_regressor
from howhard.core.results import Result
from howhard.core.statistics import Estimate, Floats, Indices, mean_squared_error, tau_estimate

MIN_FIT_ROWS = 15
MIN_HELD_OUT_ROWS = 5


@dataclass(frozen=True)
class Measure(Result):
    """How well one quantity ranks images as their scores do.

    A figure that does not apply is None. If there is no τ at all, `note` says why.

    Example:
        >>> howhard.Measure("occluded objects", note="Unavailable: the annotations never record it.").tau is None
        True
    """

    title: str
    tau: Estimate | None = None
    """Kendall's τ-b with the score, over all images that have a value."""
    held_out_tau: Estimate | None = None
    mse: float | None = None
    """Only for what is on the scale of the scores."""
    held_out_mse: float | None = None
    note: str = ""


@dataclass(frozen=True)
class Rows:
    """The scores of some images, and which of them are for fitting and which are held out."""

    scores: Floats
    fit: Indices
    held_out: Indices

    def keep(self, positions: Indices) -> "Rows":
        fit, held_out = (np.flatnonzero(np.isin(positions, part)) for part in (self.fit, self.held_out))
        return Rows(self.scores[positions], fit, held_out)

    @property
    def can_fit(self) -> bool:
        enough = len(self.fit) >= MIN_FIT_ROWS and len(self.held_out) >= MIN_HELD_OUT_ROWS
        return enough and bool(np.ptp(self.scores[self.fit]) > 0)


def measure(title: str, values: Floats, rows: Rows, note: str = "", *, held_out: bool = False) -> Measure:
    """`values` is NaN where an image has none."""
    if np.isnan(values).all():
        return Measure(title, note="Unavailable: the annotations never record it.")
    if (tau := _tau(values, rows.scores)) is None:
        return Measure(title, note="Unavailable: it does not vary.")
    held_out_tau = _tau(values[rows.held_out], rows.scores[rows.held_out]) if held_out else None
    return Measure(title, tau, held_out_tau, note=note)


def measure_prediction(title: str, predicted: Floats, rows: Rows, note: str = "") -> Measure:
    """Figures over all rows are given only if every row has a prediction."""
    held_out = predicted[rows.held_out], rows.scores[rows.held_out]
    is_whole = not np.isnan(predicted).any()
    return Measure(
        title,
        _tau(predicted, rows.scores) if is_whole else None,
        _tau(*held_out),
        mean_squared_error(predicted, rows.scores) if is_whole else None,
        mean_squared_error(*held_out) if len(rows.held_out) else None,
        note,
    )


def constant_prediction(rows: Rows) -> Measure:
    """The error to beat: that of always answering the fitting rows' mean."""
    mean = rows.scores[rows.fit].mean() if len(rows.fit) else rows.scores.mean()
    return measure_prediction("a constant", np.full(len(rows.scores), mean), rows)


def random_prediction(rows: Rows, seed: int, note: str) -> Measure:
    pool = rows.scores[rows.fit] if len(rows.fit) else rows.scores
    # A stream of its own, so that the draws owe nothing to those that made the split.
    drawn = np.random.default_rng([seed, 1]).choice(pool, len(rows.scores))
    return measure_prediction("random scores", drawn, rows, note)


def combine(title: str, features: Floats, rows: Rows, seed: int, *, all_rows: bool = False) -> Measure:
    """With `all_rows`, each half of the fitting rows is also predicted, by a model of the other half."""
    if not rows.can_fit:
        needed = f"{MIN_FIT_ROWS} images with varied scores to fit on and {MIN_HELD_OUT_ROWS} to hold out"
        return Measure(title, note=f"Unavailable: it needs {needed}.")
    if not find_spec("sklearn"):
        return Measure(title, note=f"Unavailable without the 'analyze' extra: {install_hint('analyze')}.")
    varies = [len(np.unique(column[~np.isnan(column)])) > 1 for column in features[rows.fit].T]
    if not any(varies):
        return Measure(title, note="Unavailable: nothing that it combines varies.")
    # Counts and sizes have long tails, which would squeeze most images into a corner of the kernel.
    features = np.log1p(features[:, varies])
    features = np.where(np.isnan(features), np.nanmean(features[rows.fit], axis=0), features)
    jobs = [(rows.fit, rows.held_out)]
    if all_rows:
        first, second = np.array_split(np.random.default_rng(seed).permutation(rows.fit), 2)
        jobs = [(rows.fit, np.setdiff1d(np.arange(len(features)), rows.fit)), (first, second), (second, first)]
    predicted = np.full(len(features), np.nan)
    for seen, unseen in jobs:
        predicted[unseen] = _predict(features, rows.scores, seen, unseen, seed)
    return measure_prediction(title, predicted, rows)


def _predict(features: Floats, scores: Floats, seen: Indices, unseen: Indices, seed: int) -> Floats:
    if np.ptp(scores[seen]) == 0:
        return np.full(len(unseen), scores[seen[0]])
    fit = fit_regressor(features[seen], scores[seen], method="svr", kernel="rbf", tune=False, seed=seed)
    return fit.regressor.predict(features[unseen])


def _tau(values: Floats, scores: Floats) -> Estimate | None:
    known = ~np.isnan(values)
    tau = tau_estimate(values[known], scores[known])
    return None if math.isnan(tau.value) else tau
