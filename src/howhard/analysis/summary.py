"""An analysis as rows of text, the same in a terminal and on a page."""

from collections.abc import Mapping

from howhard.analysis.analyzer import Analysis
from howhard.analysis.measures import Measure
from howhard.core.results import TextTable


def measure_table(kind: str, measures: Mapping[str, Measure]) -> TextTable:
    header = [kind, "τ, all images", "Images", "τ, held out", "Images", "MSE, held out"]
    rows = []
    for entry in measures.values():
        is_absent = entry.note.startswith("Unavailable")
        cells = [entry.title]
        for tau in (entry.tau, entry.held_out_tau):
            cells += [f"{tau}", f"{tau.n:,}"] if tau else ["n/a" if is_absent else "", ""]
        if entry.tau or entry.held_out_tau or entry.held_out_mse is not None or is_absent:
            rows.append([*cells, "" if entry.held_out_mse is None else f"{entry.held_out_mse:.3f}"])
    return header, rows


def measure_notes(measures: Mapping[str, Measure]) -> list[str]:
    return [f"{m.title[0].upper()}{m.title[1:]}. {m.note}" for m in measures.values() if m.note]


def class_table(analysis: Analysis) -> TextTable:
    columns = 4 if analysis.class_ap_tau else 3
    rows = [
        [
            c.name,
            f"{c.score if c.score.n > 1 else c.score.value:.3f}",
            f"{c.score.n:,}",
            "" if c.ap is None else f"{c.ap:g}",
        ]
        for c in analysis.classes
    ]
    return ["Class", "Mean score", "Images", "AP"][:columns], [row[:columns] for row in rows]


def ap_sentence(analysis: Analysis) -> str | None:
    if (tau := analysis.class_ap_tau) is None:
        return None
    verdict = {
        "worse": "the model does worse on the classes with higher scores",
        "better": "the model does better on the classes with higher scores",
        "unclear": "no clear link",
    }[tau.verdict]
    return f"τ between score and AP, over {tau.n} classes, is {tau}: {verdict}."
