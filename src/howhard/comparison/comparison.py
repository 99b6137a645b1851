"""Line up scores, ground truth and several models' predictions on the same images."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from howhard.comparison.box_pairing import match_boxes
from howhard.comparison.marks import BoxMarks, LabelMarks, Marks
from howhard.core.errors import HowhardError, require_choice
from howhard.core.files import StrPath
from howhard.core.progress import Progress
from howhard.core.statistics import Floats
from howhard.data.datasets.assembly import counted
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.predictions import read_predictions
from howhard.data.tables.scores import Join, ScoreTable, require_order

Predictions = StrPath | Dataset

METRICS = {"map": "mAP", "map50": "mAP at IoU 0.5", "accuracy": "accuracy"}


@dataclass(frozen=True)
class Comparison:
    truth: Dataset
    scores: Floats
    metric: str
    marks: Mapping[str, Marks]
    join: Join
    notes: tuple[str, ...]


def compare(
    truth: Dataset,
    scores: ScoreTable,
    models: Mapping[str, Predictions],
    metric: str | None,
    progress: Progress | None = None,
) -> Comparison:
    if metric is not None:
        require_choice("metric", metric, METRICS)
    join = scores.join(truth.images["image"], f"the images of {truth.source}")
    predictions = {name: read_predictions(source, truth) for name, source in models.items()}
    gives_labels = all(own.objects.height and not own.has_boxes for own in predictions.values())
    metric = metric or ("map" if truth.has_boxes and not gives_labels else "accuracy")
    notes = [*truth.notes, *join.notes, *(note for own in predictions.values() for note in own.notes)]

    rows = truth.images.select("image").with_row_index()[join.scored]
    if metric == "accuracy":
        rows = _only_with(rows, truth.objects, "Images with no true label, left out", notes)
        for name, own in predictions.items():
            rows = _only_with(rows, own.images, f"Images with no prediction by {name}, left out for all models", notes)
    else:
        rows = _for_boxes(rows, truth, predictions, notes)
    if rows.is_empty():
        raise HowhardError(f"No image has a score, ground truth and every model's prediction. {' '.join(notes)}")

    positions = rows["index"].to_numpy()
    require_order(join.scores[positions], scores.source)
    truth = truth.take(positions)
    marks = {name: _mark(truth, own, metric, progress) for name, own in predictions.items()}
    return Comparison(truth, join.scores[positions], metric, marks, join, tuple(notes))


def _only_with(rows: pl.DataFrame, others: pl.DataFrame, what: str, notes: list[str]) -> pl.DataFrame:
    notes += counted(rows.join(others, on="image", how="anti", maintain_order="left")["image"], what)
    return rows.join(others, on="image", how="semi", maintain_order="left")


def _for_boxes(
    rows: pl.DataFrame, truth: Dataset, predictions: Mapping[str, Dataset], notes: list[str]
) -> pl.DataFrame:
    for dataset in (truth, *(own for own in predictions.values() if own.objects.height)):
        if not dataset.has_boxes:
            raise HowhardError(
                f"mAP needs boxes, and {dataset.source} has none (boxes in pixels need an image size). "
                "For labels, use --metric accuracy."
            )
    everything = pl.concat(dataset.objects for dataset in (truth, *predictions.values()))
    boxed = rows.join(everything.filter(pl.col("left").is_null()), on="image", how="anti")
    rows = _only_with(rows, boxed, "Images with an object that has no usable box, left out", notes)
    for name, own in predictions.items():
        silent = rows.join(own.objects, on="image", how="anti", maintain_order="left")["image"]
        hint = "; if it was run on one subset only, give --subset" if len(silent) > rows.height / 4 else ""
        notes += counted(silent, f"Images with no detection by {name}, whose objects count as missed{hint}")
    return rows


def _mark(truth: Dataset, predictions: Dataset, metric: str, progress: Progress | None) -> Marks:
    if metric == "accuracy":
        return LabelMarks.of(truth, predictions)
    matches = match_boxes(truth, predictions, only_iou50=metric == "map50", progress=progress)
    return BoxMarks(matches, len(truth), len(truth.classes))
