"""Grow a small labelled set from an unlabelled pool: section 5 of the paper."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, UsageError, require_choice, require_extra
from howhard.core.files import StrPath
from howhard.core.progress import Progress, track
from howhard.core.statistics import MIN_ROWS, Floats, Indices
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.reader import read_dataset
from howhard.data.sources.finder import Sources
from howhard.data.tables.scores import Scores, ScoreTable, read_scores
from howhard.networks.naming import backbone_spec
from howhard.self_training.heuristics import (
    BASELINE,
    BY_HUMAN_SCORE,
    BY_PREDICTED_SCORE,
    COMBINED,
    HEURISTICS,
    Course,
    Images,
    Schedule,
)
from howhard.self_training.pools import Sets, draw_labelled, gather_sets, pool_refs
from howhard.self_training.ranking import measure_heuristic
from howhard.self_training.result import SelfTraining
from howhard.training import labelled as inputs
from howhard.training.labelled import Flags

MAX_ROUNDS = MAX_REPEATS = 1000
MAX_PER_ROUND = 1_000_000

_PAPER_PER_ROUND = 50


def self_train(
    labelled: StrPath | Dataset,
    pool: Sources | Dataset | None = None,
    test: StrPath | Dataset | None = None,
    *,
    preset: str | None = None,
    scores: Scores | None = None,
    human_scores: Scores | None = None,
    heuristic: str = "hi-confidence",
    compare: bool = False,
    per_round: int | None = None,
    rounds: int = 20,
    candidates: float = 2000,
    centring: float = 0,
    difficulty_prior: bool = False,
    keep_labels: int | None = None,
    repeats: int = 1,
    backbone: str | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | None = None,
) -> SelfTraining:
    """Label a pool of images from a few labelled ones, with a classifier that also learns from its own predictions.

    Args:
        labelled: An annotated dataset, with one label or several an image.
        pool: The images to label: anything that `score` takes, or a dataset, whose labels are ignored.
        test: Labelled images on which to measure mAP, with the pool and without.
        preset: `paper` runs the paper's protocol: an SVM for each class, on a CNN's last hidden layer.
        scores: Predicted difficulty, where it is used. By default, the default model scores the images.
        human_scores: People's scores, for `gt-difficulty`.
        heuristic: Which images a round takes: `hi-confidence`, `lo-confidence`, `pr-difficulty`, `gt-difficulty`,
            `lo-confidence+pr-difficulty`, `rand` or `none`.
        compare: Measure every heuristic on `test`.
        per_round: How many images a round takes. By default the rounds share out the pool; the preset takes 50.
        rounds: The most rounds to run.
        candidates: How many of the least confident images the combined heuristic shortlists. Below 1, a share.
        centring: With the preset, move each SVM's threshold this part of the way to the middle of its two sides.
        difficulty_prior: Let predicted difficulty bear on how many classes an image is thought to hold.
        keep_labels: For an experiment, hide the labels of all but so many images. The rest join the pool.
        repeats: Draw those images so many times.
        backbone: A timm or transformers model, or an ONNX file. By default DINOv2-small, or the preset's CNN.
        seed: Fixes every random choice.
        device: Where the backbone runs.
        progress: Called with a stage's name, the work done and its total.

    Returns:
        The pool's labels, and the measurements if there was a test set.

    Example:
        >>> import polars as pl
        >>> from pathlib import Path
        >>> first, second, *rest = sorted(map(str, Path("photos").iterdir()))
        >>> pl.DataFrame({"image": [first, second], "label": ["one", "other"]}).write_csv("known.csv")
        >>> howhard.self_train("known.csv", rest).table.columns
        ['image', 'label', 'confidence', 'round']
    """
    require_extra("train", "self-train", "sklearn")
    from howhard.self_training.across_classes import train_across_classes
    from howhard.self_training.per_class import train_per_class

    backbone = inputs.backbone_for(preset, backbone)
    _check_settings(per_round, rounds, candidates, repeats, keep_labels)
    notes = _check_method(preset, centring, difficulty_prior)
    names = _heuristics_to_run(heuristic, compare, human_scores, notes)
    needs_predicted = difficulty_prior or not set(names).isdisjoint(BY_PREDICTED_SCORE)
    if scores is not None and not needs_predicted:
        notes.append(f"{heuristic} takes no account of `scores=`; see `heuristic=`.")
    if test is None and (compare or repeats > 1):
        raise UsageError("Comparing and repeating need a test set to measure on; see `test=`.")
    if pool is None and keep_labels is None:
        raise UsageError("Give a pool of unlabelled images, or hide some labels with `keep_labels=`.")
    predicted, human = (None if table is None else read_scores(table) for table in (scores, human_scores))
    known, known_notes = inputs.with_files(read_dataset(labelled))
    held_out, test_notes = (None, []) if test is None else inputs.with_files(read_dataset(test))
    unknown, pool_notes = pool_refs(pool)
    inputs.learnable_classes(known)
    if keep_labels is not None:
        inputs.require_count("keep_labels", keep_labels, len(known))

    spec = backbone_spec(backbone, pooling="last" if preset else "statistics")
    sets = gather_sets(known, unknown, held_out, spec, device, progress)
    notes += known_notes + pool_notes + test_notes + sets.notes
    draws = [_draw(sets, keep_labels, np.random.default_rng([seed, repeat])) for repeat in range(repeats)]
    if not (pool_size := len(draws[0][1])):
        raise HowhardError(" ".join(["The pool is empty.", *sets.notes]))
    step = per_round or (_PAPER_PER_ROUND if preset else math.ceil(pool_size / rounds))
    schedule = Schedule(step, min(rounds, math.ceil(pool_size / step)), candidates)
    notes += _schedule_notes(schedule, rounds if per_round or preset else 0, repeats, names, pool_size)

    scored = np.concatenate([sets.labelled, sets.pool]) if keep_labels or difficulty_prior else sets.pool
    by_model = _difficulty(sets, scored if needs_predicted else None, predicted, notes, progress)
    by_people = _difficulty(sets, scored if BY_HUMAN_SCORE in names else None, human, notes, progress)
    learn = (
        partial(train_per_class, centring=centring)
        if preset
        else partial(train_across_classes, difficulty_prior=difficulty_prior)
    )
    models: dict[str, list[Floats]] = {name: [] for name in names}
    for repeat, name in track(product(range(repeats), names), "Self-training", repeats * len(names), progress):
        kept, waiting = draws[repeat]
        given, left = (Images(sets.features[at], by_model[at], by_people[at]) for at in (sets.labelled[kept], waiting))
        course = learn(name, given, sets.labels[kept], left, schedule)
        models[name].append(course.models)
        if (repeat, name) == (0, heuristic):
            labels = _pool_labels(sets, kept, waiting, course)
    measured = [] if test is None else track(names, "Measuring mAP", len(names), progress)
    counts = dict(labels["label"].value_counts().iter_rows())
    return SelfTraining(
        dataset=str(known.source),
        backbone=spec.name,
        preset=preset,
        heuristic=heuristic,
        labelled=int(draws[0][0].sum()),
        pool=pool_size,
        test=len(sets.test),
        per_round=schedule.per_round,
        rounds=schedule.rounds,
        candidates=candidates,
        centring=centring if preset else 0,
        difficulty_prior=difficulty_prior,
        repeats=repeats,
        classes={name: counts.get(name, 0) for name in sets.classes},
        heuristics={name: measure_heuristic(sets, name, models[name]) for name in measured},
        failed_images=sets.failed_images,
        notes=tuple(dict.fromkeys(notes)),
        table=labels,
        inputs=inputs.files_of(known, pool, held_out, predicted, human),
    )


def _check_settings(
    per_round: int | None, rounds: int, candidates: float, repeats: int, keep_labels: int | None
) -> None:
    if per_round is not None:
        inputs.require_count("per_round", per_round, MAX_PER_ROUND)
    inputs.require_count("rounds", rounds, MAX_ROUNDS)
    inputs.require_count("repeats", repeats, MAX_REPEATS)
    if not 0 < candidates < math.inf:
        raise UsageError(f"`candidates=` must be a number of images, or a share below 1, not {candidates}.")
    if repeats > 1 and keep_labels is None:
        raise UsageError("Repeats draw the labelled set anew, so they need `keep_labels=`.")


def _check_method(preset: str | None, centring: float, difficulty_prior: bool) -> list[str]:
    if not 0 <= centring <= 1:
        raise UsageError(f"`centring=` must be from 0 to 1, not {centring}.")
    if preset and difficulty_prior:
        raise UsageError("`difficulty_prior=True` belongs to the default method, not to `preset='paper'`.")
    unused = "`centring=` has no effect without `preset='paper'`: the default method finds its own thresholds."
    return [unused] if centring and not preset else []


def _heuristics_to_run(heuristic: str, compare: bool, human_scores: Scores | None, notes: list[str]) -> list[str]:
    require_choice("heuristic", heuristic, HEURISTICS)
    names = [name for name in HEURISTICS if compare or name in (BASELINE, heuristic)]
    if BY_HUMAN_SCORE in names and human_scores is None:
        notes.append(f"{BY_HUMAN_SCORE} needs people's scores for the pool. Give them with `human_scores=`.")
        if heuristic == BY_HUMAN_SCORE:
            raise UsageError(notes[-1])
        names.remove(BY_HUMAN_SCORE)
    return names


def _schedule_notes(schedule: Schedule, rounds: int, repeats: int, names: Sequence[str], pool: int) -> list[str]:
    notes = {
        f"Intervals over the repeats take {MIN_ROWS} or more of them.": 1 < repeats < MIN_ROWS,
        f"The pool is used up after round {schedule.rounds}.": schedule.rounds < rounds,
        f"The shortlist holds the whole pool, so {COMBINED} is the same as pr-difficulty. Lower `candidates=`.": (
            COMBINED in names and schedule.shortlist(pool) >= pool
        ),
    }
    return [note for note, applies in notes.items() if applies]


def _difficulty(
    sets: Sets, rows: Indices | None, table: ScoreTable | None, notes: list[str], progress: Progress | None
) -> Floats:
    """A score for each image of `sets`, which is 0 outside the `rows` that need one."""
    values = np.zeros(len(sets.refs))
    if rows is not None:
        values[rows], own = inputs.difficulty_of([sets.refs[at] for at in rows], table, "the pool's images", progress)
        notes += own
    return values


def _draw(sets: Sets, keep_labels: int | None, generator: np.random.Generator) -> tuple[Flags, Indices]:
    """Which labelled images keep their labels, and the pool's rows in a random order."""
    kept = np.ones(len(sets.labelled), bool)
    if keep_labels is not None:
        kept = draw_labelled(sets.labels, keep_labels, generator)
    return kept, generator.permutation(np.concatenate([sets.labelled[~kept], sets.pool]))


def _pool_labels(sets: Sets, kept: Flags, waiting: Indices, course: Course) -> pl.DataFrame:
    best = np.arange(len(sets.classes)) == course.confidence.argmax(1)[:, None]
    has_one_label = (sets.labels[kept].sum(1) == 1).all()
    given = best if has_one_label else course.confidence > 0.5
    rows, numbers = np.nonzero(given | (best & ~given.any(1, keepdims=True)))
    table = pl.DataFrame(
        {
            "image": [sets.refs[at].id for at in waiting[rows]],
            "label": pl.Series(sets.classes).gather(numbers),
            "confidence": course.confidence[rows, numbers],
            "round": pl.Series(course.taken_in[rows, numbers]).replace(0, None),
        }
    )
    table = table.with_columns(pl.when(pl.Series(given[rows, numbers])).then(pl.exclude("image")))
    return table[np.lexsort((numbers, waiting[rows]))]
