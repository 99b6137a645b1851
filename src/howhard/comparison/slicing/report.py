"""The document of `Slices`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from howhard.comparison.comparison import METRICS, described, image_ref
from howhard.comparison.slicing.mistakes import FALSE_ALARM, LOOSE_BOX, MISSED, PREDICTED_CORNERS
from howhard.data.datasets.dataset import CORNERS
from howhard.document.blocks import Blocks, Box, Card, Colour, Figures, Gallery, Notes, Section, Table, Text
from howhard.document.document import Document
from howhard.document.plots import Axis, Chart, Line

if TYPE_CHECKING:
    from howhard.comparison.slicing.result import ModelSlices, Part, Slices

Row = Mapping[str, Any]

_CARDS, _FEWEST_CARDS_A_MODEL = 48, 12
_PRINTED_MISTAKES = 10
_LABEL: Colour = "teal"
_DETECTION: Colour = "orange"


def document(result: "Slices") -> Document:
    metric, several = METRICS[result.metric], len(result.models) > 1
    totals = [(f"{model.name}: {metric}", f"{model.overall.value:.3f}") for model in result.models]
    return Document(
        f"Where the {'models fail' if several else 'model fails'}",
        [
            Figures([*totals, ("mistakes", f"{result.mistakes.height:,}")], detail=True),
            Section("By difficulty", _by_difficulty(result)),
            Section("By size of object", _by_size(result)),
            Section("By class, worst first", _by_class(result)),
            Section("Mistakes, the likeliest wrong label first", _mistakes(result)),
        ],
        lead=f"On {result.n:,} images: {metric}, with 95% intervals.",
        notes=result.notes,
        made_from=described(result.inputs),
    )


def bucket_table(result: "Slices") -> Table:
    models, last = result.models, len(result.buckets) - 1
    ends = {0: " (easiest)", last: " (hardest)"}
    rows = [
        [f"{at + 1}{ends.get(at, '')}", f"{bucket.min_score:.2f} to {bucket.max_score:.2f}", f"{bucket.n:,}"]
        + [f"{model.buckets[at]}" for model in models]
        for at, bucket in enumerate(result.buckets)
    ]
    rows.append(["all", "", f"{result.n:,}", *(f"{model.overall}" for model in models)])
    rows.append(["drop, easiest to hardest", "", "", *(f"{model.drop:+.3f}" for model in models)])
    if len(models) > 1:
        rows.append([f"lead over {models[0].name}", "", "", *(f"{m.lead:+.3f}" if m.lead else "" for m in models)])
    return Table(["Bucket", "Scores", "Images", *(model.name for model in models)], rows)


def _by_difficulty(result: "Slices") -> Blocks:
    places = range(1, len(result.buckets) + 1)
    lines = [
        Line(
            places, *zip(*((e.value, e.low, e.high) for e in m.buckets), strict=True), name=m.name, interval="whiskers"
        )
        for m in result.models
    ]
    across = Axis("bucket of difficulty, easiest to hardest", whole=True)
    about = "A bucket's mAP is the mean over the classes that it holds, so compare buckets with each other."
    return [
        Chart("Each model in each bucket of difficulty", across, Axis(METRICS[result.metric]), lines),
        bucket_table(result),
        Notes([about] * (result.metric != "accuracy"), detail=True),
    ]


def _by_size(result: "Slices") -> Blocks:
    rows = _part_rows([model.sizes for model in result.models])
    about = "As in COCO, a small box covers under 32 × 32 pixels, and a large one over 96 × 96."
    header = ["Size", "Objects", *(model.name for model in result.models)]
    return [Table(header, rows), Notes([about], detail=True)] if rows else []


def _by_class(result: "Slices") -> Blocks:
    first = result.models[0].classes
    order = sorted(range(len(first)), key=lambda at: (first[at].figure.value, -first[at].n))
    rows = _part_rows([[model.classes[at] for at in order] for model in result.models])
    header = ["Class", "Images" if result.metric == "accuracy" else "Objects", *(m.name for m in result.models)]
    about = "One class's AP has no interval. It is rough where the objects are few."
    return [Table(header, rows), Notes([about] * (result.metric != "accuracy"), detail=True)]


def _part_rows(models: Sequence[Sequence["Part"]]) -> list[list[str]]:
    return [
        [parts[0].name, f"{parts[0].n:,}", *(f"{part.figure}".removesuffix(" (no interval)") for part in parts)]
        for parts in zip(*models, strict=True)
    ]


def _mistakes(result: "Slices") -> Blocks:
    if result.mistakes.is_empty():
        return [Text("There are none.")]
    models, total = result.models, result.mistakes.height
    counts = [[kind, *(f"{model.mistakes[kind]:,}" for model in models)] for kind in models[0].mistakes]
    first = [
        [row["image"], row["model"], _problem(row), f"{row['difficulty']:.2f}"]
        for row in result.mistakes.head(_PRINTED_MISTAKES).iter_rows(named=True)
    ]
    about = "A mistake comes early if the model is sure of it and seldom errs that way, or if other models make it too."
    if result.metric != "accuracy":
        about += f" Detections count from a confidence of {result.confidence:g}."
    return [
        Text(about, detail=True),
        Table(["Kind", *(model.name for model in models)], counts),
        Table(["Image", "Model", "Mistake", "Difficulty"], first),
        Notes([f"These are the first {len(first)} of {total:,}."] * (total > len(first))),
        *(Section(f"Mistakes of {model.name}", [_gallery(result, model)]) for model in models),
    ]


def _gallery(result: "Slices", model: "ModelSlices") -> Gallery:
    """A card for each mistake, so that it shows one thing to check."""
    own = result.mistakes.filter(pl.col("model") == model.name)
    shown = own.head(max(_CARDS // len(result.models), _FEWEST_CARDS_A_MODEL))
    cards = [
        Card(
            image_ref(row["image"], row["path"]),
            row["image"],
            row["kind"],
            f"{_particulars(row)} · difficulty {row['difficulty']:.2f}",
            _boxes(row),
        )
        for row in shown.join(result.paths, on="image", maintain_order="left").iter_rows(named=True)
    ]
    key = [(_LABEL, "the label"), (_DETECTION, "the detection, dashed")]
    return Gallery(cards, own.height, () if result.metric == "accuracy" else key)


def _boxes(row: Row) -> list[Box]:
    boxes = []
    if row["label"] is not None and row["left"] is not None:
        boxes.append(Box([row[corner] for corner in CORNERS], row["label"], _LABEL))
    if row["predicted_left"] is not None:
        boxes.append(Box([row[corner] for corner in PREDICTED_CORNERS], row["predicted"], _DETECTION, dashed=True))
    return boxes


def _problem(row: Row) -> str:
    return f"{row['kind']}: {_particulars(row)}"


def _particulars(row: Row) -> str:
    answer = f"{row['predicted']}" + ("" if row["confidence"] is None else f" ({row['confidence']:.2f})")
    if row["kind"] == LOOSE_BOX:
        return f"{answer}, IoU {row['iou']:.2f}"
    return {MISSED: f"{row['label']}", FALSE_ALARM: answer}.get(row["kind"], f"{answer}, labelled {row['label']}")
