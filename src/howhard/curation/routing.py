"""Send easy images to a cheap model and hard ones to a costly one, and see whether that beats chance."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howhard.curation.comparison import Comparison, Predictions, compare, sample_size_notes
from howhard.curation.marks import RESAMPLES, estimate
from howhard.datasets.dataset import Dataset
from howhard.datasets.reader import read_dataset
from howhard.errors import UsageError
from howhard.files import StrPath
from howhard.metrics import Estimate, Floats, Indices, bootstrap
from howhard.progress import Progress, track
from howhard.results import BULK, Result
from howhard.tables.scores import Join, Scores, read_scores

RANDOM_DRAWS = 10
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
    comparison = compare(truth, table, {"the cheap model": cheap, "the costly model": costly}, metric)
    mixer, count = _Mixer(comparison, costs, seed), len(comparison.scores)

    shares = np.linspace(0, 1, _CURVE_STEPS + 1).tolist()
    thresholds = dict.fromkeys(threshold_for(comparison.scores, share) for share in shares)
    curve = tuple(map(mixer.point, track(thresholds, "Thresholds", len(thresholds), progress)))
    chosen = mixer.point(threshold_for(comparison.scores, costs.share_for(budget - costs.scorer)))
    gain = bootstrap(mixer.gain_at(chosen), count, resamples=RESAMPLES, seed=seed)
    alone = [estimate(marks, count, seed) for marks in comparison.marks.values()]
    routes = np.where(comparison.scores > chosen.threshold, "costly", "cheap")
    return Routing(
        metric=comparison.metric,
        n=count,
        costs=costs,
        cheap=alone[0],
        costly=alone[1],
        budget=budget,
        chosen=chosen,
        gain=gain,
        verdict="better" if gain.low > 0 else "worse" if gain.high < 0 else "unclear",
        curve=curve,
        random_curve=tuple((costs.of_models(share), mixer.at_random(share)) for share in shares),
        join=comparison.join,
        notes=(*comparison.notes, *sample_size_notes(count, "in all"), *_advice(costs, budget, *alone)),
        table=comparison.truth.images.select("image", score=comparison.scores, route=pl.Series(routes)),
    )


def threshold_for(scores: Floats, share: float) -> float:
    """The lowest threshold that at most `share` of the scores are above. Equal scores are never parted."""
    allowed = _images_in(share, len(scores))
    if allowed in (0, len(scores)):
        return -math.inf if allowed else math.inf
    return float(np.sort(scores)[-allowed - 1])


def _images_in(share: float, count: int) -> int:
    # 0.29 × 100 is just under 29.
    return math.floor(share * count + 1e-9)


class _Mixer:
    """Measures any assignment of images to the two models."""

    def __init__(self, comparison: Comparison, costs: Costs, seed: int) -> None:
        cheap, costly = comparison.marks.values()
        self._both, self._scores, self._costs = cheap.followed_by(costly), comparison.scores, costs
        self._once = np.ones(len(self._scores), dtype=np.int64)
        generator = np.random.default_rng([seed, 1])
        self._queues = [generator.permutation(len(self._scores)) for _ in range(RANDOM_DRAWS)]

    def point(self, threshold: float) -> Point:
        is_hard = self._scores > threshold
        cost = self._costs.scorer + self._costs.of_models(share := float(is_hard.mean()))
        return Point(
            threshold,
            share,
            cost,
            self._measure(is_hard, self._once),
            self.at_random(self._costs.share_for(cost)),
        )

    def at_random(self, share: float, weights: Indices | None = None) -> float:
        allowed, weights = _images_in(share, len(self._scores)), self._once if weights is None else weights
        return float(np.mean([self._measure(queue < allowed, weights) for queue in self._queues]))

    def gain_at(self, point: Point) -> Callable[[Indices], float]:
        is_hard, share = self._scores > point.threshold, self._costs.share_for(point.cost)

        def gain(rows: Indices) -> float:
            weights = np.bincount(rows, minlength=len(is_hard))
            # Rounding error must not count as a win where both routings are the same.
            return round(self._measure(is_hard, weights) - self.at_random(share, weights), 12)

        return gain

    def _measure(self, to_costly: NDArray[Any], weights: Indices) -> float:
        return self._both.measure(np.concatenate([weights * ~to_costly, weights * to_costly]))


def _advice(costs: Costs, budget: float, cheap: Estimate, costly: Estimate) -> list[str]:
    advice = {
        "Scoring is counted as free. Give --scorer-cost for a fair comparison.": costs.scorer == 0,
        "The budget covers the costly model on every image, with no scorer.": budget >= costs.costly,
        "The costly model is no better than the cheap one on these images.": costly.value <= cheap.value,
    }
    return [sentence for sentence, applies in advice.items() if applies]
