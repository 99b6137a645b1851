"""Grow a small labelled set from an unlabelled pool: section 5 of the paper."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit

from howhard.core.errors import HowhardError, UsageError, require_choice
from howhard.core.files import StrPath
from howhard.core.limits import DEFAULT_BACKBONE
from howhard.core.progress import Progress, track
from howhard.core.results import BULK, Result
from howhard.core.statistics import Floats, Indices
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.reader import read_dataset
from howhard.data.sources.finder import Sources
from howhard.data.tables.scores import Scores, ScoreTable, read_scores
from howhard.data.tables.writer import write_table
from howhard.networks.naming import backbone_spec
from howhard.self_training.pools import Sets, draw_labelled, gather_sets, pool_refs
from howhard.self_training.ranking import HeuristicMap, measure_heuristic
from howhard.self_training.rounds import (
    BASELINE,
    BY_HUMAN_SCORE,
    BY_PREDICTED_SCORE,
    COMBINED,
    HEURISTICS,
    Course,
    Pool,
    Schedule,
    margins,
    train_class,
)
from howhard.training import labelled as inputs
from howhard.training.labelled import Flags

MAX_ROUNDS = MAX_REPEATS = 1000
MAX_PER_ROUND = 1_000_000

_FEW_REPEATS = 10


@dataclass(frozen=True)
class SelfTraining(Result):
    dataset: str
    backbone: str
    heuristic: str
    """The heuristic whose first repeat labelled the pool."""
    labelled: int
    pool: int
    test: int
    per_round: int
    rounds: int
    candidates: float
    centring: float
    repeats: int
    classes: Mapping[str, int]
    """How many pool images are predicted to have each class."""
    heuristics: Mapping[str, HeuristicMap]
    """Empty without a test set. Intervals are over the repeats, or for a single run over the test images."""
    failed_images: int
    notes: tuple[str, ...]
    table: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    """`image`, `label`, `confidence` and `round` for each predicted label. The label is null if there is none."""

    def write(self, path: StrPath) -> None:
        """Save the pool's labels as CSV, JSON Lines or Parquet."""
        write_table(self.table, path)


def self_train(
    labelled: StrPath | Dataset,
    pool: Sources | Dataset | None = None,
    test: StrPath | Dataset | None = None,
    *,
    scores: Scores | None = None,
    human_scores: Scores | None = None,
    heuristic: str = "hi-confidence",
    compare: bool = False,
    per_round: int = 50,
    rounds: int = 20,
    candidates: float = 2000,
    centring: float = 0.75,
    keep_labels: int | None = None,
    repeats: int = 1,
    backbone: str = DEFAULT_BACKBONE,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | None = None,
) -> SelfTraining:
    """Label the images of `pool` with one linear SVM a class, retrained on its own predictions.

    Each round takes `per_round` images by `heuristic`; `compare` measures every heuristic on `test`. Predicted
    difficulty comes from `scores`, or else from the default model. For an experiment, `keep_labels` hides the
    labels of all but that many labelled images, drawn anew for each of the `repeats`; the rest join the pool.
    """
    _check_settings(Schedule(per_round, rounds, candidates, centring), repeats, keep_labels)
    names, notes = _heuristics_to_run(heuristic, compare, scores, human_scores)
    if test is None and (compare or repeats > 1):
        raise UsageError("Comparing and repeating need a test set to measure on; see --test.")
    if pool is None and keep_labels is None:
        raise UsageError("Give a pool of unlabelled images, or hide some labels with --keep-labels.")
    predicted, human = (None if table is None else read_scores(table) for table in (scores, human_scores))
    known, known_notes = inputs.with_files(read_dataset(labelled))
    held_out, test_notes = (None, []) if test is None else inputs.with_files(read_dataset(test))
    unknown, pool_notes = pool_refs(pool)
    inputs.learnable_classes(known)
    if keep_labels is not None:
        inputs.require_count("keep_labels", keep_labels, len(known))

    spec = backbone_spec(backbone)
    sets = gather_sets(known, unknown, held_out, spec, device, progress)
    notes += known_notes + pool_notes + test_notes + sets.notes
    draws = [_draw(sets, keep_labels, np.random.default_rng([seed, repeat])) for repeat in range(repeats)]
    kept, waiting = draws[0]
    if not len(waiting):
        raise HowhardError(" ".join(["The pool is empty.", *sets.notes]))
    schedule = Schedule(per_round, min(rounds, math.ceil(len(waiting) / per_round)), candidates, centring)
    notes += _schedule_notes(schedule, rounds, repeats, names, len(waiting))

    eligible = sets.pool if keep_labels is None else np.concatenate([sets.labelled, sets.pool])
    difficulty, score_notes = _difficulties(sets, eligible, names, (predicted, human), progress)
    notes += score_notes

    models: dict[str, list[Floats]] = {name: [] for name in names}
    for repeat, name in track(product(range(repeats), names), "Self-training", repeats * len(names), progress):
        courses = _train(name, sets, *draws[repeat], difficulty, schedule, progress)
        models[name].append(np.stack([course.models for course in courses], 1))
        if (repeat, name) == (0, heuristic):
            labels = _pool_labels(sets, kept, waiting, courses)
    measured = [] if test is None else track(names, "Measuring mAP", len(names), progress)
    counts = dict(labels["label"].value_counts().iter_rows())
    return SelfTraining(
        dataset=str(known.source),
        backbone=spec.name,
        heuristic=heuristic,
        labelled=int(kept.sum()),
        pool=len(waiting),
        test=len(sets.test),
        per_round=per_round,
        rounds=schedule.rounds,
        candidates=candidates,
        centring=centring,
        repeats=repeats,
        classes={name: counts.get(name, 0) for name in sets.classes},
        heuristics={name: measure_heuristic(sets, name, models[name]) for name in measured},
        failed_images=sets.failed_images,
        notes=tuple(dict.fromkeys(notes)),
        table=labels,
    )


