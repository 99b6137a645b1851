"""Does the queue of mistakes find wrong labels? Errors are planted in VOC's labels, and DETR-ResNet-50 is the model.

A review is one image. Each method gets as many reviews as there are planted errors. Cleanlab's ObjectLab takes part
if `cleanlab` is installed.
"""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.compared_models import detections
from howhard.comparison.box_pairing import match_boxes
from howhard.comparison.marks import BoxMarks
from howhard.comparison.slicing.mistakes import KINDS, PREDICTED_CORNERS
from howhard.comparison.slicing.suspicion import SIGNS, mistakes_with_signs, suspicion
from howhard.core.statistics import Floats, mean_estimate
from howhard.data.datasets.dataset import CORNERS, Dataset
from howhard.document.blocks import Table
from howhard.document.document import Document
from howhard.reproduce.data import PaperData

ERRORS = ("swapped", "dropped", "added", "shifted")
_SHARE_PLANTED, _FITTED_IMAGES = 0.1, 1000
_SETTINGS = ((0.0, 0.5), (0.25, 0.5), (0.0, 0.9), (0.6, 0.9))
"""Detections saved and detections counted, from these confidences. DETR at 0.9 stands in for a more modest model."""

Ranking = Callable[[Dataset, Dataset], Floats]
"""Takes the labels and the detections, and gives each image a figure. The highest is reviewed first."""


def plant(truth: Dataset, errors: Sequence[str], seed: int) -> tuple[Dataset, pl.DataFrame]:
    """The labels with one error in each of a tenth of the images, and each error's `at`, `error` and first corners.

    Even seeds take any image alike, and odd ones any object, which favours crowded images.
    """
    generator = np.random.default_rng(seed)
    rows = truth.objects.with_row_index().sample(fraction=1, shuffle=True, seed=seed).filter(~pl.col("difficult"))
    rows = rows.unique("image", keep="first", maintain_order=True)
    rows = rows if seed % 2 else rows.sort("image")[generator.permutation(rows.height)]
    rows = rows.head(round(_SHARE_PLANTED * len(truth)))
    rows = rows.with_columns(error=pl.Series(np.resize(errors, rows.height)))
    changed = []
    for row in rows.iter_rows(named=True):
        corners, label = np.array([row[corner] for corner in CORNERS]), row["label"]
        if row["error"] == "swapped":
            label = str(generator.choice([name for name in truth.classes if name != label]))
        elif row["error"] == "shifted":
            step = generator.choice([-1, 1], 2) * generator.uniform(0.1, 0.5, 2) * (corners[2:] - corners[:2])
            corners = (corners + np.tile(step, 2)).clip(0, 1)
        elif row["error"] == "added":
            size = generator.uniform(0.1, 0.5, 2)
            corners = np.tile(generator.uniform(0, 1 - size), 2) + np.append([0, 0], size)
            label = str(generator.choice(truth.classes))
        if row["error"] != "dropped":
            changed.append(row | {"label": label} | dict(zip(CORNERS, corners.tolist(), strict=True)))
    kept = truth.objects.with_row_index().join(rows.filter(pl.col("error") != "added"), on="index", how="anti")
    objects = pl.concat([kept, pl.DataFrame(changed, kept.schema)]).drop("index")
    planted = rows.join(truth.images.select("image").with_row_index("at"), on="image").select("at", "error", *CORNERS)
    return replace(truth, objects=objects), planted


def _pruned(found: Dataset, floor: float) -> Dataset:
    return replace(found, objects=found.objects.filter(pl.col("confidence") >= floor))


def _marks(truth: Dataset, found: Dataset) -> BoxMarks:
    return BoxMarks(match_boxes(truth, found, "map"), len(truth), len(truth.classes))


def _highest(images: int, at: pl.Series, values: pl.Series) -> Floats:
    highest = np.zeros(images)
    np.maximum.at(highest, at.to_numpy(), values.to_numpy())
    return highest


def by_queue(truth: Dataset, found: Dataset) -> Floats:
    rows = mistakes_with_signs(truth, {"DETR": _marks(truth, found)}, 0.5)
    return _highest(len(truth), rows["at"], suspicion(rows, has_boxes=True))


def by_confidence(truth: Dataset, found: Dataset) -> Floats:
    """The most confident detection that matches no label."""
    matches = match_boxes(truth, found, "map50")
    unmatched = matches.detections.filter(~(matches.hit[0] | matches.ignored[0]))
    return _highest(len(truth), unmatched["at"], unmatched["confidence"])


def by_objectlab(truth: Dataset, found: Dataset) -> Floats:
    from cleanlab.object_detection.rank import get_label_quality_scores

    def each_image(objects: pl.DataFrame) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        number = pl.col("label").replace_strict(truth.classes, range(len(truth.classes)))
        groups = objects.with_columns(number=number).partition_by("image", as_dict=True)
        for image, width, height in truth.images.select("image", "width", "height").iter_rows():
            own = groups.get((image,), objects.clear().with_columns(number=0))
            yield (
                own.select(*CORNERS, "confidence").to_numpy() * [width, height, width, height, 1],
                own["number"].to_numpy(),
            )

    labels = [{"bboxes": boxes[:, :4], "labels": numbers} for boxes, numbers in each_image(truth.objects)]
    predictions = []
    # It looks only at detections above 0.5, and is far quicker without the rest.
    for boxes, numbers in each_image(_pruned(found, 0.5).objects):
        predictions.append(by_class := np.empty(len(truth.classes), object))
        for number in range(len(truth.classes)):
            by_class[number] = boxes[numbers == number]
    return np.asarray(-get_label_quality_scores(labels, predictions, verbose=False))


