"""Gather trials from a study folder, a log, or many logs."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

import polars as pl

from howhard.core.errors import HowhardError, UsageError
from howhard.core.file_names import table_name
from howhard.core.files import StrPath
from howhard.data.tables.cells import MISSING
from howhard.data.tables.names import one_name_each
from howhard.data.tables.reader import is_frame
from howhard.data.tables.spelling import one_spelling_each
from howhard.study.database import is_study, open_study
from howhard.study.exporting import StudyTable, trial_table
from howhard.study.grading.adjustment import COVARIATE
from howhard.study.grading.logs import jatos, plain
from howhard.study.grading.logs.opening import log_files, open_log
from howhard.study.grading.logs.people import name_people
from howhard.study.grading.logs.reading import Choices, Log, read_log
from howhard.study.grading.logs.screens import IS_MARKED, KIND, trial_kinds
from howhard.study.grading.logs.sheet import DoubtError, NoTrialsError
from howhard.study.grading.logs.units import seconds
from howhard.study.grading.remarks import Remark
from howhard.study.settings import Design

TrialSources = StrPath | Sequence[StrPath] | pl.DataFrame | StudyTable

SET_ASIDE = {
    "not_selected": "Rows that were not selected",
    "not_a_trial": "Rows that are not trials",
    "copied": "Answers that are in another file too",
    "practice": "Practice trials",
    "interrupted": "Trials spoiled by a held key, a hidden tab or the like",
    "unanswered": "Trials with no time or no response",
}


@dataclass(frozen=True)
class Recognised:
    """How one program's logs were read. Each tuple holds the headers that were used."""

    program: str
    files: int
    participant: tuple[str, ...]
    image: tuple[str, ...]
    rt: tuple[str, ...]
    correct: tuple[str, ...]
    screens: tuple[str, ...]
    """The kinds of screen that were taken for trials, where the program tells them apart."""


@dataclass(frozen=True)
class SkippedFile:
    file: str
    reason: str
    failed: bool
    """It may hold trials, which could not be read. Otherwise it is sound and has none, like a summary."""


@dataclass(frozen=True)
class Trials:
    answers: pl.DataFrame
    """`participant`, `image`, `target`, `present`, `role`, `correct`, `rt_s`, and any columns to adjust for."""
    images: pl.Series
    """Every image that should get a row, answered or not."""
    set_aside: dict[str, int]
    recognised: tuple[Recognised, ...]
    remarks: tuple[Remark, ...]
    defaults: Mapping[str, float]
    """Settings of `Cleaning` that suit the source."""
    file_notes: tuple[str, ...]
    skipped: tuple[SkippedFile, ...] = ()
    design: Design | None = None
    pictures: dict[str, Path] = field(default_factory=dict)
    """The file that participants saw, for each image of a study folder."""


def paths_of(source: TrialSources) -> list[Path]:
    if isinstance(source, str | os.PathLike):
        return [Path(source)]
    if isinstance(source, StudyTable | pl.DataFrame) or is_frame(source):
        return []
    return [Path(path) for path in source]


def read_trials(source: TrialSources, choices: Choices) -> Trials:
    source = source.frame if isinstance(source, StudyTable) else source
    if is_frame(source):
        return _gathered({"the table": read_log(open_log(cast("pl.DataFrame", source), ()), choices)}, choices)
    if any(map(is_study, paths := paths_of(source))):
        if len(paths) > 1:
            # Each study has its own p0001, and they are different people.
            raise UsageError("A study folder is scored on its own, without other folders or files.")
        return _from_study(paths[0], choices)
    logs, skipped = _read_files(log_files(paths), choices)
    return replace(_gathered(logs, choices), skipped=skipped)


def _from_study(folder: Path, choices: Choices) -> Trials:
    with open_study(folder) as study:
        if (table := trial_table(study)).is_empty():
            raise HowhardError(f"Nobody has answered in {folder} yet. Run `howhard study serve` first.")
        design, pictures = study.design, study.scored_pictures()
    log = read_log(open_log(table, ()), replace(choices, time_unit="s"))
    trials = _gathered({"the study": log}, replace(choices, time_unit="s"), [*pictures])
    defaults = {"min_accuracy": design.min_accuracy}
    return replace(trials, recognised=(), defaults=defaults, design=design, pictures=pictures)


def _read_files(files: list[Path], choices: Choices) -> tuple[dict[str, Log], tuple[SkippedFile, ...]]:
    """A file goes by its name within the folder that holds them all."""
    root = os.path.commonpath([jatos.sitting_of(file.absolute()).parent for file in files])
    logs: dict[str, Log] = {}
    errors: dict[str, HowhardError] = {}
    sizes = {}
    for file in files:
        name = table_name(file.absolute().relative_to(root).as_posix())
        try:
            logs[name] = read_log(open_log(file, choices.columns.values()), choices)
        except HowhardError as error:
            if not file.exists():
                raise
            errors[name], sizes[name] = error, file.stat().st_size
    # What stops as many files as were read is no stray fault.
    doubts = [error for error in errors.values() if isinstance(error, DoubtError)]
    if len(doubts) >= len(logs):
        raise next(iter(doubts), errors[max(errors, key=sizes.__getitem__)])
    return logs, tuple(SkippedFile(name, str(why), not isinstance(why, NoTrialsError)) for name, why in errors.items())


