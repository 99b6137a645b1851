"""The paper's cleaning procedure: which answers count, and the score that they give each image."""

from dataclasses import dataclass

import polars as pl

from howhard.study.grading.settings import Cleaning

_TIME = pl.col("rt_s")


@dataclass(frozen=True)
class Removal:
    """What one rule removed from what the rules before it left."""

    rule: str
    description: str
    trials: int
    people: int


@dataclass(frozen=True)
class Cleaned:
    answers: pl.DataFrame
    """The trials that count."""
    people: pl.DataFrame
    """Everyone: `participant`, `accuracy`, `n_answers`, `mean_time`, and the `rule` that excluded them."""
    removed: tuple[Removal, ...]


def clean(trials: pl.DataFrame, cleaning: Cleaning) -> Cleaned:
    """Apply the rules in order to answered trials: `participant`, `role`, `correct` and `rt_s`."""
    too_slow = cleaning.max_time < _TIME
    too_fast = ~too_slow & (cleaning.min_time >= _TIME)
    in_time = ~too_slow & ~too_fast
    slow, fast = trials.select(slow=too_slow.sum(), fast=too_fast.sum()).row(0)
    removed = [
        Removal("too_slow", f"Answers slower than {cleaning.max_time:g} s", slow, 0),
        Removal("too_fast", f"Answers that took {cleaning.min_time:g} s or less", fast, 0),
    ]
    correct = pl.col("correct")
    people = trials.group_by("participant", maintain_order=True).agg(
        accuracy=correct.filter(pl.col("role") == "check").mean().fill_null(correct.mean()),
        n_answers=in_time.sum(),
        mean_time=_TIME.filter(in_time).mean(),
    )
    rules = _rules_for_people(cleaning)
    people = people.with_columns(rule=pl.coalesce(pl.when(applies).then(pl.lit(rule)) for rule, _, applies in rules))
    for rule, description, _ in rules:
        excluded = people.filter(rule=rule)
        removed.append(Removal(rule, description, int(excluded["n_answers"].sum()), excluded.height))
    reliable = people.filter(pl.col("rule").is_null())
    answers = trials.filter(in_time).join(reliable, on="participant", how="semi", maintain_order="left")
    return Cleaned(answers, people, tuple(removed))


def _rules_for_people(cleaning: Cleaning) -> list[tuple[str, str, pl.Expr]]:
    answers, few, longest = pl.col("n_answers"), cleaning.few_answers, cleaning.max_mean_time
    return [
        (
            "too_few",
            f"People with fewer than {cleaning.min_answers} answers",
            answers < max(cleaning.min_answers, 1),
        ),
        (
            "few_and_slow",
            f"People with fewer than {few} answers and a mean time over {longest:g} s",
            (answers < few) & (pl.col("mean_time") > longest),
        ),
        (
            "inaccurate",
            f"People under {cleaning.min_accuracy * 100:g}% accurate",
            pl.col("accuracy") < cleaning.min_accuracy,
        ),
    ]


def weigh(answers: pl.DataFrame, cleaning: Cleaning) -> tuple[pl.DataFrame, float]:
    """Add `z`, the standardised time, and `value`, which is averaged over an image. Also the shift used."""
    time = _TIME.log() if cleaning.method == "log" else _TIME
    # Equal times say nothing about order. Their computed deviation may be a rounding error, not zero.
    varies = (time.max() > time.min()).over("participant")
    z = (time - time.mean().over("participant")) / time.std().over("participant")
    answers = answers.with_columns(z=pl.when(varies).then(z).otherwise(0.0))
    penalised = pl.col("z") + cleaning.wrong_penalty * pl.col("correct").not_().fill_null(False)
    if cleaning.method == "log":
        return answers.with_columns(value=penalised + cleaning.shift), cleaning.shift
    shift = max(cleaning.shift, 1 - answers.select(pl.col("z").min()).item())
    return answers.with_columns(value=(penalised + shift).log()), shift


def image_scores(weighed: pl.DataFrame, images: pl.Series, cleaning: Cleaning) -> pl.DataFrame:
    """A row for each of `images`. One that has no answer left has no score."""
    value, count, variance = pl.col("value"), pl.col("n_answers"), pl.col("variance")
    found = weighed.group_by("image").agg(mean=value.mean(), variance=value.var(), n_answers=pl.len())
    # A lone answer has no spread of its own, so it borrows that of the other images.
    pooled = ((variance * (count - 1)).sum() / (count - 1).sum()).fill_nan(None)
    score, error = pl.col("mean"), (variance.fill_null(pooled) / count).sqrt()
    if cleaning.method == "paper":
        score, error = score.exp(), score.exp() * error
    found = found.select("image", score=score.round(6), n_answers=count, standard_error=error.round(6))
    table = images.to_frame("image").join(found, on="image", how="left", maintain_order="left")
    return table.with_columns(pl.col("image").cast(pl.String), count.fill_null(0).cast(pl.Int64))
