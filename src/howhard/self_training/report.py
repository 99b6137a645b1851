"""The page for a `SelfTraining`."""

from howhard.document.charts import GREY, chart_uri, new_chart
from howhard.document.page import render
from howhard.self_training import summary
from howhard.self_training.rounds import BASELINE
from howhard.self_training.self_training import SelfTraining


def page(result: SelfTraining) -> str:
    chart = _chart(result) if result.heuristics else None
    return render("self_training.html", result=result, summary=summary, chart=chart)


def _chart(result: SelfTraining) -> str:
    axes = new_chart(f"round ({result.per_round:,} images each)", "mAP (%)", height=4)
    for name, own in result.heuristics.items():
        if name == BASELINE:
            axes.plot(own.by_round, "--", color=GREY, label="adding nothing", zorder=3)
        else:
            axes.plot(own.by_round, ".-", label=name)
    axes.locator_params("x", integer=True)
    axes.ticklabel_format(useOffset=False)
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return chart_uri(axes)
