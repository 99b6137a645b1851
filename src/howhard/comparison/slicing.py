"""Where does a model fail? Its accuracy or mAP at each level of difficulty."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from howhard.comparison.comparison import Comparison, Predictions, compare
from howhard.comparison.intervals import estimate, estimate_drop, estimate_lead, sample_size_notes
from howhard.comparison.marks import Marks
from howhard.core.dealing import cut_buckets, ranked
from howhard.core.errors import UsageError
from howhard.core.files import StrPath
from howhard.core.progress import Progress, track
from howhard.core.results import BULK, Result
from howhard.core.statistics import Estimate, Indices
from howhard.data.datasets.dataset import CORNERS, Dataset
from howhard.data.datasets.reader import read_dataset
from howhard.data.tables.scores import Join, Scores, read_scores

Models = Predictions | Sequence[Predictions] | Mapping[str, Predictions]

MAX_BUCKETS = 100
LISTED_FAILURES = 20


@dataclass(frozen=True)
class Bucket(Result):
    n: int
    min_score: float
    max_score: float


@dataclass(frozen=True)
class ModelSlices(Result):
    name: str
    overall: Estimate
    buckets: tuple[Estimate, ...]
    drop: Estimate
    """The easiest bucket's figure less the hardest's."""
    lead: Estimate | None
    """`overall` less the first model's, paired on the same images. None for the first model."""
    easy_failures: int
    """Images of the easiest bucket with a mistake."""


@dataclass(frozen=True)
class Failure(Result):
    image: str
    score: float
    model: str
    problem: str


@dataclass(frozen=True)
class Slices(Result):
    metric: str
    n: int
    buckets: tuple[Bucket, ...]
    """Easiest first."""
    models: tuple[ModelSlices, ...]
    confidence: float
    easy_failures: tuple[Failure, ...]
    """The first rows of `failures`."""
    join: Join
    notes: tuple[str, ...]
    failures: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    """`image`, `score`, `model` and `problem` for the easiest bucket. Shared failures come first."""
    mistakes: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    """The same, with a row and a box for each mistake, and the image's `path`."""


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
    """Measure one or more models in equal-sized buckets of difficulty, all on the same images.

    `metric` is `map`, `map50` or `accuracy`. `confidence` affects only the list of easy failures: a detection
    below it neither finds an object nor raises a false alarm.
    """
    if not 2 <= buckets <= MAX_BUCKETS:
        raise UsageError(f"The number of buckets must be from 2 to {MAX_BUCKETS}.")
    models, table = _named(predictions), read_scores(scores)
    comparison = compare(read_dataset(dataset, images=images, subset=subset), table, models, metric, progress)
    values = comparison.scores
    members = [np.sort(rows) for rows in cut_buckets(ranked(values), buckets)]
    mistakes = _mistakes(comparison, members[0], confidence)
    failures = _failures(mistakes)
    first = next(iter(comparison.marks.values()))
    sliced = tuple(
        _slice_model(name, marks, first, members, failures.filter(model=name).height, seed)
        for name, marks in track(comparison.marks.items(), "Intervals", len(models), progress)
    )
    return Slices(
        metric=comparison.metric,
        n=len(values),
        buckets=tuple(Bucket(len(rows), float(values[rows].min()), float(values[rows].max())) for rows in members),
        models=sliced,
        confidence=confidence,
        easy_failures=tuple(Failure(*row) for row in failures.head(LISTED_FAILURES).iter_rows()),
        join=comparison.join,
        notes=(*comparison.notes, *sample_size_notes(len(members[-1]), "in a bucket")),
        failures=failures,
        mistakes=mistakes,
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


def _slice_model(
    name: str, marks: Marks, first: Marks, members: list[Indices], failures: int, seed: int
) -> ModelSlices:
    parts = [marks.only(rows) for rows in members]
    each = tuple(estimate(part, seed) for part in parts)
    lead = None if marks is first else estimate_lead(marks, first, seed)
    return ModelSlices(name, estimate(marks, seed), each, estimate_drop(parts[0], parts[-1], seed), lead, failures)


def _mistakes(comparison: Comparison, easiest: Indices, confidence: float) -> pl.DataFrame:
    images = comparison.truth.images.select("image", "path", score=comparison.scores)[easiest]
    found = pl.concat(
        marks.only(easiest).mistakes(confidence).with_columns(model=pl.lit(name))
        for name, marks in comparison.marks.items()
    )
    found = found.hstack(images[found["at"]]).select("image", "path", "score", "model", "kind", "label", *CORNERS)
    return found.sort(-pl.col("model").n_unique().over("image").cast(pl.Int64), "score", "image", maintain_order=True)


def _failures(mistakes: pl.DataFrame) -> pl.DataFrame:
    keys = ("image", "score", "model")
    label = pl.when(pl.col("len") > 1).then(pl.format("{} ×{}", "label", "len")).otherwise("label")
    labels = mistakes.group_by(*keys, "kind", "label", maintain_order=True).len().with_columns(label=label)
    kinds = labels.group_by(*keys, "kind", maintain_order=True).agg(pl.col("label").str.join(", "))
    return kinds.group_by(keys, maintain_order=True).agg(problem=pl.format("{}: {}", "kind", "label").str.join("; "))
