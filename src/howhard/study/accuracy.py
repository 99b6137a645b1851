"""The one rule for a person's accuracy, used while a study runs and when it is scored."""

import polars as pl

ENOUGH_CHECKS = 10
"""With fewer, one slip would fail a careful person, and a little luck would pass a guesser."""
MIN_OVERALL = 2 / 3
"""Checks do not vouch for someone below this, since one guesser in a hundred gets nine of ten right."""


def judged(overall: pl.Expr, on_checks: pl.Expr, checks: pl.Expr) -> pl.Expr:
    """The share right of all answers, or of the checks if there are enough and that is higher.

    Checks are easy, so they vouch for someone whose other questions were hard.
    """
    return pl.max_horizontal(overall, pl.when((checks >= ENOUGH_CHECKS) & (overall >= MIN_OVERALL)).then(on_checks))


_CHECKS = pl.col("correct").filter(pl.col("role") == "check")

ACCURACY = judged(pl.col("correct").mean(), _CHECKS.mean(), _CHECKS.count())
"""Of one person's answers outside practice."""
