"""Localisations and self-training runs as text, the same in a terminal and on a page."""

from howhard.curriculum.corloc import CorLoc
from howhard.curriculum.localization import Localization
from howhard.curriculum.self_training import SelfTraining
from howhard.metrics import VERDICT_VERBS, Estimate
from howhard.results import TextTable


def localization_sentence(result: Localization) -> str:
    found = f"Boxes: {result.table.height:,}, of {len(result.classes):,} classes in {result.n:,} images."
    if result.corloc is None:
        return f"{found} There are no true boxes to measure them with."
    final, whole = result.corloc.orders[result.order].by_iteration[-1], result.corloc.whole_image
    return (
        f"{found} CorLoc is {final:.1f} in the {result.order} order. The whole image gives {whole:.1f}, "
        f"and the best proposals would give {result.corloc.best_proposal:.1f}."
    )


def order_table(corloc: CorLoc) -> TextTable:
    orders = corloc.orders.values()
    steps = zip(*(order.by_iteration for order in orders), strict=True)
    rows = [[str(number), *(f"{value:.1f}" for value in step)] for number, step in enumerate(steps, 1)]
    if len(orders) > 1:
        rows.append(["less standard", *(_signed(order.gain, "+.1f") for order in orders)])
        rows.append(["less random", *(_signed(order.gain_over_random, "+.1f") for order in orders)])
    return ["Iteration", *corloc.orders], rows


def class_table(result: Localization) -> TextTable:
    by_class = result.corloc.orders[result.order].by_class if result.corloc else {}
    rows = [
        [name, f"{count:,}", *("n/a" if value is None else f"{value:.1f}" for value in by_class.get(name, ()))]
        for name, count in result.classes.items()
    ]
    return ["Class", "Boxes", *map(str, range(1, result.iterations + 1) if by_class else ())], rows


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
