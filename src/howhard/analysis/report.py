"""The page for an `Analysis`."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from howhard.analysis import summary
from howhard.analysis.analyzer import Analysis
from howhard.analysis.classes import ClassScore
from howhard.analysis.measures import Measure
from howhard.analysis.properties import PROPERTIES
from howhard.core.statistics import Estimate
from howhard.document.charts import BLUE, GREY, ORANGE, chart_uri, literal, new_chart
from howhard.document.page import render

_CLASSES_AT_EACH_END = 20
_TREND_STEPS = 10
_LONGEST_LABEL = 32


def page(result: Analysis) -> str:
    taus = {name: tau.value for name in PROPERTIES if (tau := result.properties[name].tau)}
    strongest = max(taus, key=lambda name: abs(taus[name]), default=None)
    return render(
        "analysis.html",
        result=result,
        summary=summary,
        strongest=result.properties[strongest] if strongest else None,
        property_chart=_tau_chart(result.properties),
        trend_chart=_trend_chart(result.table, strongest) if strongest else None,
        class_chart=_class_chart(result.classes) if result.classes else None,
        is_class_chart_cut=len(result.classes) > 2 * _CLASSES_AT_EACH_END,
        ap_chart=_ap_chart(result.classes) if result.class_ap_tau else None,
        baseline_chart=_tau_chart(result.baselines),
    )


def _label(name: str) -> str:
    return literal(name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…")


def _dots(x_label: str, rows: Sequence[tuple[str, Estimate, str]]) -> Axes:
    """A dot and its interval for each (name, estimate, colour), from the top down."""
    axes = new_chart(x_label, height=0.9 + 0.27 * len(rows))
    for at, (_, estimate, colour) in enumerate(rows):
        axes.plot([estimate.low, estimate.high], [at, at], color=colour, linewidth=2, alpha=0.5)
        axes.plot(estimate.value, at, "o", color=colour)
    axes.set_yticks(range(len(rows)), [_label(name) for name, _, _ in rows])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    return axes


def _tau_chart(measures: Mapping[str, Measure]) -> str | None:
    rows = [(m.title, m.tau, BLUE) for name, m in measures.items() if m.tau and name != "combined"]
    if "combined" in measures and (combined := measures["combined"].held_out_tau):
        rows.append(("combined, on held-out images", combined, ORANGE))
    if not rows:
        return None
    axes = _dots("Kendall's τ with the score, and its 95% interval", rows)
    axes.axvline(0, color=GREY, linewidth=1)
    return chart_uri(axes)


def _trend_chart(table: pl.DataFrame, name: str) -> str:
    # Equal values share a step, so a count gets a step for each of its common values.
    step = (pl.col(name).rank("min") - 1) * _TREND_STEPS // pl.len()
    quartiles = {key: pl.col("score").quantile(q, "linear") for key, q in (("q1", 0.25), ("q2", 0.5), ("q3", 0.75))}
    steps = table.drop_nulls(name).group_by(step.alias("step")).agg(pl.col(name).median(), **quartiles).sort(name)
    axes = new_chart(PROPERTIES[name], "score", height=3)
    axes.fill_between(steps[name], steps["q1"], steps["q3"], color=BLUE, alpha=0.12, label="middle half of images")
    axes.plot(steps[name], steps["q2"], "o-", color=BLUE, label="median")
    axes.legend(frameon=False)
    return chart_uri(axes)


def _class_chart(classes: Sequence[ClassScore]) -> str:
    if len(classes) > 2 * _CLASSES_AT_EACH_END:
        classes = [*classes[:_CLASSES_AT_EACH_END], *classes[-_CLASSES_AT_EACH_END:]]
    return chart_uri(_dots("mean score, and its 95% interval", [(c.name, c.score, BLUE) for c in classes]))


def _ap_chart(classes: Sequence[ClassScore]) -> str:
    points = {c.name: (c.score.value, c.ap) for c in classes if c.ap is not None}
    axes = new_chart("mean score of the class", "the model's AP", height=4.2)
    axes.scatter(*np.array(list(points.values())).T, color=BLUE)
    axes.margins(0.08)
    if len(points) <= 2 * _CLASSES_AT_EACH_END:
        for name, point in points.items():
            axes.annotate(_label(name), point, xytext=(5, 3), textcoords="offset points", fontsize=8)
    return chart_uri(axes)
