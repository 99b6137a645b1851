"""The document of a `Localization`."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from howhard.data.datasets.dataset import CORNERS
from howhard.data.sources.refs import FileRef
from howhard.document.blocks import Block, Blocks, Box, Card, Colour, Figures, Gallery, Notes, Section, Table
from howhard.document.document import Document
from howhard.document.plots import Axis, Chart, Line, Rule
from howhard.localization.corloc import MIN_IOU, CorLoc

if TYPE_CHECKING:
    from howhard.localization.result import Localization

_GALLERY_CLASSES, _MOST_CARDS = 40, 160
_KEY: list[tuple[Colour, str]] = [("green", "overlaps a true box"), ("red", "misses")]
_ABOUT = (
    f"CorLoc is the percentage of a class's images whose first box has an IoU of {MIN_IOU} with a true one, averaged "
    "over classes. Brackets hold 95% intervals over images, and gains are paired."
)


def document(result: "Localization") -> Document:
    return Document(
        "Boxes from image-level labels",
        [
            Section("CorLoc", _measurements(result.corloc) if result.corloc else []),
            Section("Classes", [class_table(result)]),
            Section("Boxes, from the most confident to the least", _galleries(result)),
        ],
        lead=_finding(result),
        notes=result.notes,
        made_from={"Dataset": result.dataset, "Backbone": result.backbone, "Preset": result.preset},
    )


def iteration_table(corloc: CorLoc) -> Table:
    steps = zip(*(order.by_iteration for order in corloc.orders.values()), strict=True)
    rows = [[str(number), *(f"{value:.1f}" for value in step)] for number, step in enumerate(steps, 1)]
    return Table(["Iteration", *corloc.orders], rows)


def gain_table(corloc: CorLoc) -> Table:
    rows = [
        [name, *(f"{gain:+.1f}" if gain else "" for gain in (own.first_gain, own.gain, own.gain_over_random))]
        for name, own in corloc.orders.items()
        if own.gain
    ]
    header = ["Order", "Gain over standard at first", "Gain over standard at the end", "Gain over random at the end"]
    return Table(header, rows)


def class_table(result: "Localization") -> Table:
    by_class = result.corloc.orders[result.order].by_class if result.corloc else {}
    ends = {name: (steps[0], steps[-1]) for name, steps in by_class.items()}
    rows = [
        [name, f"{count:,}", *("n/a" if value is None else f"{value:.1f}" for value in ends.get(name, ()))]
        for name, count in result.classes.items()
    ]
    return Table(["Class", "Boxes", *(["CorLoc at first", "CorLoc at the end"] if ends else [])], rows)


def _finding(result: "Localization") -> str:
    found = f"Boxes: {result.table.height:,}, of {len(result.classes):,} classes in {result.n:,} images."
    if result.corloc is None:
        return f"{found} There are no true boxes to measure them with."
    return f"{found} CorLoc is {result.corloc.orders[result.order].by_iteration[-1]:.1f} in the {result.order} order."


def _measurements(corloc: CorLoc) -> Blocks:
    lines = []
    for name, order in corloc.orders.items():
        values, lows, highs = np.array([(step.value, step.low, step.high) for step in order.by_iteration]).T
        lines.append(Line(np.arange(len(values)) + 1, values, lows, highs, name=name))
    whole = Rule(y=corloc.whole_image.value, name="the whole image")
    figures = {
        "CorLoc of the whole image": corloc.whole_image,
        "CorLoc of the best candidate box": corloc.best_proposal,
        "% of true objects found": corloc.objects_found,
        "% of boxes that are right": corloc.boxes_right,
    }
    return [
        Figures([(label, f"{figure:.1f}") for label, figure in figures.items()]),
        Chart("CorLoc after each iteration", Axis("iteration", whole=True), Axis("CorLoc (%)"), [*lines, whole]),
        iteration_table(corloc),
        gain_table(corloc),
        Notes([_ABOUT]),
    ]


def _galleries(result: "Localization") -> list[Block]:
    """Images at even steps of confidence, so that the page does not flatter the result."""
    shown = sorted(result.classes, key=lambda name: -result.classes[name])[:_GALLERY_CLASSES]
    per_class = min(12, _MOST_CARDS // len(shown) // 4 * 4)
    labels = result.table.group_by("label", "image", maintain_order=True).agg(
        pl.col("confidence").first(), "iou", corners=pl.concat_list(CORNERS)
    )
    labels = labels.join(result.boxes.images.select("image", "path"), on="image")
    galleries: list[Block] = []
    for name in (name for name in result.classes if name in shown):
        ranked = labels.filter(label=name).sort("confidence", "image", descending=True)
        rows = np.linspace(0, ranked.height - 1, min(per_class, ranked.height)).round().astype(int)
        cards = [_card(label) for label in ranked[rows].iter_rows(named=True)]
        galleries.append(Section(name, [Gallery(cards, ranked.height, _KEY if result.corloc else ())]))
    if len(shown) < len(result.classes):
        galleries.append(Notes([f"These are the {len(shown)} classes with the most boxes."], detail=True))
    return galleries


def _card(label: dict[str, Any]) -> Card:
    boxes = [
        Box(corners, colour="yellow" if iou is None else "green" if iou >= MIN_IOU else "red")
        for corners, iou in zip(label["corners"], label["iou"], strict=True)
    ]
    iou = label["iou"][0]
    verdict = "" if iou is None else f"{'found' if iou >= MIN_IOU else 'missed'}, IoU {iou:.2f}"
    return Card(FileRef(label["image"], label["path"]), label["image"], f"{label['confidence']:.2f}", verdict, boxes)
