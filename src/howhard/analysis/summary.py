"""Sentences that the analysis and the paper's tables share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from howhard.analysis.measures import Measure

if TYPE_CHECKING:
    from howhard.analysis.result import Analysis

_AP_VERDICTS = {
    "worse": "the model does worse on the classes with higher scores",
    "better": "the model does better on the classes with higher scores",
}


def measure_notes(measures: Mapping[str, Measure]) -> list[str]:
    return [f"{m.title[0].upper()}{m.title[1:]}. {m.note}" for m in measures.values() if m.note]


def ap_sentence(analysis: "Analysis") -> str:
    if (tau := analysis.class_ap_tau) is None:
        return ""
    return f"τ between score and AP, over {tau.n} classes, is {tau}: {_AP_VERDICTS.get(tau.verdict, 'no clear link')}."
