"""Section 4 of the paper: easy-to-hard multiple-instance learning."""

from howhard.localization.localization import Localization, localize
from howhard.localization.summary import class_table, order_table
from howhard.reproduce.data import PaperData
from howhard.reproduce.table import PaperTable

REPEATS = 3
CNN, CNN_SIZE = "timm/resnet50.a1_in1k", 320

_PAPER = {
    "standard": (26.5, 29.9, 31.8, 32.7, 33.3, 33.6, 33.9, 34.3, 34.4),
    "easy-to-hard": (31.1, 36.1, 36.8, 38.9, 40.1, 40.8, 42.1, 42.4, 42.8),
}


def tables(data: PaperData) -> list[PaperTable]:
    modern, cnn = _run(data, "facebook/dinov2-small", None), _run(data, CNN, CNN_SIZE)
    by_class = PaperTable(
        "localization-classes",
        f"CorLoc of each class, by iteration ({modern.backbone}, {modern.order})",
        *class_table(modern),
    )
    return [_order_table("localization", modern), _order_table("localization-cnn", cnn), by_class]


def _run(data: PaperData, backbone: str, size: int | None) -> Localization:
    return localize(
        data.dataset.take(data.val),
        data.out_of_fold,
        compare=True,
        repeats=REPEATS,
        backbone=backbone,
        size=size,
        device=data.device,
        progress=data.progress,
    )


def _order_table(name: str, result: Localization) -> PaperTable:
    assert result.corloc is not None  # Comparing needs true boxes.
    corloc, (columns, rows) = result.corloc, order_table(result.corloc)
    paper = [[f"{value:.1f}" for value in step] for step in zip(*_PAPER.values(), strict=True)]
    paper += [["", f"{_PAPER['easy-to-hard'][-1] - _PAPER['standard'][-1]:+.1f}"], ["", ""]]
    notes = [
        f"The whole image gives {corloc.whole_image:.1f}, and the best of each image's proposals would give "
        f"{corloc.best_proposal:.1f}.",
        f"{len(result.classes)} classes, learned and measured on the {result.n:,} `val` photographs; the paper "
        f"used other images. {corloc.labels:,} of {result.table.height:,} labels count, since the rest have only "
        f"objects flagged difficult. Figures are means over {result.repeats} seeds, with 95% intervals over "
        "images; differences are paired. Difficulty is predicted out of fold.",
    ]
    return PaperTable(
        name,
        f"Weakly supervised localisation: CorLoc with {result.backbone}",
        [*columns, *(f"paper: {order}" for order in _PAPER)],
        [[*ours, *theirs] for ours, theirs in zip(rows, paper, strict=True)],
        notes,
    )
