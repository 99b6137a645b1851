"""Gather trials from a study folder, a log, or many logs."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from howhard.core.errors import HowhardError, UsageError, some_of
from howhard.core.files import StrPath, is_system_litter
from howhard.data.tables.join import one_name_each
from howhard.data.tables.spelling import one_spelling_each, spelling_key
from howhard.data.tables.writer import require_table_path
from howhard.study.database import Study, is_study, open_study
from howhard.study.exporting import trial_table
from howhard.study.grading.logs import read_log
from howhard.study.settings import Design

TrialSources = StrPath | Sequence[StrPath] | pl.DataFrame

SET_ASIDE = {
    "not_a_trial": "Rows that are not trials",
    "practice": "Practice trials",
    "interrupted": "Trials spoiled by a held key, a hidden tab or a reload",
    "unanswered": "Trials with no time or no response",
}
_LOG_ENDINGS = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet"}


@dataclass(frozen=True)
class Trials:
    answers: pl.DataFrame
    """`participant`, `image`, `target`, `present`, `role`, `correct` and `rt_s`."""
    images: pl.Series
    """Every image that should get a row, answered or not."""
    set_aside: dict[str, int]
    design: Design | None
    pictures: dict[str, Path]
    """The file that participants saw, for each image of a study folder."""
    notes: tuple[str, ...] = ()


def read_trials(source: TrialSources, columns: Mapping[str, str], where: Mapping[str, str], unit: str | None) -> Trials:
    if isinstance(source, pl.DataFrame):
        return _from_logs([_with_people(read_log(source, columns, where, unit), "The table")])
    paths = [Path(path) for path in ([source] if isinstance(source, str | os.PathLike) else source)]
    if any(map(is_study, paths)):
        if len(paths) > 1:
            # Each study has its own p0001, and they are different people.
            raise UsageError("A study folder is scored on its own, without other folders or files.")
        with open_study(paths[0]) as study:
            if (table := trial_table(study)).is_empty():
                raise HowhardError(f"Nobody has answered in {paths[0]} yet. Run `howhard study serve` first.")
            return _gathered(read_log(table, columns, where, unit), study)
    files = _log_files(paths)
    logs = [
        _with_people(read_log(file, columns, where, unit), str(file), is_one_person=len(files) > 1) for file in files
    ]
    return _from_logs(logs)


def _from_logs(logs: list[pl.DataFrame]) -> Trials:
    """Logs come from many computers and hands, which may spell one image or class in several ways."""
    rows = pl.concat(logs)
    targets, notes = one_spelling_each(rows["target"])
    trials = _gathered(rows.with_columns(one_name_each(rows["image"]), targets))
    return replace(trials, notes=(*_doubts_about_ids(logs), *notes))


def _doubts_about_ids(logs: list[pl.DataFrame]) -> Iterator[str]:
    """An id is opaque, so it is never respelled."""
    files = Counter(name for log in logs for name in log["participant"].drop_nulls().unique())
    if shared := sorted(name for name, count in files.items() if count > 1):
        yield f"Each of these ids is in several files, and was taken for one person: {some_of(shared)}."
    keys = {name: spelling_key(name).casefold() for name in sorted(files)}
    uses = Counter(keys.values())
    if alike := [repr(name) for name, key in keys.items() if uses[key] > 1]:
        yield f"These participant ids look alike, but were taken to differ: {some_of(alike, 6)}."


def _log_files(paths: Sequence[Path]) -> list[Path]:
    """Each file once. A folder stands for the tables directly inside it."""
    files = []
    for path in paths:
        inside = sorted(filter(_is_log, path.iterdir())) if path.is_dir() else [path]
        if not inside:
            raise HowhardError(f"{path} holds neither a study nor CSV, JSON or Parquet files of trials.")
        files += inside
    if not files:
        raise UsageError("Give at least one file of trials.")
    return list({file.resolve(): file for file in files}.values())


def _is_log(path: Path) -> bool:
    return path.suffix.lower() in _LOG_ENDINGS and not is_system_litter(path.name)


def _with_people(rows: pl.DataFrame, source: str, *, is_one_person: bool = False) -> pl.DataFrame:
    if rows["participant"].is_not_null().any():
        return rows
    if not is_one_person:
        raise HowhardError(
            f"{source} has no 'participant' column. Name it with --participant-column, "
            "or give one file for each person."
        )
    return rows.with_columns(participant=pl.lit(source))


def _gathered(rows: pl.DataFrame, study: Study | None = None) -> Trials:
    reason = pl.col("set_aside")
    counts = dict(rows["set_aside"].value_counts().iter_rows())
    pictures = study.scored_pictures() if study else {}
    asked = rows.filter(reason.is_null() | reason.is_in(["interrupted", "unanswered"]))["image"]
    images = pl.concat([asked, pl.Series(list(pictures), dtype=pl.String)]).unique().sort()
    answers = rows.filter(reason.is_null()).drop("set_aside")
    # Enums make the many groupings that follow cheap.
    people, image_type = pl.Enum(answers["participant"].unique().sort()), pl.Enum(images)
    return Trials(
        answers=answers.cast({"participant": people, "image": image_type}),
        images=images.cast(image_type),
        set_aside={name: counts.get(name, 0) for name in SET_ASIDE},
        design=study.design if study else None,
        pictures=pictures,
    )


def require_separate_output(paths: Sequence[Path], output: Path) -> None:
    """Call before scoring. Raw trials cannot be collected again, so scores must never replace them."""
    require_table_path(output, [] if any(map(is_study, paths)) else _log_files(paths))
