"""The page for a `Routing`."""

from howhard.comparison import summary
from howhard.comparison.comparison import METRICS
from howhard.comparison.routing import Routing
from howhard.document.charts import GREY, ORANGE, chart_uri, new_chart
from howhard.document.page import render


def page(result: Routing) -> str:
    return render("routing.html", result=result, summary=summary, metric=METRICS[result.metric], chart=_chart(result))


def _chart(result: Routing) -> str:
    axes = new_chart("mean cost of an image", METRICS[result.metric], height=4.2)
    axes.plot(*zip(*result.random_curve, strict=True), "--", color=GREY, label="at random")
    axes.plot(
        *zip(*((p.cost, p.value) for p in result.curve), strict=True), ".-", label="by difficulty, scorer included"
    )
    ends = (result.costs.cheap, result.costs.costly), (result.cheap.value, result.costly.value)
    axes.plot(*ends, "s", color=GREY, label="one model alone")
    axes.plot(result.chosen.cost, result.chosen.value, "o", color=ORANGE, markersize=10, label="chosen for the budget")
    axes.legend(frameon=False)
    return chart_uri(axes)