def _check_settings(schedule: Schedule, repeats: int, keep_labels: int | None) -> None:
    inputs.require_count("per_round", schedule.per_round, MAX_PER_ROUND)
    inputs.require_count("rounds", schedule.rounds, MAX_ROUNDS)
    inputs.require_count("repeats", repeats, MAX_REPEATS)
    if not 0 < schedule.candidates < math.inf:
        raise UsageError(f"candidates must be a number of images, or a share below 1, not {schedule.candidates}.")
    if not 0 <= schedule.centring <= 1:
        raise UsageError(f"centring must be from 0 to 1, not {schedule.centring}.")
    if repeats > 1 and keep_labels is None:
        raise UsageError("Repeats draw the labelled set anew, so they need --keep-labels.")


def _heuristics_to_run(
    heuristic: str, compare: bool, scores: Scores | None, human_scores: Scores | None
) -> tuple[list[str], list[str]]:
    require_choice("heuristic", heuristic, HEURISTICS)
    names, notes = [name for name in HEURISTICS if compare or name in (BASELINE, heuristic)], []
    if scores is not None and not set(names) & set(BY_PREDICTED_SCORE):
        notes.append(f"{heuristic} takes no account of --scores; see --heuristic.")
    if BY_HUMAN_SCORE in names and human_scores is None:
        notes.append(f"{BY_HUMAN_SCORE} needs people's scores for the pool. Give them with --human-scores.")
        if heuristic == BY_HUMAN_SCORE:
            raise UsageError(notes[-1])
        names.remove(BY_HUMAN_SCORE)
    return names, notes


def _schedule_notes(schedule: Schedule, rounds: int, repeats: int, names: Sequence[str], pool: int) -> list[str]:
    notes = {
        f"With fewer than {_FEW_REPEATS} repeats, the intervals are too narrow.": 1 < repeats < _FEW_REPEATS,
        f"The pool is used up after round {schedule.rounds}.": schedule.rounds < rounds,
        f"The shortlist holds the whole pool, so {COMBINED} is the same as pr-difficulty. Lower --candidates.": (
            COMBINED in names and schedule.shortlist(pool) >= pool
        ),
    }
    return [note for note, applies in notes.items() if applies]


def _difficulties(
    sets: Sets, eligible: Indices, names: Sequence[str], tables: Sequence[ScoreTable | None], progress: Progress | None
) -> tuple[Floats, list[str]]:
    """Each image's predicted and human score, where one of the heuristics `names` needs them."""
    refs, difficulty, notes = [sets.refs[at] for at in eligible], np.zeros((2, len(sets.refs))), []
    for values, table, users in zip(difficulty, tables, (BY_PREDICTED_SCORE, [BY_HUMAN_SCORE]), strict=True):
        if set(names) & set(users):
            values[eligible], own_notes = inputs.difficulty_of(refs, table, "the pool's images", progress)
            notes += own_notes
    return difficulty, notes


def _draw(sets: Sets, keep_labels: int | None, generator: np.random.Generator) -> tuple[Flags, Indices]:
    """Which labelled images keep their labels, and the pool's rows in a random order."""
    kept = np.ones(len(sets.labelled), bool)
    if keep_labels is not None:
        kept = draw_labelled(sets.labels, keep_labels, generator)
    return kept, generator.permutation(np.concatenate([sets.labelled[~kept], sets.pool]))


def _train(
    name: str,
    sets: Sets,
    kept: Flags,
    waiting: Indices,
    difficulty: Floats,
    schedule: Schedule,
    progress: Progress | None,
) -> list[Course]:
    features, pool = sets.features[sets.labelled[kept]], Pool(sets.features[waiting], *difficulty[:, waiting])
    columns = track(sets.labels[kept].T, "Classes", len(sets.classes), progress)
    return [train_class(name, features, has_class, pool, schedule) for has_class in columns]


def _pool_labels(sets: Sets, kept: Flags, waiting: Indices, courses: Sequence[Course]) -> pl.DataFrame:
    values = margins(sets.features[waiting], np.array([course.models[-1] for course in courses]))
    best = np.arange(len(courses)) == values.argmax(1)[:, None]
    has_one_label = (sets.labels[kept].sum(1) == 1).all()
    given = best if has_one_label else values > 0
    rows, numbers = np.nonzero(given | (best & ~given.any(1, keepdims=True)))
    table = pl.DataFrame(
        {
            "image": [sets.refs[at].id for at in waiting[rows]],
            "label": pl.Series(sets.classes).gather(numbers),
            "confidence": expit(values[rows, numbers]),
            "round": pl.Series(np.array([course.taken_in for course in courses])[numbers, rows]).replace(0, None),
        }
    )
    table = table.with_columns(pl.when(pl.Series(given[rows, numbers])).then(pl.exclude("image")))
    return table[np.lexsort((numbers, waiting[rows]))]
