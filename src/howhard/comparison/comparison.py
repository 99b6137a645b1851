"""Line up scores, ground truth and several models' predictions on the same images."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from howhard.comparison.box_pairing import match_boxes
from howhard.comparison.marks import BoxMarks, LabelMarks, Marks
from howhard.core.errors import HowhardError, require_choice
from howhard.core.file_names import file_path
from howhard.core.files import StrPath
from howhard.core.progress import Progress, track
from howhard.core.results import Result
from howhard.core.statistics import Floats, Indices
from howhard.data.datasets.assembly import counted
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.predictions import read_predictions
from howhard.data.sources.refs import FailedRef, FileRef, ImageRef
from howhard.data.tables.scores import Join, ScoreTable, require_order

Predictions = StrPath | Dataset

METRICS = {"map": "mAP", "map50": "mAP at IoU 0.5", "accuracy": "accuracy"}


@dataclass(frozen=True)
class Input(Result):
    """A file or folder that a comparison read."""

    role: str
    """`Dataset`, `Scores`, or whose predictions these are."""
    source: str
    recognised: str = ""
    """The format that it was read as. Empty for scores."""


@dataclass(frozen=True)
class Comparison:
    truth: Dataset
    scores: Floats | None
    metric: str
    predictions: Mapping[str, Dataset]
    marks: Mapping[str, Marks]
    join: Join | None
    inputs: tuple[Input, ...]
    notes: tuple[str, ...]

    def only(self, positions: Indices) -> Self:
        return replace(
            self,
            truth=self.truth.take(positions),
            scores=None if self.scores is None else self.scores[positions],
            marks={name: marks.only(positions) for name, marks in self.marks.items()},
        )


def compare(
    truth: Dataset,
    scores: ScoreTable | None,
    models: Mapping[str, Predictions],
    metric: str | None,
    progress: Progress | None = None,
) -> Comparison:
    """Without `scores`, no image is left out for want of one."""
    if metric is not None:
        require_choice("metric", metric, METRICS)
    rows, notes, join = truth.images.select("image").with_row_index(), list(truth.notes), None
    inputs = [Input("Dataset", str(truth.source), truth.recognised)]
    if scores is not None:
        join = scores.join(rows["image"], f"the images of {truth.source}", files=truth.images["path"])
        rows = rows[join.scored]
        notes += join.notes
        inputs.append(Input("Scores", scores.source))
    predictions = {name: read_predictions(source, truth) for name, source in models.items()}
    inputs += (Input(f"Predictions of {name}", str(own.source), own.recognised) for name, own in predictions.items())
    notes += (note for own in predictions.values() for note in own.notes)

    metric = metric or _usual_metric(truth, predictions)
    rows = (_for_labels if metric == "accuracy" else _for_boxes)(rows, truth, predictions, notes)
    if rows.is_empty():
        raise HowhardError(f"No image has a score, ground truth and every model's prediction. {' '.join(notes)}")
    positions, values = rows["index"].to_numpy(), None
    if scores is not None and join is not None:
        require_order(values := join.scores[positions], scores.source)
    truth = truth.take(positions)
    marks = {
        name: _mark(truth, own, metric)
        for name, own in track(predictions.items(), "Marking predictions", len(predictions), progress)
    }
    return Comparison(truth, values, metric, predictions, marks, join, tuple(inputs), tuple(notes))


def image_ref(image: str, path: str | None) -> ImageRef:
    return FileRef(image, file_path(path)) if path else FailedRef(image, "missing", "The image's file was not found.")


def sources_of(inputs: tuple[Input, ...]) -> list[Path]:
    """What no output may replace."""
    return [Path(each.source) for each in inputs]


def described(inputs: tuple[Input, ...]) -> dict[str, str]:
    """For a document's `made_from`."""
    return {each.role + (f" ({each.recognised})" if each.recognised else ""): each.source for each in inputs}


def _usual_metric(truth: Dataset, predictions: Mapping[str, Dataset]) -> str:
    """Accuracy only where one side has no boxes at all. With some, `_for_boxes` names the file that lacks them."""
    gives_labels = all(not (own.detects or own.has_boxes) for own in predictions.values())
    return "map" if truth.has_boxes and not gives_labels else "accuracy"


def _only_with(rows: pl.DataFrame, others: pl.DataFrame, what: str, notes: list[str]) -> pl.DataFrame:
    notes += counted(rows.join(others, on="image", how="anti", maintain_order="left")["image"], what)
    return rows.join(others, on="image", how="semi", maintain_order="left")


def _for_labels(
    rows: pl.DataFrame, truth: Dataset, predictions: Mapping[str, Dataset], notes: list[str]
) -> pl.DataFrame:
    for dataset in (truth, *predictions.values()):
        if dataset.has_boxes:
            notes.append(f"The boxes in {dataset.source} were not used: accuracy compares each image's labels alone.")
    rows = _only_with(rows, truth.objects, "Images with no true label, left out", notes)
    for name, own in predictions.items():
        rows = _only_with(rows, own.images, f"Images with no prediction by {name}, left out for all models", notes)
    return rows


def _for_boxes(
    rows: pl.DataFrame, truth: Dataset, predictions: Mapping[str, Dataset], notes: list[str]
) -> pl.DataFrame:
    for dataset in (truth, *(own for own in predictions.values() if own.objects.height)):
        if not dataset.has_boxes:
            raise HowhardError(
                f"mAP needs boxes, and {dataset.source} has none (boxes in pixels need an image size). "
                "For labels, give `metric='accuracy'`."
            )
    boxless = (each.objects.filter(pl.col("left").is_null()) for each in (truth, *predictions.values()))
    boxed = rows.join(pl.concat(boxless), on="image", how="anti")
    rows = _only_with(rows, boxed, "Images with an object that has no usable box, left out", notes)
    if truth.absent is not None or truth.incomplete.height:
        notes.append(
            f"{truth.source} says which classes were checked in each image. As in LVIS, a detection is no false alarm "
            "where its class was not checked, or not boxed in full."
        )
    for name, own in predictions.items():
        silent = rows.join(own.objects, on="image", how="anti", maintain_order="left")["image"]
        hint = "; if it was run on one subset only, give `subset=`" if len(silent) > rows.height / 4 else ""
        notes += counted(silent, f"Images with no detection by {name}, whose objects count as missed{hint}")
    return rows


def _mark(truth: Dataset, predictions: Dataset, metric: str) -> Marks:
    if metric == "accuracy":
        return LabelMarks.of(truth, predictions)
    return BoxMarks(match_boxes(truth, predictions, metric), len(truth), len(truth.classes))
