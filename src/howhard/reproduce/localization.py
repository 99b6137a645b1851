"""Section 4 of the paper: easy-to-hard multiple-instance learning."""

from typing import Any

import numpy as np

from howhard.core.statistics import Indices
from howhard.localization.corloc import CorLoc
from howhard.localization.localization import PAPER_SIZE, PAPER_WINDOWS, localize
from howhard.localization.report import class_table, gain_table, iteration_table
from howhard.localization.result import Localization
from howhard.reproduce import published
from howhard.reproduce.data import PaperData
from howhard.reproduce.table import Cell, PaperTable

REPEATS = 1
SEVERAL_BOXES = 5
VARIANTS: dict[str, dict[str, Any]] = {
    "The preset": {},
    "Only joined batches relocalised": {"relocalize": "joined"},
    "Multi-fold MIL, 3 folds": {"folds": 3},
    "A tighter SVM, cost 400": {"cost": 400},
}
COSTLY_VARIANTS: dict[str, dict[str, Any]] = {
    "The preset": {},
    "Twice the windows": {"windows": 2 * PAPER_WINDOWS},
    "ResNet-50's features": {"backbone": "timm/resnet50.a1_in1k"},
}
"""These need their own pass over the photographs, and so get a sample."""
SAMPLE_FOR_A_CLASS = 20


def tables(data: PaperData) -> list[PaperTable]:
    return [*paper_tables(data), *default_tables(data)]


def paper_tables(data: PaperData) -> list[PaperTable]:
    result, corloc = _run(data, np.arange(len(data.dataset)), preset="paper", compare=True, repeats=REPEATS)
    ours, gains = iteration_table(corloc), gain_table(corloc)
    theirs = [[f"{value:.1f}" for value in step] for step in zip(*published.CORLOC.values(), strict=True)]
    standard, easy_first = published.CORLOC.values()
    their_gains = ["easy-to-hard, in the paper", *(f"{easy_first[at] - standard[at]:+.1f}" for at in (0, -1)), ""]
    features = f"{PAPER_WINDOWS} windows an image, each warped to {PAPER_SIZE} px for {result.backbone}."
    return [
        PaperTable(
            "localization-paper",
            "CorLoc by the paper's protocol",
            [*ours.header, *(f"{order}, in the paper" for order in published.CORLOC)],
            [[*row, *paper] for row, paper in zip(ours.rows, theirs, strict=True)],
            [f"{features} {_method(result, corloc)}"],
        ),
        PaperTable("localization-paper-gains", "What each order gains", gains.header, [*gains.rows, their_gains]),
    ]


def default_tables(data: PaperData) -> list[PaperTable]:
    result, corloc = _run(data, data.val, compare=True)
    several, with_several = _run(data, data.val, max_boxes=SEVERAL_BOXES)
    ours, gains, classes = iteration_table(corloc), gain_table(corloc), class_table(result)
    counts: list[list[Cell]] = [
        [most, f"{run.table.height:,}", f"{own.objects_found:.1f}", f"{own.boxes_right:.1f}"]
        for most, run, own in ((1, result, corloc), (SEVERAL_BOXES, several, with_several))
    ]
    columns = ["Most boxes a label", "Boxes", "True objects found (%)", "Boxes that are right (%)"]
    return [
        PaperTable("localization", "CorLoc by the default method", ours.header, ours.rows, [_method(result, corloc)]),
        PaperTable("localization-gains", "What each order gains by the default method", gains.header, gains.rows),
        PaperTable("localization-several", "Several boxes of a class", columns, counts),
        PaperTable("localization-classes", "CorLoc of each class, by the default method", classes.header, classes.rows),
    ]


def variants(data: PaperData) -> list[PaperTable]:
    """What might explain the paper's larger gain."""
    rows = []
    for images, group in ((data.val, VARIANTS), (data.sample(SAMPLE_FOR_A_CLASS), COSTLY_VARIANTS)):
        for title, settings in group.items():
            result, corloc = _run(data, images, preset="paper", compare=True, **settings)
            easy_first = corloc.orders["easy-to-hard"]
            gains = (easy_first.first_gain, easy_first.gain, easy_first.gain_over_random)
            standard = corloc.orders["standard"].by_iteration[-1].value
            rows.append([title, f"{result.n:,}", f"{standard:.1f}", *(f"{gain:+.1f}" for gain in gains)])
    columns = ["Variant", "Photographs", "Standard's CorLoc at the end", *gain_table(corloc).header[1:]]
    note = (
        "Gains are easy-to-hard's, from one seed, on val. Variants with features of their own use a sample with "
        f"{SAMPLE_FOR_A_CLASS} or more photographs of each class."
    )
    return [PaperTable("localization-variants", "Easy-to-hard under other settings", columns, rows, [note])]


def _run(data: PaperData, rows: Indices, **settings: Any) -> tuple[Localization, CorLoc]:
    scores = data.out_of_fold if settings.get("compare") else None
    result = localize(data.dataset.take(rows), scores, device=data.device, progress=data.progress, **settings)
    assert result.corloc is not None  # PASCAL VOC has true boxes.
    return result, result.corloc


def _method(result: Localization, corloc: CorLoc) -> str:
    return (
        f"{len(result.classes)} classes, learned and measured on {result.n:,} photographs, with {corloc.labels:,} "
        f"labels that count. The whole image gives {corloc.whole_image:.1f}, and the best candidate box would give "
        f"{corloc.best_proposal:.1f}. Seeds: {result.repeats}. Intervals are over images, and gains are paired. "
        "Difficulty is predicted out of fold."
    )
