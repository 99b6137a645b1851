"""Measure models at each level of difficulty."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from howhard.comparison.comparison import Comparison, Predictions, compare
from howhard.comparison.intervals import estimate, estimate_drop, estimate_lead, sample_size_notes
from howhard.comparison.slicing.breakdowns import by_class, by_size, size_notes
from howhard.comparison.slicing.mistakes import KINDS, LOOSE_BOX, MATCHING_IOU, PREDICTED_CORNERS, WRONG_CLASS
from howhard.comparison.slicing.result import LISTED, Bucket, Failure, Mistake, ModelSlices, Slices
from howhard.comparison.slicing.suspicion import mistakes_with_signs, suspicion
from howhard.core.dealing import cut_buckets, ranked
from howhard.core.errors import UsageError
from howhard.core.files import StrPath
from howhard.core.progress import Progress, track
from howhard.core.statistics import Floats, Indices
from howhard.data.datasets.dataset import CORNERS, Dataset
from howhard.data.datasets.reader import read_dataset
from howhard.data.tables.scores import Scores, read_scores

Models = Predictions | Sequence[Predictions] | Mapping[str, Predictions]

MAX_BUCKETS = 100


def slice_metrics(
    dataset: StrPath | Dataset,
    scores: Scores,
    predictions: Models,
    *,
    buckets: int = 5,
    metric: str | None = None,
    confidence: float = 0.5,
    images: StrPath | None = None,
    subset: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Slices:
    """Measure models by difficulty, class and object size, and list their mistakes, the likeliest wrong label first.

    Args:
        dataset: The ground truth.
        scores: Each image's difficulty, human or predicted.
        predictions: One model's, a list of several, or a mapping from each model's name.
        buckets: How many levels of difficulty. They are as equal in size as they can be without parting equal scores.
        metric: `map`, `map50` or `accuracy`. By default, `map` for boxes and `accuracy` for labels.
        confidence: For the mistakes only: a detection below it neither finds an object nor raises a false alarm.
        images: The dataset's folder of images, if it is not found without help.
        subset: One of the dataset's own subsets, such as `val`.
        seed: For the intervals.
        progress: Called with a stage's name, how much is done and the total.

    Returns:
        The figures, all on the same images, and the table of `mistakes`.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("truth.csv").write_text("image,label\\na,cat\\nb,cat\\nc,dog\\nd,dog\\n")
        >>> _ = Path("model.csv").write_text("image,label\\na,cat\\nb,cat\\nc,dog\\nd,cat\\n")
        >>> slices = howhard.slice_metrics("truth.csv", {"a": 1, "b": 2, "c": 3, "d": 4}, "model.csv", buckets=2)
        >>> [bucket.value for bucket in slices.models[0].buckets]
        [1.0, 0.5]
        >>> slices.mistakes.select("image", "kind", "label", "predicted").rows()
        [('d', 'wrong class', 'dog', 'cat')]
    """
    if not 2 <= buckets <= MAX_BUCKETS:
        raise UsageError(f"The number of buckets must be from 2 to {MAX_BUCKETS}.")
    if not 0 <= confidence <= 1:
        raise UsageError("`confidence=` must be from 0 to 1.")
    models, table = _named(predictions), read_scores(scores)
    comparison = compare(read_dataset(dataset, images=images, subset=subset), table, models, metric, progress)
    values = comparison.scores
    assert values is not None
    members = _buckets(values, buckets)
    mistakes = _queue(comparison, values, confidence)
    failures = _failures(mistakes.filter(pl.col("difficulty") <= values[members[0]].max()))
    sliced = tuple(
        _slice_model(comparison, name, members, mistakes, failures, seed)
        for name in track(models, "Intervals", len(models), progress)
    )
    notes = [*comparison.notes, *size_notes(comparison), *sample_size_notes(min(map(len, members)), "in a bucket")]
    if len(members) < buckets:
        notes.append(f"Equal scores stay together, which leaves {len(members)} buckets in place of {buckets}.")
    return Slices(
        metric=comparison.metric,
        n=len(values),
        buckets=tuple(Bucket(len(rows), float(values[rows].min()), float(values[rows].max())) for rows in members),
        models=sliced,
        confidence=confidence,
        suspects=tuple(Mistake.of(row) for row in mistakes.head(LISTED).iter_rows(named=True)),
        easy_failures=tuple(Failure(*row) for row in failures.head(LISTED).iter_rows()),
        join=comparison.join,
        inputs=comparison.inputs,
        notes=tuple(notes),
        failures=failures,
        mistakes=mistakes,
        paths=comparison.truth.images.select("image", "path"),
    )


def _named(predictions: Models) -> Mapping[str, Predictions]:
    sources = [predictions] if isinstance(predictions, str | os.PathLike | Dataset) else predictions
    if not sources:
        raise UsageError("Give at least one model's predictions.")
    if isinstance(sources, Mapping):
        return sources
    names = model_names([source.source if isinstance(source, Dataset) else source for source in sources])
    return dict(zip(names, sources, strict=True))


def model_names(paths: Sequence[StrPath]) -> list[str]:
    """The shortest of stem, path and numbered path that tells them all apart."""
    stems = [(path.parent.name or path.name) if path.name == "labels" else path.stem for path in map(Path, paths)]
    whole = [os.fspath(path) for path in paths]
    numbered = [f"{path} ({number})" for number, path in enumerate(whole, 1)]
    return next(names for names in (stems, whole, numbered) if len(set(names)) == len(names))


def _buckets(scores: Floats, count: int) -> list[Indices]:
    """Each cut moves to the nearest place where the score changes, or the order of the rows would decide figures."""
    order = ranked(scores)
    changes = np.flatnonzero(np.diff(scores[order])) + 1
    even_cuts = np.cumsum([len(rows) for rows in cut_buckets(order, count)])[:-1]
    cuts = sorted({changes[np.abs(changes - cut).argmin()] for cut in even_cuts})
    return [np.sort(rows) for rows in np.split(order, cuts)]


def _slice_model(
    comparison: Comparison, name: str, members: list[Indices], mistakes: pl.DataFrame, failures: pl.DataFrame, seed: int
) -> ModelSlices:
    marks, first = comparison.marks[name], next(iter(comparison.marks.values()))
    parts, kinds = [marks.only(rows) for rows in members], mistakes.filter(model=name)["kind"]
    return ModelSlices(
        name=name,
        overall=estimate(marks, seed),
        buckets=tuple(estimate(part, seed) for part in parts),
        drop=estimate_drop(parts[0], parts[-1], seed),
        lead=None if marks is first else estimate_lead(marks, first, seed),
        easy_failures=failures.filter(model=name).height,
        mistakes={
            kind: int((kinds == kind).sum()) for kind in ([WRONG_CLASS] if comparison.metric == "accuracy" else KINDS)
        },
        classes=by_class(comparison, name),
        sizes=by_size(comparison, name, seed),
    )


def _queue(comparison: Comparison, scores: Floats, confidence: float) -> pl.DataFrame:
    rows = mistakes_with_signs(comparison.truth, comparison.marks, confidence)
    return rows.select(
        comparison.truth.images["image"].gather(rows["at"]),
        *("model", "kind", "label", "predicted", "confidence", "iou"),
        pl.Series("difficulty", scores[rows["at"].to_numpy()]),
        suspicion(rows, comparison.metric != "accuracy").alias("suspicion"),
        *CORNERS,
        *PREDICTED_CORNERS,
    ).sort(-pl.col("suspicion"), "difficulty", "image", maintain_order=True)


def _failures(mistakes: pl.DataFrame) -> pl.DataFrame:
    """A line for each image and model. The images that most models fail come first."""
    keys = ("image", "score", "model")
    is_swap = pl.col("kind") == WRONG_CLASS
    about = pl.when(is_swap).then(pl.format("{}, labelled {}", "predicted", "label"))
    rows = mistakes.filter((pl.col("kind") != LOOSE_BOX) | (pl.col("iou") < MATCHING_IOU)).with_columns(
        score="difficulty", label=about.otherwise(pl.coalesce("label", "predicted"))
    )
    rows = rows.sort(
        -pl.col("model").n_unique().over("image").cast(pl.Int64),
        *("score", "image", pl.col("kind").cast(pl.Enum(KINDS))),
        maintain_order=True,
    )
    label = pl.when(pl.col("len") > 1).then(pl.format("{} ×{}", "label", "len")).otherwise("label")
    labels = rows.group_by(*keys, "kind", "label", maintain_order=True).len().with_columns(label=label)
    kinds = labels.group_by(*keys, "kind", maintain_order=True).agg(pl.col("label").str.join(", "))
    return kinds.group_by(keys, maintain_order=True).agg(problem=pl.format("{}: {}", "kind", "label").str.join("; "))
