"""The document of a `Routing`."""

import math
from typing import TYPE_CHECKING

from howhard.comparison.comparison import METRICS, described
from howhard.comparison.routing import options as ways
from howhard.core.statistics import VERDICT_VERBS
from howhard.document.blocks import Figures, Notes, Section, Table, Text
from howhard.document.document import Document
from howhard.document.plots import Axis, Chart, Line, Points, Rule

if TYPE_CHECKING:
    from howhard.comparison.routing.result import Routing

TITLES = {
    ways.CHEAP: "the cheap model alone",
    ways.COSTLY: "the costly model alone",
    ways.RANDOM: "routing at random",
    ways.CASCADE: "a cascade",
    ways.DIFFICULTY: "routing by difficulty",
    ways.LEARNED: "the learned router",
    ways.ORACLE: "the oracle",
}
_ABOUT_CASCADE = "A cascade runs the cheap model on every image, and then the costly one where the cheap one is unsure."
_ABOUT_ORACLE = "The oracle knows each image's true gain. It cannot be built, and shows how much there is to win."
_ABOUT_FOLDS = "The learned router's figures are out of fold: each image was routed by a fit that left it out."


def document(result: "Routing") -> Document:
    metric, best, router = METRICS[result.metric], result.options[result.best], TITLES[result.method]
    headlines = [
        ("the best use of the budget", TITLES[result.best]),
        (metric, f"{best.value:.3f}"),
        ("go to the costly model", f"{best.costly_share:.0%}"),
        ("of the costly model's cost", f"{best.cost / result.costs.costly:.0%}"),
    ]
    about = [
        f"A router pays for the scorer on every image. Random routing spends that on the costly model, and is the mean "
        f"of {result.random_draws} draws.",
        *[_ABOUT_CASCADE] * (ways.CASCADE in result.options),
        _ABOUT_ORACLE,
        "Brackets hold 95% intervals, paired on the same images.",
        *[_ABOUT_FOLDS] * (result.method == ways.LEARNED),
    ]
    verdict = f"At the same cost, {router} {VERDICT_VERBS[result.verdict]} routing at random"
    return Document(
        "Routing between two models",
        [
            Figures(headlines, detail=True),
            Text(f"{verdict}: {result.gain:+.3f} in {metric}."),
            Section(f"At the budget, on {result.n:,} images", [option_table(result), Notes(about)]),
            Section("What each budget buys", [_chart(result), _curve_table(result)]),
        ],
        lead=_advice(result),
        notes=result.notes,
        made_from=described(result.inputs),
    )


def _advice(result: "Routing") -> str:
    best = result.options[result.best]
    above = f"above {best.threshold:.6g}" if best.threshold is not None else ""
    rule = {
        ways.CHEAP: "send every image to the cheap model",
        ways.COSTLY: "send every image to the costly model",
        ways.RANDOM: f"send {best.costly_share:.0%} of the images to the costly model, with no scorer",
        ways.CASCADE: f"run the cheap model first, and send on the images whose uncertainty is {above}",
        ways.DIFFICULTY: f"send images that score {above} to the costly model",
        ways.LEARNED: f"send images that {result.model} scores {above} to the costly model",
    }
    return f"For a budget of {result.budget:.4g} an image, {TITLES[result.best]} is best: {rule[result.best]}."


def option_table(result: "Routing") -> Table:
    rows = [
        [
            TITLES[name] + " (best)" * (name == result.best) + " (over budget)" * (not option.within_budget),
            f"{option.costly_share:.0%}",
            f"{option.cost:.4g}",
            f"{option.value:.3f}",
            f"{option.lead:+.3f}" if option.lead else "",
        ]
        for name, option in result.options.items()
    ]
    lead = f"Lead of {TITLES[result.method]}"
    return Table(["Way", "To the costly model", "Cost an image", METRICS[result.metric], lead], rows)


def _curve_table(result: "Routing") -> Table:
    rows = [
        [_threshold(p.threshold), f"{p.costly_share:.0%}", f"{p.cost:.4g}", f"{p.value:.3f}", f"{p.random_value:.3f}"]
        for p in result.curve
    ]
    router = TITLES[result.method].capitalize()
    return Table(["Threshold", "To the costly model", "Cost an image", router, "At random, same cost"], rows)


def _threshold(threshold: float) -> str:
    return f"{threshold:.6g}" if math.isfinite(threshold) else "all cheap" if threshold > 0 else "all costly"


def _chart(result: "Routing") -> Chart:
    metric = METRICS[result.metric]
    drawn = {name: option for name, option in result.options.items() if name not in (ways.RANDOM, result.method)}
    others = Points(
        [option.cost for option in drawn.values()],
        [option.value for option in drawn.values()],
        list(drawn),
        name="other ways",
        colour="orange",
        large=True,
    )
    series = [
        Line([p.cost for p in result.curve], [p.value for p in result.curve], name=TITLES[result.method]),
        Line(*zip(*result.random_curve, strict=True), name=TITLES[ways.RANDOM], colour="grey", dashed=True),
        others,
        Rule(x=result.budget, name="the budget", colour="green") if result.budget <= result.curve[-1].cost else None,
    ]
    return Chart(f"The {metric} that each cost buys", Axis("mean cost of an image"), Axis(metric), series, height=340)
