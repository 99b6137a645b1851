"""Compare predicted scores with human ones."""

from dataclasses import dataclass

import numpy as np

from howhard.core.results import Result
from howhard.core.statistics import mean_squared_error, tau_estimate
from howhard.data.tables.scores import Join, Scores, read_scores, require_order


@dataclass(frozen=True)
class Evaluation(Result):
    tau: float
    """Kendall's τ-b, between `tau_low` and `tau_high` with 95% confidence."""
    tau_low: float
    tau_high: float
    n: int
    pairs_in_order: float
    """(1 + τ) / 2."""
    mse: float
    constant_mse: float
    """The error of always answering the mean human score."""
    join: Join


def evaluate(predicted: Scores, human: Scores) -> Evaluation:
    """Measure how well one score table ranks the images of another."""
    predicted, human = read_scores(predicted), read_scores(human)
    own = human.join(human.frame["image"])
    join = predicted.join(human.frame["image"], f"the images in {human.source}")
    both = np.intersect1d(join.scored, own.scored)
    ours, theirs = join.scores[both], human.scores[both]
    require_order(ours, predicted.source)
    require_order(theirs, human.source)
    tau = tau_estimate(ours, theirs)
    errors = mean_squared_error(ours, theirs), mean_squared_error(float(theirs.mean()), theirs)
    return Evaluation(tau.value, tau.low, tau.high, tau.n, (1 + tau.value) / 2, *errors, join)
