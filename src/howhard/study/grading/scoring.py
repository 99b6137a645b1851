"""From trials to a score table, with an account of what was removed and how far people agree."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.results import BULK, Result
from howhard.core.statistics import Floats, kendall_tau
from howhard.data.tables.scores import ScoreTable
from howhard.study.grading.agreement import Agreement, measure_agreement
from howhard.study.grading.cleaning import Cleaned, Removal, clean, image_scores, weigh
from howhard.study.grading.settings import Cleaning
from howhard.study.grading.trials import Trials, TrialSources, read_trials
from howhard.study.settings import Design

MIN_ANSWERS_TO_DOUBT = 3


@dataclass(frozen=True)
class Exclusion:
    participant: str
    accuracy: float | None
    n_answers: int
    mean_time: float | None
    rule: str


@dataclass(frozen=True)
class DoubtfulQuestion:
    """Most reliable people got it wrong, so its label may be what is wrong."""

    image: str
    target: str | None
    present: bool | None
    wrong: int
    n_answers: int


@dataclass(frozen=True)
class Sensitivity:
    """Kendall's τ between the scores and those that one other setting would give."""

    setting: str
    value: float | str
    tau: float | None


@dataclass(frozen=True, eq=False)
class StudyScores(Result):
    trials: int
    """Answers that went into the cleaning. The rows in `set_aside` are not among them."""
    trials_kept: int
    people: int
    people_kept: int
    images: int
    images_scored: int
    accuracy: float | None
    """Of the answers that were kept."""
    has_checks: bool
    """Whether there were check questions for the accuracy rule to use."""
    set_aside: dict[str, int]
    removed: tuple[Removal, ...]
    excluded: tuple[Exclusion, ...]
    agreement: Agreement
    doubtful_questions: tuple[DoubtfulQuestion, ...]
    sensitivity: tuple[Sensitivity, ...]
    cleaning: Cleaning
    shift_used: float
    notes: tuple[str, ...]
    table: ScoreTable = field(metadata=BULK, repr=False)
    """`image`, `score`, `n_answers` and `standard_error`."""
    times: Floats = field(metadata=BULK, repr=False)
    """Every answer's time in seconds, before cleaning."""
    design: Design | None = field(metadata=BULK, repr=False)
    pictures: dict[str, Path] = field(metadata=BULK, repr=False)


def score(
    trials: TrialSources,
    cleaning: Cleaning | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    seed: int = 0,
) -> StudyScores:
    """Clean trials into a score for each image.

    `trials` is a study folder, a table, or tables with one person in each. `columns` gives a file's own
    headers for `participant`, `image`, `rt`, `correct` and `target`. `where` keeps only the rows that
    have those values under those headers. `time_unit` is `s` or `ms`, for when a file leaves it in doubt.
    """
    cleaning = cleaning or Cleaning()
    read = read_trials(trials, columns or {}, where or {}, time_unit)
    cleaned = clean(read.answers, cleaning)
    _require_answers(read, cleaned)
    weighed, shift = weigh(cleaned.answers, cleaning)
    table = image_scores(weighed, read.images, cleaning)
    excluded = cleaned.people.filter(pl.col("rule").is_not_null()).sort("participant")
    return StudyScores(
        trials=read.answers.height,
        trials_kept=weighed.height,
        people=cleaned.people.height,
        people_kept=cleaned.people.height - excluded.height,
        images=table.height,
        images_scored=table["score"].count(),
        accuracy=weighed.select(pl.col("correct").mean()).item(),
        has_checks=bool((read.answers["role"] == "check").any()),
        set_aside=read.set_aside,
        removed=cleaned.removed,
        excluded=tuple(Exclusion(**row) for row in excluded.iter_rows(named=True)),
        agreement=measure_agreement(weighed, seed),
        doubtful_questions=_doubtful_questions(weighed),
        sensitivity=tuple(_sensitivity(read, cleaning, table["score"])),
        cleaning=cleaning,
        shift_used=shift,
        notes=(*read.notes, *_notes(read, weighed, table, cleaning)),
        table=ScoreTable(table, "the study's scores"),
        times=read.answers["rt_s"].to_numpy(),
        design=read.design,
        pictures=read.pictures,
    )


def _require_answers(read: Trials, cleaned: Cleaned) -> None:
    if read.answers.is_empty():
        counts = ", ".join(f"{count:,} {why.replace('_', ' ')}" for why, count in read.set_aside.items() if count)
        raise HowhardError(f"There is no answer to score. The rows are: {counts}.")
    if cleaned.answers.is_empty():
        counts = "; ".join(f"{rule.description}: {rule.trials:,}" for rule in cleaned.removed if rule.trials)
        raise HowhardError(
            f"The cleaning removed all {read.answers.height:,} answers ({counts}). "
            "Check the time unit, or relax that rule; see `howhard study score --help`."
        )


def _doubtful_questions(answers: pl.DataFrame) -> tuple[DoubtfulQuestion, ...]:
    share = pl.col("wrong") / pl.col("n_answers")
    questions = (
        answers.group_by("image", "target", "present")
        .agg(wrong=pl.col("correct").not_().sum(), n_answers=pl.len())
        .filter(share > 0.5, pl.col("n_answers") >= MIN_ANSWERS_TO_DOUBT)
        .sort(share, "n_answers", "image", "target", descending=[True, True, False, False])
    )
    return tuple(DoubtfulQuestion(**row) for row in questions.iter_rows(named=True))


def _sensitivity(read: Trials, cleaning: Cleaning, scores: pl.Series) -> Iterator[Sensitivity]:
    others = (
        replace(cleaning, shift=10),
        replace(cleaning, shift=0),
        replace(cleaning, wrong_penalty=0),
        replace(cleaning, wrong_penalty=2),
        replace(cleaning, min_time=0.2),
        replace(cleaning, method="log" if cleaning.method == "paper" else "paper"),
    )
    trials = read.answers.select("participant", "image", "role", "correct", "rt_s")
    for other in others:
        for setting, value in vars(other).items() - vars(cleaning).items():
            tau = math.nan
            if (answers := clean(trials, other).answers).height:
                rival = image_scores(weigh(answers, other)[0], read.images, other)["score"]
                both = pl.DataFrame({"ours": scores, "rival": rival}).drop_nulls()
                tau = kendall_tau(both["ours"], both["rival"])
            yield Sensitivity(setting, value, None if math.isnan(tau) else tau)


def _notes(read: Trials, weighed: pl.DataFrame, table: pl.DataFrame, cleaning: Cleaning) -> Iterator[str]:
    if len(lost := table.filter(n_answers=0)["image"]):
        yield f"{len(lost):,} of the images have no answer left, and so no score: {some_of(lost)}."
    constant = weighed.group_by("participant").agg((pl.col("z") == 0).all()).filter("z")["participant"]
    if len(constant):
        yield (
            f"{len(constant):,} of the people have times that are all equal; "
            f"each of their answers counts as average: {some_of(constant.sort())}."
        )
    if unjudged := weighed["correct"].null_count():
        yield (
            f"{unjudged:,} answers do not say whether they were correct, so the accuracy rule and the "
            "penalty for wrong answers were not applied to them. Name the column with --correct-column."
        )
    if repeats := weighed.height - weighed.n_unique(["participant", "image", "target", "rt_s"]):
        yield f"{repeats:,} answers repeat another's person, image, target and time, and were all counted."
    if read.design and read.design.min_accuracy != cleaning.min_accuracy:
        yield (
            f"The study was run with --min-accuracy {read.design.min_accuracy:g}, "
            f"but scored with {cleaning.min_accuracy:g}."
        )