def contest(truth: Dataset, found: Dataset, methods: Mapping[str, Ranking], seeds: int) -> Table:
    """The share of planted errors found. The leads are paired on the same errors."""
    rows = []
    for errors in [*((error,) for error in ERRORS), ERRORS]:
        outcomes = []
        for seed in range(seeds):
            labels, planted = plant(truth, errors, seed)
            first = {name: np.argsort(-rank(labels, found), kind="stable") for name, rank in methods.items()}
            seen = {name: np.isin(planted["at"], order[: planted.height]) * 100.0 for name, order in first.items()}
            outcomes.append(planted.select("error", **seen))
        every = pl.concat(outcomes)
        parts = {f"{errors[0]} alone": every}
        if len(errors) > 1:
            parts = {f"{error}, among all four": every.filter(error=error) for error in errors} | {"all four": every}
        for title, part in parts.items():
            ours, *rivals = (part[name].to_numpy() for name in methods)
            leads = (f"{mean_estimate(ours - rival, (-100, 100)):+.0f}" for rival in rivals)
            rows.append([title, f"{part.height}", *(f"{each.mean():.0f}%" for each in (ours, *rivals)), *leads])
    return Table(["Errors", "Planted", *methods, *(f"Lead over {name}" for name in list(methods)[1:])], rows)


def examples(truth: Dataset, models: Sequence[Dataset], seeds: int) -> pl.DataFrame:
    """The first model's mistakes, alone and beside the others, with `is_planted`."""
    tables = []
    for seed in range(seeds):
        labels, planted = plant(truth, ERRORS, seed)
        floor, confidence = _SETTINGS[seed // 2 % len(_SETTINGS)]
        marks = {str(number): _marks(labels, _pruned(each, floor)) for number, each in enumerate(models)}
        for chosen in ({"0": marks["0"]}, marks):
            rows = mistakes_with_signs(labels, chosen, confidence).filter(model="0")
            rows = rows.join(planted.cast({"at": pl.Int64}), on="at", how="left")
            clean = truth.objects.select("label", *CORNERS, is_clean=True).unique()
            rows = rows.join(clean, on=["label", *CORNERS], how="left")
            # A mistake is the planted one if its label was changed, or its detection lies where the label was.
            offset = pl.max_horizontal(
                (pl.col(ours) - pl.col(f"{theirs}_right")).abs() / (pl.col(f"{high}_right") - pl.col(f"{low}_right"))
                for ours, theirs, (low, high) in zip(
                    PREDICTED_CORNERS, CORNERS, 2 * [("left", "right"), ("top", "bottom")], strict=True
                )
            )
            is_changed = pl.col("label").is_not_null() & pl.col("is_clean").is_null()
            is_in_place = pl.col("label").is_null() & (pl.col("error") != "added") & (offset < 0.3)
            tables.append(rows.with_columns(is_planted=(is_changed | is_in_place).fill_null(False), seed=seed))
    return pl.concat(tables)


def fit(rows: pl.DataFrame) -> dict[str, tuple[float, ...]]:
    from sklearn.linear_model import LogisticRegression

    weights = {}
    for kind in KINDS:
        own = rows.filter(kind=kind)
        model = LogisticRegression(C=3, fit_intercept=False, max_iter=500)
        model.fit(own.select(f"sign_{name}" for name in SIGNS).to_numpy(), own["is_planted"])
        weights[kind] = tuple(round(weight, 1) + 0.0 for weight in model.coef_[0].tolist())
    return weights


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder with VSD_dataset.csv, split.csv and VOC2012/.")
    parser.add_argument("--side", type=int, default=448, help="The square root of the detector's input area.")
    parser.add_argument("--floor", type=float, default=0, help="Drop the detections below this confidence.")
    parser.add_argument("--seeds", type=int, default=4, help="How many times each kind of error is planted.")
    parser.add_argument("--fit", action="store_true", help="Find the queue's weights, on train.")
    arguments = parser.parse_args(words)
    data = PaperData(arguments.data)
    if arguments.fit:
        truth = data.dataset.take(data.train[:_FITTED_IMAGES])
        models = [detections(truth, side) for side in (448, 224)]
        print(fit(examples(truth, models, 2 * arguments.seeds)))
        return
    truth = data.dataset.take(data.val)
    methods: dict[str, Ranking] = {"The queue": by_queue, "Confidence": by_confidence}
    methods |= {"ObjectLab": by_objectlab} if find_spec("cleanlab") else {}
    table = contest(truth, _pruned(detections(truth, arguments.side), arguments.floor), methods, arguments.seeds)
    print(Document(f"{len(truth):,} val photographs, DETR at {arguments.side}²", [table]).to_markdown())


if __name__ == "__main__":
    main()
