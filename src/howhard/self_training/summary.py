"""A self-training run as text."""

from howhard.core.results import TextTable
from howhard.core.statistics import VERDICT_VERBS, Estimate
from howhard.self_training.self_training import SelfTraining


def self_training_sentence(result: SelfTraining) -> str:
    done = f"Labelled a pool of {result.pool:,} images from {result.labelled:,} labelled ones, by {result.heuristic}."
    if not result.heuristics:
        return f"{done} Without a test set, there is no telling whether the rounds helped."
    own = result.heuristics[result.heuristic]
    if own.gain is None:
        return f"{done} mAP is {own.final:.2f}."
    return f"{done} mAP is {own.final:.2f}, which {VERDICT_VERBS[own.gain.verdict]} adding nothing: {own.gain:+.2f}."


def heuristic_title(result: SelfTraining) -> str:
    over = f"{result.repeats} repeats" if result.repeats > 1 else "those images"
    return f"mAP on {result.test:,} test images, with 95% intervals over {over}"


def heuristic_table(result: SelfTraining) -> TextTable:
    rows = [[name, f"{own.final:.2f}", _signed(own.gain, "+.2f")] for name, own in result.heuristics.items()]
    return ["Heuristic", f"After round {result.rounds}", "Less the baseline"], rows


def round_table(result: SelfTraining) -> TextTable:
    steps = zip(*(own.by_round for own in result.heuristics.values()), strict=True)
    rows = [
        [str(number), f"{min(number * result.per_round, result.pool):,}", *(f"{value:.2f}" for value in step)]
        for number, step in enumerate(steps)
    ]
    return ["Round", "Added", *result.heuristics], rows


def label_table(result: SelfTraining) -> TextTable:
    rows = [[name, f"{count:,}"] for name, count in result.classes.items()]
    if unlabelled := result.table["label"].null_count():
        rows.append(["(no label)", f"{unlabelled:,}"])
    return ["Predicted label", "Pool images"], rows


def _signed(estimate: Estimate | None, spec: str) -> str:
    return "" if estimate is None else format(estimate, spec)
