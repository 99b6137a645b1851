"""Boxes from image-level labels alone: section 4 of the paper."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit

from howhard.core.errors import UsageError, require_choice
from howhard.core.files import StrPath
from howhard.core.parallel import thread_map
from howhard.core.progress import Progress, track
from howhard.core.statistics import Floats, Indices
from howhard.data.datasets import assembly
from howhard.data.datasets.dataset import CORNERS, OBJECT_SCHEMA, Dataset
from howhard.data.datasets.reader import read_dataset
from howhard.data.tables.scores import Scores, read_scores
from howhard.localization import mil
from howhard.localization.boxes import WHOLE_IMAGE
from howhard.localization.corloc import Truth, measure
from howhard.localization.grid import grid_bags
from howhard.localization.proposals import load_opencv
from howhard.localization.result import Localization
from howhard.localization.warped import window_bags
from howhard.networks.naming import backbone_spec
from howhard.training import labelled as inputs

MAX_ITERATIONS = MAX_REPEATS = MAX_BOXES = 100
MAX_WINDOWS = 500
PAPER_WINDOWS, PAPER_SIZE = 48, 96

_LEAST_STRENGTH = 0.15


def localize(
    dataset: StrPath | Dataset,
    scores: Scores | None = None,
    *,
    images: StrPath | None = None,
    subset: str | None = None,
    preset: str | None = None,
    max_boxes: int = 1,
    order: str = mil.STANDARD,
    compare: bool = False,
    iterations: int = 9,
    batches: int = 3,
    repeats: int = 1,
    windows: int | None = None,
    cost: float = 4,
    folds: int = 1,
    relocalize: str = "all",
    backbone: str | None = None,
    size: int | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | None = None,
) -> Localization:
    """Find a box for each label of each image. True boxes, if there are any, only measure the result.

    Args:
        dataset: Images with labels, in any format that `read_dataset` takes.
        scores: Difficulty, for the orders that use it. By default, the default model scores the images.
        images: The folder of images, if it is not found without help.
        subset: One of the dataset's own subsets.
        preset: `paper` runs the paper's protocol: a CNN on each proposed window, starting from whole images.
        max_boxes: The most boxes that one label of an image may get.
        order: How a class's images join: `standard` (all at once), `easy-to-hard`, `random` or `hard-to-easy`.
        compare: Measure all four orders.
        iterations: How many times to fit the SVM and pick the boxes.
        batches: How many batches the images join in, unless the order is standard.
        repeats: Average CorLoc over so many seeds.
        windows: With the preset, how many windows an image gets. By default, 48.
        cost: The SVM's penalty, summed over the positives, and again over the negatives.
        folds: Above 1, multi-fold MIL: each image's box comes from an SVM that did not learn from its fold.
        relocalize: With `joined`, images are learned from as they started until their batch has joined. Or `all`.
        backbone: A timm or transformers model. By default DINOv2-small, or the preset's CNN.
        size: Its input size in pixels. By default its own, or the preset's 96.
        seed: Fixes every random choice.
        device: Where the backbone runs.
        progress: Called with a stage's name, the work done and its total.

    Returns:
        The boxes, and their CorLoc if there are true ones.

    Example:
        >>> import polars as pl
        >>> from pathlib import Path
        >>> files = sorted(map(str, Path("photos").iterdir()))[:2]
        >>> pl.DataFrame({"image": files, "label": ["one", "other"]}).write_csv("labels.csv")
        >>> howhard.localize("labels.csv").classes
        {'one': 1, 'other': 1}
    """
    load_opencv()
    backbone, orders = inputs.backbone_for(preset, backbone), mil.ORDERS if compare else (order,)
    lessons = mil.Lessons(iterations, cost, folds, relocalize)
    _check_schedule(order, orders, lessons, batches, repeats)
    _check_method(preset, windows, max_boxes)
    score_table = None if scores is None else read_scores(scores)
    data, notes = inputs.with_files(read_dataset(dataset, images=images, subset=subset))
    inputs.learnable_classes(data)
    if (compare or repeats > 1) and not data.has_boxes:
        raise UsageError(f"Comparing and repeating need true boxes to measure with, and {data.source} has none.")

    refs = inputs.refs_of(data)
    difficulty: Floats = np.zeros(len(data))
    if set(orders) & set(mil.ORDERS_BY_DIFFICULTY):
        difficulty, score_notes = inputs.difficulty_of(refs, score_table, f"the images of {data.source}", progress)
        notes += score_notes
    elif score_table is not None:
        notes.append(f"The {order} order takes no account of the scores; see `order=`.")

    bags: mil.Bags
    if preset:
        spec = backbone_spec(backbone, size=size or PAPER_SIZE, pooling="last")
        bags, failures = window_bags(refs, spec, windows or PAPER_WINDOWS, device, progress)
    else:
        spec = backbone_spec(backbone, size=size, pooling="cells")
        bags, failures = grid_bags(refs, spec, device, progress)
    readable = np.setdiff1d(np.arange(len(data)), list(failures))
    data, difficulty = data.take(readable), difficulty[readable]
    classes, class_notes = inputs.learnable_classes(data)
    labels = inputs.label_matrix(data, classes)
    notes += inputs.failure_notes(refs, failures) + class_notes
    if orders != (mil.STANDARD,):
        few = [name for name, count in zip(classes, labels.sum(0), strict=True) if count < batches]
        notes += assembly.counted(few, "Classes with fewer images than batches, whose last batches are empty")

    def learn(job: tuple[str, int, int]) -> mil.Picks:
        name, repeat, number = job
        has_class, generator = labels[:, number], np.random.default_rng([seed, repeat, number, 1])
        joins = mil.joining_iterations(name, difficulty[has_class], batches, iterations, generator)
        return mil.learn_class(bags, has_class, joins, lessons, (seed, repeat, number, 0))

    jobs, numbers = list(product(orders, range(repeats), range(len(classes)))), range(len(classes))
    picks = dict(zip(jobs, track(thread_map(learn, jobs), "Learning classes", len(jobs), progress), strict=True))
    picked = {
        name: np.array([np.concatenate([picks[name, r, c].boxes for c in numbers], 1) for r in range(repeats)])
        for name in orders
    }
    truth, kept = Truth.of(data, classes, labels), [picks[order, 0, number] for number in numbers]
    candidates = [bags.candidates(at, kept[c].weights) for at, c in zip(truth.images, truth.numbers, strict=True)]
    blank = [at for at, (own, _) in zip(truth.images, candidates, strict=True) if (own == WHOLE_IMAGE).all()]
    names = data.images["image"].gather(np.unique(blank).astype(int))
    notes += assembly.counted(names, "Images in which nothing stands out, taken whole")
    rows, boxes, strengths = _with_further_boxes(picked[order][0, -1], candidates, max_boxes)
    confidence = expit(np.concatenate([own.margins for own in kept]))[rows] * strengths
    table = _box_table(data, classes, truth, rows, boxes, confidence)
    return Localization(
        dataset=str(data.source),
        backbone=spec.name,
        preset=preset,
        order=order,
        iterations=iterations,
        batches=batches,
        repeats=repeats,
        n=len(data),
        classes=dict(zip(classes, np.bincount(truth.numbers[rows]).tolist(), strict=True)),
        corloc=(
            measure(truth, classes, picked, [own for own, _ in candidates], (rows, boxes))
            if truth.counted.any()
            else None
        ),
        failed_images=len(failures),
        notes=tuple(notes),
        boxes=replace(data, images=assembly.with_sizes(data.images), objects=assembly.completed(table, OBJECT_SCHEMA)),
        table=table,
        inputs=inputs.files_of(data, score_table),
    )


def _check_schedule(order: str, orders: Sequence[str], lessons: mil.Lessons, batches: int, repeats: int) -> None:
    require_choice("order", order, mil.ORDERS)
    require_choice("relocalize", lessons.relocalize, mil.RELOCALIZE)
    for setting, count in {"iterations": lessons.iterations, "batches": batches, "folds": lessons.folds}.items():
        inputs.require_count(setting, count, MAX_ITERATIONS)
    inputs.require_count("repeats", repeats, MAX_REPEATS)
    if not 0 < lessons.cost < math.inf:
        raise UsageError(f"`cost=` must be above 0, not {lessons.cost}.")
    if batches > lessons.iterations and set(orders) != {mil.STANDARD}:
        raise UsageError(f"{batches} batches need at least as many iterations, not {lessons.iterations}.")


def _check_method(preset: str | None, windows: int | None, max_boxes: int) -> None:
    inputs.require_count("max_boxes", max_boxes, MAX_BOXES)
    if windows is not None:
        inputs.require_count("windows", windows, MAX_WINDOWS)
        if not preset:
            raise UsageError("`windows=` goes with `preset='paper'`.")
    if preset and max_boxes > 1:
        raise UsageError("The paper's protocol picks one window a label, so it does not take `max_boxes=`.")


def _with_further_boxes(
    picked: Floats, candidates: Sequence[tuple[Floats, Floats]], max_boxes: int
) -> tuple[Indices, Floats, Floats]:
    """Each box's label, corners and strength: every label's picked box, and then its other strong candidates."""
    found = [(row, box, 1.0) for row, box in enumerate(picked)]
    for row, (boxes, strengths) in enumerate(candidates):
        further = zip(boxes[1:max_boxes], strengths[1:max_boxes], strict=True)
        found += [(row, box, strength) for box, strength in further if strength >= _LEAST_STRENGTH]
    rows, boxes, strengths = map(np.array, zip(*found, strict=True))
    return rows, boxes, strengths


def _box_table(
    data: Dataset, classes: Sequence[str], truth: Truth, rows: Indices, boxes: Floats, confidence: Floats
) -> pl.DataFrame:
    images, numbers = truth.images[rows], truth.numbers[rows]
    columns = {
        "image": data.images["image"].gather(images),
        "label": pl.Series(classes).gather(numbers),
        **dict(zip(CORNERS, boxes.T.astype(float), strict=True)),
        "confidence": confidence,
        "iou": truth.match(rows, boxes)[0],
        "counted": truth.counted[rows],
    }
    return pl.DataFrame(columns, nan_to_null=True)[np.lexsort((numbers, images))]
