"""From trials to a score table, with an account of what was removed and how far people agree."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from howhard.core.errors import HowhardError
from howhard.core.files import StrPath
from howhard.core.results import BULK
from howhard.core.statistics import Floats, kendall_tau
from howhard.core.text import decoding
from howhard.data.tables.outputs import save_table, table_kind
from howhard.data.tables.scores import ScoreTable
from howhard.document.document import Document, Outcome
from howhard.study.grading import report
from howhard.study.grading.adjustment import COVARIATE
from howhard.study.grading.agreement import Agreement, measure_agreement
from howhard.study.grading.cleaning import Cleaned, Removal, clean
from howhard.study.grading.logs.reading import Choices
from howhard.study.grading.notes import remarks_on, why_nothing_is_left
from howhard.study.grading.remarks import Remark
from howhard.study.grading.settings import MIN_ANSWERS_TO_DOUBT, Cleaning, with_defaults
from howhard.study.grading.trials import Recognised, SkippedFile, Trials, TrialSources, paths_of, read_trials
from howhard.study.grading.weighing import QUESTION, image_scores, target_scores, weigh
from howhard.study.settings import Design

TARGET_SCORES = table_kind("a table of scores by target", (*QUESTION, "score", "n_answers", "standard_error"))

# A lab's own code, such as 7 or p0012, says nothing to an outsider.
_CODE = r"^[[:alpha:]]{0,3}[-_]?\d{1,4}$"


@dataclass(frozen=True)
class Exclusion:
    participant: str
    alias: str
    """What the report calls them."""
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
class StudyScores(Outcome):
    """What `howhard.study.score` returns.

    Example:
        >>> import polars as pl
        >>> trials = pl.DataFrame({"participant": "a", "image": ["x", "y", "z"], "rt_s": [1, 2, 3]})
        >>> result = howhard.study.score(trials)
        >>> result.trials_kept, result.people_kept
        (3, 1)
        >>> result.write("human.csv")
    """

    trials: int
    """Answers that went into the cleaning. The rows in `set_aside` are not among them."""
    trials_kept: int
    """Those that it left."""
    people: int
    """Everyone who gave an answer."""
    people_kept: int
    """Those who were not `excluded`."""
    images: int
    """Rows of the table."""
    images_scored: int
    """Those with an answer left."""
    accuracy: float | None
    """Of the answers that were kept."""
    has_checks: bool
    """Whether there were check questions for the accuracy rule to use."""
    recognised: tuple[Recognised, ...]
    """Which program wrote the logs, and which columns were read."""
    skipped_files: tuple[SkippedFile, ...]
    """Files that gave no trials, each with its reason."""
    where: dict[str, str]
    """The conditions that selected rows."""
    set_aside: dict[str, int]
    """Rows that are not answers, counted by why."""
    removed: tuple[Removal, ...]
    """What each cleaning rule took."""
    excluded: tuple[Exclusion, ...]
    """Each person who was left out, and by which rule."""
    adjusted_for: tuple[str, ...]
    """The columns whose effect was taken out, `present` among them."""
    by_question: bool
    """Whether an image's score weighs its questions equally, and not its answers."""
    agreement: Agreement
    """How far people agree, and how reliable the scores are."""
    doubtful_questions: tuple[DoubtfulQuestion, ...]
    """Those that most people got wrong, the worst first."""
    sensitivity: tuple[Sensitivity, ...]
    """How far the order depends on each setting."""
    cleaning: Cleaning
    """The settings that were used, with the source's own defaults filled in."""
    shift_used: float
    """The shift, once raised to lift the lowest value to 1."""
    notes: tuple[str, ...]
    """What to know about the trials. Unlike the report, these name people and files."""
    remarks: tuple[Remark, ...] = field(metadata=BULK, repr=False)
    """Notes with their private part set apart, for the report."""
    table: ScoreTable = field(metadata=BULK, repr=False)
    """`image`, `score`, `n_answers` and `standard_error`."""
    targets: pl.DataFrame = field(metadata=BULK, repr=False)
    """The same for each `image`, `target` and `present`."""
    times: Floats = field(metadata=BULK, repr=False)
    """Every answer's time in seconds, before cleaning."""
    design: Design | None = field(metadata=BULK, repr=False)
    """A study folder's design."""
    pictures: dict[str, Path] = field(metadata=BULK, repr=False)
    """The file that participants saw, for each image of a study folder."""
    image_folder: Path | None = field(metadata=BULK, repr=False)
    """Where the report looks for a log's images."""

    @property
    def failed(self) -> int:
        """How many files could not be read."""
        return sum(file.failed for file in self.skipped_files)

    def document(self) -> Document:
        return report.document(self)

    def write(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Save the score table, as CSV, JSON Lines or Parquet."""
        self.table.write(path, overwrite=overwrite)

    def write_targets(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Save a score for each image and target."""
        save_table(self.targets, path, TARGET_SCORES, inputs=self.table.inputs, overwrite=overwrite)


def score(
    trials: TrialSources,
    cleaning: Cleaning | None = None,
    *,
    columns: Mapping[str, str | int] | None = None,
    where: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    adjust: Sequence[str] = (),
    one_person_per_file: bool = False,
    keep_practice: bool = False,
    images: StrPath | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> StudyScores:
    """Clean trials into a score for each image.

    Args:
        trials: A study folder, a log, several logs, a folder of them, or a data frame.
        cleaning: The rules, and how times become scores.
        columns: The log's own header, or its number from 1, for `participant`, `image`, `rt`, `correct`, `target`
            or `present`.
        where: Keep only the rows that have these values under these headers.
        time_unit: `s` or `ms`, for when a log leaves it in doubt.
        adjust: Columns whose effect is taken out of the scores, such as the trial's number.
        one_person_per_file: Each file is one person, whatever ids it holds.
        keep_practice: Count the rows that are labelled as practice too.
        images: The folder of a log's images, for the report.
        encoding: The code page of logs that are not Unicode.
        seed: For the random halves that measure agreement.

    Returns:
        The scores, what was removed, and how far people agree.

    Example:
        >>> import polars as pl
        >>> trials = pl.DataFrame({"participant": "a", "image": ["x", "y", "z"], "rt_s": [1, 2, 3]})
        >>> howhard.study.score(trials).table.scores.tolist()
        [2.0, 3.0, 4.0]
    """
    choices = Choices(
        {name: str(header) for name, header in (columns or {}).items()},
        {header: str(value) for header, value in (where or {}).items()},
        [adjust] if isinstance(adjust, str) else [*dict.fromkeys(adjust)],
        time_unit,
        one_person_per_file,
        keep_practice,
    )
    with decoding(encoding) as code_pages:
        read = read_trials(trials, choices)
    cleaning = with_defaults(cleaning or Cleaning(), read.defaults)
    cleaned = clean(read.answers, cleaning)
    if cleaned.answers.is_empty():
        raise HowhardError(why_nothing_is_left(read, cleaned, cleaning))
    weighed = weigh(cleaned.answers, cleaning)
    table, excluded = image_scores(weighed, read.images), _excluded(cleaned)
    remarks = [*remarks_on(read, cleaned, weighed, cleaning)]
    if renamed := [f"{one.alias} is {one.participant}" for one in excluded if one.alias != one.participant]:
        remarks.append(Remark("Excluded people go by an alias, and the result's JSON has their ids.", renamed))
    return StudyScores(
        trials=read.answers.height,
        trials_kept=cleaned.answers.height,
        people=cleaned.people.height,
        people_kept=cleaned.people.height - len(excluded),
        images=table.height,
        images_scored=table["score"].count(),
        accuracy=cleaned.answers.select(pl.col("correct").mean()).item(),
        has_checks=bool((read.answers["role"] == "check").any()),
        recognised=read.recognised,
        skipped_files=read.skipped,
        where=dict(choices.where),
        set_aside=read.set_aside,
        removed=cleaned.removed,
        excluded=excluded,
        adjusted_for=tuple(dict.fromkeys(name.removeprefix(COVARIATE) for name in weighed.covariates)),
        by_question=weighed.by_question,
        agreement=measure_agreement(weighed, seed),
        doubtful_questions=_doubtful_questions(cleaned.answers),
        sensitivity=tuple(_sensitivity(read, cleaning, table["score"])),
        cleaning=cleaning,
        shift_used=weighed.shift,
        notes=(
            *map(str, remarks),
            *dict.fromkeys([*code_pages, *read.file_notes]),
            *(f"Skipped: {file.reason}" for file in read.skipped),
        ),
        remarks=tuple(remarks),
        table=ScoreTable(table, "the study's scores", inputs=tuple(paths_of(trials))),
        targets=target_scores(weighed),
        times=read.answers["rt_s"].to_numpy(),
        design=read.design,
        pictures=read.pictures,
        image_folder=None if images is None else Path(images),
    )


def _excluded(cleaned: Cleaned) -> tuple[Exclusion, ...]:
    name = pl.col("participant").cast(pl.String)
    alias = pl.when(name.str.contains(_CODE).all()).then(name).otherwise(pl.format("Person {}", pl.row_index() + 1))
    people = cleaned.people.sort("participant").with_columns(alias=alias).drop_nulls("rule")
    return tuple(Exclusion(**row) for row in people.iter_rows(named=True))


def _doubtful_questions(answers: pl.DataFrame) -> tuple[DoubtfulQuestion, ...]:
    share = pl.col("wrong") / pl.col("n_answers")
    questions = (
        answers.group_by(QUESTION)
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
        replace(cleaning, method="paper"),
        replace(cleaning, method="adjusted" if cleaning.method == "log" else "log"),
    )
    for other in others:
        for setting, value in vars(other).items() - vars(cleaning).items():
            tau = math.nan
            if (answers := clean(read.answers, other).answers).height:
                rival = image_scores(weigh(answers, other), read.images)["score"]
                both = pl.DataFrame({"ours": scores, "rival": rival}).drop_nulls()
                tau = kendall_tau(both["ours"], both["rival"])
            yield Sensitivity(setting, value, None if math.isnan(tau) else tau)
