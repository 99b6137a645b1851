"""The paper's cleaning procedure: which answers count."""

from dataclasses import dataclass

import polars as pl

from howhard.study.accuracy import ACCURACY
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
    people = trials.group_by("participant", maintain_order=True).agg(
        accuracy=ACCURACY,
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
    least = max(cleaning.min_answers, 1)
    return [
        (
            "too_few",
            f"People with fewer than {least} answers" if least > 1 else "People with no answer left",
            answers < least,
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
