"""The page for a `Localization`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from howhard.data.datasets.dataset import CORNERS
from howhard.data.sources.refs import FileRef
from howhard.document.charts import GREY, chart_uri, new_chart
from howhard.document.page import draw_box, picture_uri, render, thumbnail
from howhard.localization import summary
from howhard.localization.corloc import MIN_IOU, CorLoc
from howhard.localization.localization import Localization

MAX_GALLERY_CLASSES = 40

_MOST_CARDS = 160
_FOUND, _MISSED, _UNJUDGED = "#22c55e", "#ef4444", "#facc15"


@dataclass(frozen=True)
class Card:
    uri: str | None
    image: str
    headline: str
    detail: str


def page(result: Localization) -> str:
    return render(
        "localization.html",
        result=result,
        summary=summary,
        chart=_chart(result.corloc) if result.corloc else None,
        galleries=_galleries(result),
    )


def _chart(corloc: CorLoc) -> str:
    axes = new_chart("iteration", "CorLoc (%)", height=3.8)
    for name, order in corloc.orders.items():
        values, lows, highs = np.array([(step.value, step.low, step.high) for step in order.by_iteration]).T
        numbers = np.arange(1, len(values) + 1)
        (line,) = axes.plot(numbers, values, "o-", markersize=4, label=name)
        axes.fill_between(numbers, lows, highs, color=line.get_color(), alpha=0.08, linewidth=0)
    axes.axhline(corloc.whole_image.value, linestyle="--", color=GREY, label="the whole image")
    axes.locator_params("x", integer=True)
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return chart_uri(axes)


def _galleries(result: Localization) -> dict[str, list[Card]]:
    """Boxes at even steps of confidence, so that the page does not flatter the result."""
    shown = sorted(result.classes, key=lambda name: -result.classes[name])[:MAX_GALLERY_CLASSES]
    per_class = min(12, _MOST_CARDS // len(shown) // 4 * 4)
    boxes = result.table.join(result.boxes.images.select("image", "path"), on="image")
    galleries = {}
    for name in (name for name in result.classes if name in shown):
        ranked = boxes.filter(pl.col("label") == name).sort("confidence", "image", descending=True)
        rows = np.linspace(0, ranked.height - 1, min(per_class, ranked.height)).round().astype(int)
        galleries[name] = [_card(box) for box in ranked[rows].iter_rows(named=True)]
    return galleries


def _card(box: dict[str, Any]) -> Card:
    iou, picture = box["iou"], thumbnail(FileRef(box["image"], box["path"]))
    if picture:
        colour = _UNJUDGED if iou is None else _FOUND if iou >= MIN_IOU else _MISSED
        draw_box(picture, [box[side] for side in CORNERS], colour)
    verdict = "" if iou is None else f"{'found' if iou >= MIN_IOU else 'missed'}, IoU {iou:.2f}"
    return Card(picture_uri(picture), box["image"], f"{box['confidence']:.2f}", verdict)