def _gathered(logs: Mapping[str, Log], choices: Choices, more_images: Sequence[str] = ()) -> Trials:
    rows = pl.concat(
        log.responses.sort("row", maintain_order=True).with_columns(
            file=pl.lit(name), owner=pl.lit(jatos.sitting_of(Path(name)).as_posix())
        )
        for name, log in logs.items()
    )
    # Logs come from many computers and hands, which may spell one image or class in several ways.
    targets, respelled = one_spelling_each(rows["target"])
    rows = _trials_among(rows.with_columns(one_name_each(rows["image"]), targets, kind=KIND))
    counts = Counter(dict(rows["set_aside"].value_counts().iter_rows()))
    answers = rows.filter(pl.col("set_aside").is_null())
    _require_people(answers, logs, choices)
    answers = answers.with_columns(rt_s=seconds(answers, choices.time_unit))
    people, remarks = name_people(answers, trust_ids="participant" in choices.columns)
    counts["copied"], counts["not_selected"] = people.null_count(), sum(log.not_selected for log in logs.values())
    counts["not_a_trial"] = sum(log.rows for log in logs.values()) - rows.height - counts["not_selected"]
    asked = rows.filter(pl.col("set_aside").ne_missing("practice"))["image"]
    images = pl.concat([asked, pl.Series(more_images, dtype=pl.String)]).unique().sort()
    # Enums make the many groupings that follow cheap.
    person_type, image_type = pl.Enum(people.drop_nulls().unique().sort()), pl.Enum(images)
    kept = answers.select(
        people.cast(person_type),
        pl.col("image").cast(image_type),
        *("target", "present", "role", "correct", "rt_s"),
        *(_numbers_or_text(column) for column in answers if column.name.startswith(COVARIATE)),
    )
    return Trials(
        answers=kept.drop_nulls("participant"),
        images=images.cast(image_type),
        set_aside={name: counts[name] for name in SET_ASIDE},
        recognised=tuple(_recognised(logs, answers)),
        remarks=(*remarks, *map(Remark, respelled)),
        defaults={name: value for log in logs.values() for name, value in log.defaults.items()},
        file_notes=tuple(note for log in logs.values() for note in log.notes),
    )


def _trials_among(responses: pl.DataFrame) -> pl.DataFrame:
    """One row for each trial, with `set_aside` saying why it is not an answer, or null if it is one."""
    is_timed, correct = pl.col("time").is_not_null(), pl.col("correct")
    kinds = trial_kinds(responses.filter(is_timed, ~pl.col("is_practice")))
    is_trial = pl.col("kind").is_in(kinds) if kinds else ~pl.col("is_practice")
    is_marked = (pl.col("program") == plain.NAME) | IS_MARKED.over("kind")
    lacks_mark = correct.is_null() & correct.is_not_null().any().over("file", "kind")
    trials = responses.filter(is_trial | (pl.col("is_practice") & is_timed)).with_columns(
        pl.when(is_marked).then(correct)
    )
    trials = trials.with_columns(
        set_aside=pl.when("is_practice")
        .then(pl.lit("practice"))
        .when("is_interrupted")
        .then(pl.lit("interrupted"))
        .when(~is_timed | lacks_mark)
        .then(pl.lit("unanswered"))
    )
    if trials["kind"].n_unique() == 1:
        return trials
    return trials.sort("set_aside", maintain_order=True).unique(["file", "row"], keep="first", maintain_order=True)


def _require_people(answers: pl.DataFrame, logs: Mapping[str, Log], choices: Choices) -> None:
    """A lone file with no ids is one person's only if a program wrote it so."""
    log, *others = logs.values()
    if others or choices.one_person_per_file or answers.is_empty() or answers["id"].count():
        return
    is_one_run = log.program != plain.NAME and not answers["image"].is_duplicated().any()
    if not is_one_run and not (answers["run"] != "").any():
        raise DoubtError(
            f"{log.source} has no 'participant' column with ids in it. Name it with `columns={{'participant': …}}`, "
            "or give `one_person_per_file=True`."
        )


def _numbers_or_text(cells: pl.Series) -> pl.Series:
    numbers = cells.str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(None)
    is_gap = cells.str.to_lowercase().is_in(MISSING).fill_null(True)
    return numbers if (numbers.is_not_null() | is_gap).all() else cells


def _recognised(logs: Mapping[str, Log], answers: pl.DataFrame) -> Iterator[Recognised]:
    used = answers.select(
        "program",
        "file",
        "time_column",
        pl.col("screen").str.strip_chars(),
        pl.when(pl.col("correct").is_not_null()).then("correct_column"),
    ).unique()
    for (program,), own in used.sort("program").group_by("program", maintain_order=True):
        read = [logs[name] for name in own["file"].unique()]
        headers: tuple[Iterable[str | None], ...] = (
            [log.person_column for log in read],
            [header for log in read for header in log.image_columns],
            *(own[name] for name in ("time_column", "correct_column", "screen")),
        )
        yield Recognised(program, len(read), *(tuple(sorted({*filter(None, names)})) for names in headers))
