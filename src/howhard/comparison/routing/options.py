"""The ways to spend a budget, measured side by side."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from howhard.comparison.comparison import Comparison
from howhard.comparison.routing.costs import Costs, Tariff
from howhard.comparison.routing.mixing import Choices, Mixer, RandomRoutings, threshold_for
from howhard.core.progress import Progress, track
from howhard.core.results import Result
from howhard.core.statistics import Estimate, Floats

CHEAP, COSTLY = ALONE = ("cheap", "costly")
RANDOM, CASCADE, DIFFICULTY, LEARNED, ORACLE = "random", "cascade", "difficulty", "learned", "oracle"


@dataclass(frozen=True)
class Option(Result):
    """One way to choose between the two models, at the budget."""

    threshold: float | None
    """Images whose score (for the cascade, uncertainty) is above this go to the costly model. None for chance."""
    costly_share: float
    """The share of images that go to the costly model."""
    cost: float
    """The mean for an image, with all that the choice itself costs."""
    within_budget: bool
    value: float
    """The metric."""
    lead: Estimate | None
    """The router's figure less this one, paired on the same images. None for the router itself."""


@dataclass(frozen=True)
class Plan:
    choices: Choices
    cost: float
    threshold: float | None


def plans(
    comparison: Comparison,
    router: str,
    scores: Floats,
    mixer: Mixer,
    random: RandomRoutings,
    costs: Costs,
    budget: float,
) -> dict[str, Plan]:
    """The simplest first. `router` names the routing by `scores`, which the others are set against."""

    def above(values: Floats, tariff: Tariff, floor: float = -math.inf) -> Plan:
        threshold = max(floor, threshold_for(values, tariff.share_for(budget)))
        return Plan(values > threshold, tariff.cost_of(float(np.mean(values > threshold))), threshold)

    assert comparison.scores is not None
    scored = {DIFFICULTY: above(comparison.scores, costs.scored), router: above(scores, costs.scored)}
    share, affordable = (costs.unscored.share_for(spend) for spend in (scored[router].cost, budget))
    if affordable - share > 1.5 / len(scores):  # Equal scores can keep the router well under the budget.
        share = affordable
    everything = np.ones(len(comparison.scores), bool)
    found = {
        CHEAP: Plan(~everything, costs.cheap, math.inf),
        COSTLY: Plan(everything, costs.costly, -math.inf),
        RANDOM: Plan(random.at(share), costs.unscored.cost_of(share), None),
    }
    uncertainty = next(iter(comparison.marks.values())).uncertainty()
    if not np.isnan(uncertainty).all():
        found[CASCADE] = above(np.nan_to_num(uncertainty, nan=1), costs.cascade)
    return found | scored | {ORACLE: above(mixer.gains(), costs.unscored, floor=0)}


def measure(
    plans: Mapping[str, Plan], router: str, mixer: Mixer, budget: float, seed: int, progress: Progress | None
) -> dict[str, Option]:
    return {
        name: Option(
            threshold=plan.threshold,
            costly_share=float(plan.choices.mean()),
            cost=plan.cost,
            within_budget=plan.cost <= budget * (1 + 1e-9),
            value=mixer.measure(plan.choices),
            lead=None if name == router else mixer.lead(plans[router].choices, plan.choices, seed),
        )
        for name, plan in track(plans.items(), "Intervals", len(plans), progress)
    }


def best_of(options: Mapping[str, Option], plans: Mapping[str, Plan], mixer: Mixer, seed: int) -> str:
    """The highest figure within the budget, and the simplest of equals.

    Where the better model alone is within the budget, a mix must clearly beat it: one of several often does by chance.
    """

    def value(name: str) -> float:
        return round(options[name].value, 10)

    best = max((name for name, option in options.items() if option.within_budget and name != ORACLE), key=value)
    alone = max(ALONE, key=value)
    if best in ALONE or not options[alone].within_budget:
        return best
    return best if mixer.lead(plans[best].choices, plans[alone].choices, seed).verdict == "better" else alone


def notes(options: Mapping[str, Option], costs: Costs, budget: float) -> list[str]:
    is_no_better = options[COSTLY].value <= options[CHEAP].value
    sentences = {
        "Scoring is counted as free. Give `scorer_cost=` for a fair comparison.": costs.scorer == 0,
        "The budget covers the costly model on every image, with no scorer.": budget >= costs.costly,
        "The costly model is no better than the cheap one on these images.": is_no_better,
        "The cheap model's predictions have no confidences, so no cascade was measured.": CASCADE not in options,
    }
    return [sentence for sentence, applies in sentences.items() if applies]
