"""The document of an `Analysis`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import polars as pl

from howhard.analysis.classes import ClassScore
from howhard.analysis.measures import Measure
from howhard.analysis.properties import PROPERTIES
from howhard.analysis.summary import ap_sentence, measure_notes
from howhard.core.statistics import Estimate
from howhard.document.blocks import Blocks, Colour, Figures, Notes, Section, Table, Text
from howhard.document.document import Document
from howhard.document.plots import Axis, Chart, Dot, Dots, Line, Points

if TYPE_CHECKING:
    from howhard.analysis.result import Analysis

_CLASSES_AT_EACH_END = 20
_TREND_STEPS = 10
_ABOUT_TAU = (
    "Kendall's τ runs from −1 to 1. Above 0, images with more of the property are harder; at 0, it says nothing about "
    "their order. Held-out images were kept from all fitting. Brackets hold 95% intervals."
)
_ABOUT_CLASSES = "A class's score is the mean over the images that hold an object of it that is not flagged difficult."
_ABOUT_BASELINES = "What can be told from the file and its pixels, with no annotations and no trained network."


def document(result: "Analysis") -> Document:
    taus = {name: tau.value for name in PROPERTIES if (tau := result.properties[name].tau)}
    strongest = max(taus, key=lambda name: abs(taus[name]), default=None)
    trend = Section("The strongest property", [_trend(result.table, strongest)]) if strongest else None
    return Document(
        "What makes these images hard",
        [
            _headlines(result, strongest),
            Section("Properties", [*_measures("Property", result.properties, _ABOUT_TAU), trend]),
            Section("Classes, easiest first", _classes(result)),
            Section("Baselines", _measures("Baseline", result.baselines, _ABOUT_BASELINES)),
        ],
        lead=f"Kendall's τ with the score, and 95% intervals, on {result.n:,} images.",
        notes=result.notes,
        made_from={"Dataset": result.dataset, "Format": result.format, "Scores": result.scores},
    )


def _headlines(result: "Analysis", strongest: str | None) -> Figures:
    items = [("images with annotations and a score", f"{result.n:,}")]
    if strongest:
        items.append((f"τ of the strongest: {PROPERTIES[strongest]}", f"{result.properties[strongest].tau:.2f}"))
    if combined := result.properties["combined"].held_out_tau:
        items.append(("τ of all properties together, held out", f"{combined:.2f}"))
    if len(result.classes) > 1:
        ends = {"easiest": result.classes[0], "hardest": result.classes[-1]}
        items += [(f"{end} class, from {own.score.n:,} of the images", own.name) for end, own in ends.items()]
    return Figures(items, detail=True)


def _dot(label: str, estimate: Estimate, colour: Colour = "blue") -> Dot:
    return Dot(label, estimate.value, estimate.low, estimate.high, colour)


def _measures(kind: str, measures: Mapping[str, Measure], about: str) -> Blocks:
    if not measures:
        return []
    dots = [_dot(entry.title, entry.tau) for name, entry in measures.items() if entry.tau and name != "combined"]
    if combined := measures["combined"].held_out_tau:
        dots.append(_dot("combined, on held-out images", combined, "orange"))
    axis = Axis("Kendall's τ with the score, and its 95% interval")
    return [
        Text(about, detail=True),
        Dots(f"Kendall's τ between each {kind.lower()} and the score", axis, dots, rule=0),
        _measure_table(kind, measures),
        Notes(measure_notes(measures)),
    ]


def _measure_table(kind: str, measures: Mapping[str, Measure]) -> Table:
    rows = []
    for entry in measures.values():
        is_absent = entry.note.startswith("Unavailable")
        cells = [entry.title]
        for tau in (entry.tau, entry.held_out_tau):
            cells += [f"{tau}", f"{tau.n:,}"] if tau else ["n/a" if is_absent else "", ""]
        if entry.tau or entry.held_out_tau or entry.held_out_mse is not None or is_absent:
            rows.append([*cells, "" if entry.held_out_mse is None else f"{entry.held_out_mse:.3f}"])
    return Table([kind, "τ, all images", "Images", "τ, held out", "Images", "MSE, held out"], rows)


def _trend(table: pl.DataFrame, name: str) -> Chart:
    # Equal values share a step, so a count gets a step for each of its common values.
    step = (pl.col(name).rank("min") - 1) * _TREND_STEPS // pl.len()
    quartiles = {key: pl.col("score").quantile(q, "linear") for key, q in (("q1", 0.25), ("q2", 0.5), ("q3", 0.75))}
    steps = table.drop_nulls(name).group_by(step.alias("step")).agg(pl.col(name).median(), **quartiles).sort(name)
    line = Line(steps[name], steps["q2"], steps["q1"], steps["q3"], name="median, and the middle half of images")
    across = Axis(PROPERTIES[name], whole=table[name].dtype.is_integer())
    return Chart(f"The score against the {PROPERTIES[name]}", across, Axis("score"), [line], height=220)


def _classes(result: "Analysis") -> Blocks:
    if not (classes := result.classes):
        return []
    shown, about = classes, _ABOUT_CLASSES
    if len(classes) > 2 * _CLASSES_AT_EACH_END:
        shown = classes[:_CLASSES_AT_EACH_END] + classes[-_CLASSES_AT_EACH_END:]
        about += " The chart shows the easiest and the hardest; the table has them all."
    columns = 4 if result.class_ap_tau else 3
    rows = [[c.name, f"{c.score:.3f}", f"{c.score.n:,}", "" if c.ap is None else f"{c.ap:.3g}"] for c in classes]
    dots = [_dot(entry.name, entry.score) for entry in shown]
    return [
        Text(about, detail=True),
        Dots("The mean score of each class", Axis("mean score, and its 95% interval"), dots),
        Table(["Class", "Mean score", "Images", "AP"][:columns], [row[:columns] for row in rows]),
        _beside_ap(classes, ap_sentence(result)) if result.class_ap_tau else None,
    ]


def _beside_ap(classes: Sequence[ClassScore], finding: str) -> Section:
    points = Points([c.score.value for c in classes], [c.ap for c in classes], [c.name for c in classes])
    axes = Axis("mean score of the class"), Axis("the model's AP")
    return Section(
        "Beside the model's average precision",
        [
            Text(finding),
            Chart("Each class's average precision against its score", *axes, [points], height=320),
        ],
    )
