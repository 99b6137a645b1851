"""Slices and routings as text, the same in a terminal and on a page."""

import math

from howhard.comparison.comparison import METRICS
from howhard.comparison.routing import Routing
from howhard.comparison.slicing import Slices
from howhard.core.results import TextTable
from howhard.core.statistics import VERDICT_VERBS


def slice_table(slices: Slices) -> TextTable:
    models, last = slices.models, len(slices.buckets) - 1
    ends = {0: " (easiest)", last: " (hardest)"}
    rows = [
        [f"{at + 1}{ends.get(at, '')}", f"{bucket.min_score:.2f} to {bucket.max_score:.2f}", f"{bucket.n:,}"]
        + [f"{model.buckets[at]}" for model in models]
        for at, bucket in enumerate(slices.buckets)
    ]
    rows.append(["all", "", f"{slices.n:,}", *(f"{model.overall}" for model in models)])
    rows.append(["drop, easiest to hardest", "", "", *(f"{model.drop:+.3f}" for model in models)])
    if len(models) > 1:
        rows.append([f"lead over {models[0].name}", "", "", *(f"{m.lead:+.3f}" if m.lead else "" for m in models)])
    rows.append(["easy images with a mistake", "", "", *(f"{model.easy_failures:,}" for model in models)])
    return ["Bucket", "Scores", "Images", *(model.name for model in models)], rows


def option_table(routing: Routing) -> TextTable:
    costs, chosen = routing.costs, routing.chosen
    options = [
        ("the cheap model alone", 0, costs.cheap, f"{routing.cheap}"),
        ("routing by difficulty", chosen.costly_share, chosen.cost, f"{chosen.value:.3f}"),
        (
            "routing at random",
            costs.share_for(chosen.cost),
            min(chosen.cost, costs.costly),
            f"{chosen.random_value:.3f}",
        ),
        ("the costly model alone", 1, costs.costly, f"{routing.costly}"),
    ]
    rows = [[name, f"{share:.0%}", f"{cost:.4g}", value] for name, share, cost, value in options]
    return ["", "To the costly model", "Cost an image", METRICS[routing.metric]], rows


def curve_table(routing: Routing) -> TextTable:
    rows = [
        [
            threshold_text(p.threshold),
            f"{p.costly_share:.0%}",
            f"{p.cost:.4g}",
            f"{p.value:.3f}",
            f"{p.random_value:.3f}",
        ]
        for p in routing.curve
    ]
    return ["Threshold", "To the costly model", "Cost an image", "By difficulty", "At random, same cost"], rows


def threshold_text(threshold: float) -> str:
    return f"{threshold:.6g}" if math.isfinite(threshold) else "all cheap" if threshold > 0 else "all costly"


def routing_sentences(routing: Routing) -> list[str]:
    threshold = routing.threshold
    if math.isfinite(threshold):
        rule = f"send images that score above {threshold_text(threshold)} to the costly model"
    else:
        rule = f"send every image to the {'cheap' if threshold > 0 else 'costly'} model"
    verdict = f"routing by difficulty {VERDICT_VERBS[routing.verdict]} routing at random"
    return [
        f"For a budget of {routing.budget:.4g} an image, {rule}.",
        f"At the same cost, {verdict}: {routing.gain:+.3f} in {METRICS[routing.metric]}.",
    ]
