"""Send easy images to a cheap model and hard ones to a costly one, and see whether that beats chance."""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from howhard.comparison.comparison import Predictions, compare
from howhard.comparison.intervals import Figure, estimate, estimate_figure, sample_size_notes
from howhard.comparison.mixing import Choices, Mixer, RandomRoutings, threshold_for
from howhard.core.errors import UsageError
from howhard.core.files import StrPath
from howhard.core.progress import Progress, track
from howhard.core.results import BULK, Result
from howhard.core.statistics import Estimate, Indices
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.reader import read_dataset
from howhard.data.tables.scores import Join, Scores, read_scores

_CURVE_STEPS = 20


@dataclass(frozen=True)
class Costs(Result):
    """For one image, all in any one unit, such as milliseconds or cents."""

    cheap: float
    costly: float
    scorer: float

    def __post_init__(self) -> None:
        if not (0 <= self.cheap < self.costly < math.inf and 0 <= self.scorer < math.inf):
            raise UsageError("Costs must be finite and at least 0, and the costly model's above the cheap one's.")

    def share_for(self, spend: float) -> float:
        """The share of images that can go to the costly model if the models alone may cost `spend`."""
        return min(1, max(0, (spend - self.cheap) / (self.costly - self.cheap)))

    def of_models(self, share: float) -> float:
        return self.cheap + share * (self.costly - self.cheap)


@dataclass(frozen=True)
class Point(Result):
    threshold: float
    """Images that score above this go to the costly model. Infinite (null in JSON) if none or all do."""
    costly_share: float
    cost: float
    """The mean for an image, scorer included."""
    value: float
    random_value: float
    """Random routing at the same cost. It needs no scorer, so it affords the costly model more often."""


@dataclass(frozen=True)
class Routing(Result):
    metric: str
    n: int
    costs: Costs
    cheap: Estimate
    costly: Estimate
    budget: float
    chosen: Point
    """The lowest threshold within the budget. It depends on the scores alone, not on the ground truth."""
    gain: Estimate
    """`chosen.value` less `chosen.random_value`, paired on the same images."""
    verdict: str
    """`better`, `worse` or `unclear`: where the interval of `gain` lies."""
    curve: tuple[Point, ...]
    random_curve: tuple[tuple[float, float], ...]
    """Cost and value, from all cheap to all costly."""
    random_draws: int
    """Each figure for random routing is the mean of so many."""
    join: Join
    notes: tuple[str, ...]
    table: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    """Each image's `score`, and its `route`: `cheap` or `costly`."""

    @property
    def threshold(self) -> float:
        return self.chosen.threshold


def route(
    dataset: StrPath | Dataset,
    scores: Scores,
    cheap: Predictions,
    costly: Predictions,
    *,
    cheap_cost: float,
    costly_cost: float,
    scorer_cost: float = 0,
    budget: float | None = None,
    metric: str | None = None,
    images: StrPath | None = None,
    subset: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Routing:
    """Trace accuracy against cost, and pick the threshold for `budget`, the mean cost allowed for an image.

    With no budget, half of the images go to each model.
    """
    costs = Costs(cheap_cost, costly_cost, scorer_cost)
    budget = costs.scorer + costs.of_models(0.5) if budget is None else budget
    if not budget >= (least := costs.cheap + costs.scorer) * (1 - 1e-12):
        raise UsageError(f"A budget of {budget:g} is below {least:g}, the cost of the scorer and the cheap model.")
    table, truth = read_scores(scores), read_dataset(dataset, images=images, subset=subset)
    comparison = compare(truth, table, {"the cheap model": cheap, "the costly model": costly}, metric, progress)
    values, count = comparison.scores, len(comparison.scores)
    mixer, random = Mixer.of(*comparison.marks.values()), RandomRoutings(count, seed)

    def point(threshold: float) -> Point:
        share = float((values > threshold).mean())
        cost = costs.scorer + costs.of_models(share)
        return Point(
            threshold, share, cost, mixer.measure(values > threshold), mixer.measure(random.at(costs.share_for(cost)))
        )

    shares = np.linspace(0, 1, _CURVE_STEPS + 1).tolist()
    thresholds = dict.fromkeys(threshold_for(values, share) for share in shares)
    curve = tuple(map(point, track(thresholds, "Thresholds", len(thresholds), progress)))
    random_curve = tuple(
        (costs.of_models(share), mixer.measure(random.at(share)))
        for share in track(shares, "Random routing", len(shares), progress)
    )
    chosen = point(threshold_for(values, costs.share_for(budget - costs.scorer)))
    is_hard = values > chosen.threshold
    gain = _gain(mixer, is_hard, random.at(costs.share_for(chosen.cost)), seed)
    alone = [estimate(marks, seed) for marks in track(comparison.marks.values(), "Intervals", 2, progress)]
    return Routing(
        metric=comparison.metric,
        n=count,
        costs=costs,
        cheap=alone[0],
        costly=alone[1],
        budget=budget,
        chosen=chosen,
        gain=gain,
        verdict=gain.verdict,
        curve=curve,
        random_curve=random_curve,
        random_draws=random.draws,
        join=comparison.join,
        notes=(*comparison.notes, *sample_size_notes(count, "in all"), *_advice(costs, budget, *alone)),
        table=comparison.truth.images.select(
            "image", score=values, route=pl.Series(np.where(is_hard, "costly", "cheap"))
        ),
    )


def _gain(mixer: Mixer, routing: Choices, rivals: Choices, seed: int) -> Estimate:
    def figure_on(positions: Indices) -> Figure:
        part, ours, theirs = mixer.only(positions), routing[positions], rivals[:, positions]
        # Rounding error must not count as a win where both routings are the same.
        return lambda weights: round(part.measure(ours, weights) - part.measure(theirs, weights), 12)

    return estimate_figure(figure_on, len(routing), mixer.both, (-1, 1), seed)


def _advice(costs: Costs, budget: float, cheap: Estimate, costly: Estimate) -> list[str]:
    advice = {
        "Scoring is counted as free. Give --scorer-cost for a fair comparison.": costs.scorer == 0,
        "The budget covers the costly model on every image, with no scorer.": budget >= costs.costly,
        "The costly model is no better than the cheap one on these images.": costly.value <= cheap.value,
    }
    return [sentence for sentence, applies in advice.items() if applies]
