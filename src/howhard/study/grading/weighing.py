"""The value of each answer, and the score and standard error that the values give an image."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from howhard.study.grading.adjustment import COVARIATE, adjust
from howhard.study.grading.settings import Cleaning

QUESTION = ("image", "target", "present")

# A question's few answers say little about their own spread, so the study's usual spread counts as so many more.
_BORROWED_DEGREES = 8


@dataclass(frozen=True)
class Weighed:
    answers: pl.DataFrame
    """With `z`, the standardised time; `value`, which is averaged; and `stratum`, a number shared by the answers that
    differ only by noise."""
    shift: float
    covariates: tuple[str, ...]
    by_question: bool
    """Whether an image's questions are its strata, and so weigh equally."""
    is_log: bool


def weigh(answers: pl.DataFrame, cleaning: Cleaning) -> Weighed:
    is_plain, is_log = cleaning.method == "paper", cleaning.method == "log"
    time = pl.col("rt_s").log() if is_log else pl.col("rt_s")
    # Equal times say nothing about order. Their computed deviation may be a rounding error, not zero.
    varies = (time.max() > time.min()).over("participant")
    z = (time - time.mean().over("participant")) / time.std().over("participant")
    answers = answers.with_columns(z=pl.when(varies).then(z).otherwise(0.0))
    shift = cleaning.shift if is_log else max(cleaning.shift, 1 - answers.select(pl.col("z").min()).item())
    value = pl.col("z") + cleaning.wrong_penalty * pl.col("correct").not_().fill_null(False) + shift
    covariates = [name for name in answers.columns if name.startswith(COVARIATE)]
    if not is_plain and answers["present"].drop_nulls().n_unique() > 1:
        covariates.insert(0, "present")
    answers = adjust(answers.with_columns(value=value if is_log else value.log()), covariates, ("z", "value"))
    by_question = not is_plain and _has_repeated_questions(answers)
    keys = list(QUESTION) if by_question else ["image"]
    strata = answers.select(keys).unique().sort(keys).with_row_index("stratum")
    answers = answers.join(strata, on=keys, nulls_equal=True, maintain_order="left")
    return Weighed(answers, shift, tuple(covariates), by_question, is_log)


def _has_repeated_questions(answers: pl.DataFrame) -> bool:
    """Only where a question is asked more than once can its own difficulty be told from noise."""
    return answers["image"].n_unique() < answers.n_unique(QUESTION) <= answers.height * 2 / 3


def averages(weighed: Weighed, keys: Sequence[str]) -> pl.DataFrame:
    """`score`, `n_answers` and `standard_error` for each group of weighed answers."""
    value, count = pl.col("value"), pl.col("count")
    strata = weighed.answers.group_by(*keys, "stratum").agg(
        mean=value.mean(), count=pl.len(), squares=value.var(ddof=0) * pl.len()
    )
    groups = strata.group_by(keys).agg(
        pl.mean("mean"),
        pl.sum("squares"),
        n_answers=count.sum().cast(pl.Int64),
        degrees=(count - 1).sum(),
        share_of_variance=(1 / count).mean() / pl.len(),
    )
    squares, degrees = pl.col("squares"), pl.col("degrees")
    borrowed = (
        _BORROWED_DEGREES if weighed.by_question or "present" in weighed.covariates else (degrees == 0).cast(pl.Int8)
    )
    usual = pl.when(degrees.sum() > 0).then(squares.sum() / degrees.sum())
    score, error = (
        pl.col("mean"),
        ((squares + borrowed * usual) / (degrees + borrowed) * pl.col("share_of_variance")).sqrt(),
    )
    if not weighed.is_log:
        score, error = score.exp(), score.exp() * error
    return groups.select(*keys, score=score.round(6), n_answers="n_answers", standard_error=error.round(6))


def image_scores(weighed: Weighed, images: pl.Series) -> pl.DataFrame:
    """A row for each of `images`. One that has no answer left has no score."""
    found = averages(weighed, ["image"])
    table = images.to_frame("image").join(found, on="image", how="left", maintain_order="left")
    return table.with_columns(pl.col("image").cast(pl.String), pl.col("n_answers").fill_null(0))


def target_scores(weighed: Weighed) -> pl.DataFrame:
    """A row for each question that has an answer."""
    found = averages(weighed, QUESTION)
    return found.cast({"image": pl.String, "present": pl.Int8}).sort(QUESTION)
