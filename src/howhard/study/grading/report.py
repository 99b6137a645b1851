"""The page for a scored study."""

import numpy as np
from matplotlib.ticker import NullFormatter

from howhard.data.sources.refs import FileRef
from howhard.document.charts import BLUE, GREY, ORANGE, chart_uri, new_chart
from howhard.document.page import picture_uri, render, thumbnail
from howhard.study.grading.scoring import MIN_ANSWERS_TO_DOUBT, DoubtfulQuestion, Sensitivity, StudyScores
from howhard.study.grading.summary import agreement_table, exclusion_table, methods_paragraph, removal_table

_MAX_ROWS = 100
_MAX_DOUBTS = 24
_EXTREMES = 4
_SETTINGS = {
    "shift": "Shift of {:g}, or the least that lifts every time to 1",
    "wrong_penalty": "Wrong answers add {:g} SD",
    "min_time": "Drop answers of {:g} s or less",
    "method": "The “{}” method",
}


def page(result: StudyScores) -> str:
    ranked = result.table.frame.drop_nulls("score").sort("score", "image").rows(named=True)
    extremes = {"Easiest": ranked[:_EXTREMES], "Hardest": ranked[::-1][:_EXTREMES]} if result.pictures else {}
    return render(
        "study.html",
        result=result,
        removals=removal_table(result),
        exclusions=exclusion_table(result, _MAX_ROWS),
        agreement=agreement_table(result),
        times_chart=_times_chart(result),
        scores_chart=_scores_chart(result),
        agreement_chart=_agreement_chart(result),
        extremes=extremes,
        doubts=[_doubt_row(doubt) for doubt in result.doubtful_questions[:_MAX_DOUBTS]],
        min_answers_to_doubt=MIN_ANSWERS_TO_DOUBT,
        sensitivity=[_sensitivity_row(change) for change in result.sensitivity],
        methods=methods_paragraph(result),
        picture=lambda image: picture_uri(thumbnail(FileRef.at(str(result.pictures[image])))),
    )


def _doubt_row(doubt: DoubtfulQuestion) -> tuple[str, str, str]:
    state = {True: ", labelled present", False: ", labelled absent", None: ""}[doubt.present]
    return doubt.image, f"{doubt.target}{state}" if doubt.target else "n/a", f"{doubt.wrong} of {doubt.n_answers}"


def _sensitivity_row(change: Sensitivity) -> tuple[str, str]:
    return _SETTINGS[change.setting].format(change.value), "n/a" if change.tau is None else f"{change.tau:.3f}"


def _times_chart(result: StudyScores) -> str:
    times, limit = result.times[result.times > 0], result.cleaning.max_time
    axes = new_chart("Response time (seconds)", "Answers")
    bins = np.geomspace(times.min() / 1.05, times.max() * 1.05, 70).tolist()
    axes.hist(times[times <= limit], bins, color=BLUE)
    if (too_slow := times[times > limit]).size:
        axes.hist(too_slow, bins, color=ORANGE, label=f"Slower than {limit:g} s: removed")
        axes.axvline(limit, color=ORANGE, linestyle="--", linewidth=1)
        axes.legend(frameon=False)
    axes.set_xscale("log", subs=(2, 5))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("{x:g}" if bins[-1] / bins[0] < 2000 else NullFormatter())
    axes.tick_params(which="minor", length=0, pad=6, colors=GREY)
    return chart_uri(axes)


def _scores_chart(result: StudyScores) -> str:
    axes = new_chart("Score (higher is harder)", "Images", height=2.8)
    axes.hist(result.table.frame["score"].drop_nulls().to_numpy(), 40, color=BLUE)
    return chart_uri(axes)


def _agreement_chart(result: StudyScores) -> str | None:
    others, everyone = result.agreement.leave_one_out, result.agreement.including_self
    if not others or not everyone:
        return None
    axes = new_chart("Kendall's τ: one dot for each person", height=2)
    for row, (found, colour) in enumerate(((everyone, GREY), (others, BLUE))):
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, found.people)
        axes.scatter(found.taus, row + jitter, color=colour, alpha=0.6, linewidths=0)
        axes.vlines(found.tau, row - 0.35, row + 0.35, color=ORANGE)
    axes.set_yticks([0, 1], ["Against everyone", "Against the others"])
    axes.set_xlim(min(0, others.min - 0.05), 1.02)
    return chart_uri(axes)
