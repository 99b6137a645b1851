"""The page for a `Routing`."""

from howhard.curation import summary
from howhard.curation.comparison import METRICS
from howhard.curation.routing import RANDOM_DRAWS, Routing
from howhard.report.charts import BLUE, GREY, ORANGE, chart_uri, new_chart
from howhard.report.page import render


def page(result: Routing) -> str:
    metric = METRICS[result.metric]
    return render(
        "routing.html",
        result=result,
        summary=summary,
        metric=metric,
        draws=RANDOM_DRAWS,
        chart=_chart(result),
    )


def _chart(result: Routing) -> str:
    axes = new_chart("mean cost of an image", METRICS[result.metric], height=4.2)
    axes.plot(*zip(*result.random_curve, strict=True), "--", color=GREY, label="at random")
    axes.plot(
        [p.cost for p in result.curve],
        [p.value for p in result.curve],
        ".-",
        color=BLUE,
        label="by difficulty, scorer included",
    )
    ends = (result.costs.cheap, result.costs.costly), (result.cheap.value, result.costly.value)
    axes.plot(*ends, "s", color=GREY, label="one model alone")
    axes.plot(
        result.chosen.cost,
        result.chosen.value,
        "o",
        color=ORANGE,
        markersize=10,
        label="chosen for the budget",
    )
    axes.legend(frameon=False)
    return chart_uri(axes)
