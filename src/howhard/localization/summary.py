"""A localisation as text."""

from howhard.core.results import TextTable
from howhard.core.statistics import Estimate
from howhard.localization.corloc import CorLoc
from howhard.localization.localization import Localization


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


def _signed(estimate: Estimate | None, spec: str) -> str:
    return "" if estimate is None else format(estimate, spec)
