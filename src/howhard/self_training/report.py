"""The document of a `SelfTraining`."""

from typing import TYPE_CHECKING

from howhard.core.statistics import VERDICT_VERBS
from howhard.document.blocks import Blocks, Notes, Section, Table
from howhard.document.document import Document
from howhard.document.plots import Axis, Chart, Line, Rule
from howhard.self_training.heuristics import BASELINE

if TYPE_CHECKING:
    from howhard.self_training.result import SelfTraining


def document(result: "SelfTraining") -> Document:
    labels = [[name, f"{count:,}"] for name, count in result.classes.items()]
    if unlabelled := result.table["label"].null_count():
        labels.append(["(no label)", f"{unlabelled:,}"])
    return Document(
        "Labels from self-training",
        [
            Section(f"mAP on {result.test:,} test images", _measurements(result) if result.heuristics else []),
            Section("The pool's labels", [Table(["Predicted label", "Pool images"], labels)]),
        ],
        lead=_finding(result),
        notes=result.notes,
        made_from={"Labelled images": result.dataset, "Backbone": result.backbone, "Preset": result.preset},
    )


def _finding(result: "SelfTraining") -> str:
    done = f"Labelled a pool of {result.pool:,} images from {result.labelled:,} labelled ones, by {result.heuristic}."
    if not result.heuristics:
        return f"{done} Without a test set, there is no telling whether the rounds helped."
    own = result.heuristics[result.heuristic]
    if own.gain is None:
        return f"{done} mAP is {own.final:.2f}."
    return f"{done} mAP is {own.final:.2f}, which {VERDICT_VERBS[own.gain.verdict]} adding nothing: {own.gain:+.2f}."


def _measurements(result: "SelfTraining") -> Blocks:
    added = [min(number * result.per_round, result.pool) for number in range(result.rounds + 1)]
    tried = {name: own for name, own in result.heuristics.items() if name != BASELINE}
    lines = [Line(added, own.by_round, name=name) for name, own in tried.items()]
    baseline = Rule(y=result.heuristics[BASELINE].final.value, name="adding nothing")
    axes = Axis("pool images added", whole=True), Axis("mAP (%)")
    finals = [
        [name, f"{own.final:.2f}", f"{own.gain:+.2f}" if own.gain else ""] for name, own in result.heuristics.items()
    ]
    rounds = [
        [str(number), f"{count:,}", *(f"{own.by_round[number]:.2f}" for own in tried.values())]
        for number, count in enumerate(added)
    ]
    over = f"{result.repeats} draws of the labelled images" if result.repeats > 1 else "the test images"
    return [
        Table(["Heuristic", f"After round {result.rounds}", "Gain over adding nothing"], finals),
        Notes([f"Brackets hold 95% intervals over {over}, and gains are paired."]),
        Chart("mAP after each round", *axes, [*lines, baseline]) if tried else None,
        Section("By round", [Table(["Round", "Added", *tried], rounds)] if tried else []),
    ]
