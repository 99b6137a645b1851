"""Boxes from image-level labels alone: section 4 of the paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit

from howhard.core.errors import UsageError, require_choice
from howhard.core.files import StrPath
from howhard.core.limits import DEFAULT_BACKBONE
from howhard.core.parallel import thread_map
from howhard.core.progress import Progress, track
from howhard.core.results import BULK, Result
from howhard.core.statistics import Floats, Indices
from howhard.data.datasets import assembly
from howhard.data.datasets.dataset import CORNERS, OBJECT_SCHEMA, Dataset
from howhard.data.datasets.export.coco_writer import write_coco
from howhard.data.datasets.reader import read_dataset
from howhard.data.tables.scores import Scores, read_scores
from howhard.localization import mil
from howhard.localization.bags import make_bags
from howhard.localization.corloc import CorLoc, Truth, measure_orders
from howhard.localization.windows import Bags
from howhard.networks.naming import backbone_spec
from howhard.training import labelled as inputs

MAX_ITERATIONS = MAX_REPEATS = 100


@dataclass(frozen=True)
class Localization(Result):
    dataset: str
    backbone: str
    order: str
    """The order whose first repeat gave the boxes."""
    iterations: int
    batches: int
    repeats: int
    n: int
    classes: Mapping[str, int]
    """The number of boxes of each class that was learned."""
    corloc: CorLoc | None
    """None where the dataset has no true boxes."""
    failed_images: int
    notes: tuple[str, ...]
    boxes: Dataset = field(metadata=BULK, repr=False, compare=False)
    """The images, with one box for each of their labels."""
    table: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    """The same boxes as rows, with `iou` and `counted` where there is a true box to compare with."""

    def write(self, path: StrPath) -> None:
        """Save the boxes as COCO JSON."""
        write_coco(self.boxes, path)


def localize(
    dataset: StrPath | Dataset,
    scores: Scores | None = None,
    *,
    images: StrPath | None = None,
    subset: str | None = None,
    order: str = mil.STANDARD,
    compare: bool = False,
    iterations: int = 9,
    batches: int = 3,
    repeats: int = 1,
    backbone: str = DEFAULT_BACKBONE,
    size: int | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | None = None,
) -> Localization:
    """Find a box for each label of each image. True boxes, if there are any, only measure the result.

    `order` is `standard`, `easy-to-hard`, `random` or `hard-to-easy`; `compare` measures all four. Difficulty
    comes from `scores`, or else from the default model.
    """
    orders = mil.ORDERS if compare else (order,)
    _check_settings(order, orders, iterations, batches, repeats)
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
        notes.append(f"The {order} order takes no account of the scores; see --order.")

    spec = backbone_spec(backbone, size=size, pooling="cells")
    bags, failures = make_bags(refs, spec, device, progress)
    readable = np.setdiff1d(np.arange(len(data)), list(failures))
    data, difficulty = data.take(readable), difficulty[readable]
    classes, class_notes = inputs.learnable_classes(data)
    labels = inputs.label_matrix(data, classes)
    counts = dict(zip(classes, labels.sum(0).tolist(), strict=True))
    notes += inputs.failure_notes(refs, failures) + class_notes
    notes += assembly.counted(
        data.images["image"].gather(bags.without_proposals), "Images with no proposals, taken whole"
    )
    if orders != (mil.STANDARD,):
        few = [name for name, count in counts.items() if count < batches]
        notes += assembly.counted(few, "Classes with fewer images than batches, whose last batches are empty")

    def learn(job: tuple[str, int, int]) -> mil.Picks:
        name, repeat, number = job
        has_class, generator = labels[:, number], np.random.default_rng([seed, repeat, number, 1])
        joins = mil.joining_iterations(name, difficulty[has_class], batches, iterations, generator)
        return mil.learn_class(bags, has_class, joins, iterations, (seed, repeat, number, 0))

    jobs = list(product(orders, range(repeats), range(len(classes))))
    picks = dict(zip(jobs, track(thread_map(learn, jobs), "Learning classes", len(jobs), progress), strict=True))
    windows = {
        name: np.array([np.hstack([picks[name, r, c].windows for c in range(len(classes))]) for r in range(repeats)])
        for name in orders
    }
    truth = Truth.of(data, classes, labels, bags.boxes)
    margins = np.concatenate([picks[order, 0, number].margins for number in range(len(classes))])
    table = _box_table(data, classes, bags, truth, windows[order][0, -1], margins)
    return Localization(
        dataset=str(data.source),
        backbone=spec.name,
        order=order,
        iterations=iterations,
        batches=batches,
        repeats=repeats,
        n=len(data),
        classes=counts,
        corloc=measure_orders(truth, classes, windows) if truth.counted.any() else None,
        failed_images=len(failures),
        notes=tuple(notes),
        boxes=replace(data, images=assembly.with_sizes(data.images), objects=assembly.completed(table, OBJECT_SCHEMA)),
        table=table,
    )


def _check_settings(order: str, orders: Sequence[str], iterations: int, batches: int, repeats: int) -> None:
    require_choice("order", order, mil.ORDERS)
    inputs.require_count("iterations", iterations, MAX_ITERATIONS)
    inputs.require_count("batches", batches, MAX_ITERATIONS)
    inputs.require_count("repeats", repeats, MAX_REPEATS)
    if batches > iterations and set(orders) != {mil.STANDARD}:
        raise UsageError(f"{batches} batches need at least as many iterations, not {iterations}.")


def _box_table(
    data: Dataset, classes: Sequence[str], bags: Bags, truth: Truth, windows: Indices, margins: Floats
) -> pl.DataFrame:
    columns = {
        "image": data.images["image"].gather(truth.images),
        "label": pl.Series(classes).gather(truth.numbers),
        **dict(zip(CORNERS, bags.boxes[truth.images, windows].T.astype(float), strict=True)),
        "confidence": expit(margins),
        "iou": truth.iou(windows).astype(float),
        "counted": truth.counted,
    }
    return pl.DataFrame(columns, nan_to_null=True)[np.lexsort((truth.numbers, truth.images))]
