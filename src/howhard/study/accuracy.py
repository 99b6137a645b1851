"""The one rule for a person's accuracy, used while a study runs and when it is scored."""

import polars as pl

ENOUGH_CHECKS = 10
"""With fewer, one slip would fail a careful person, and a little luck would pass a guesser."""

_CORRECT = pl.col("correct")
_CHECKS = _CORRECT.filter(pl.col("role") == "check")

ACCURACY = pl.max_horizontal(_CORRECT.mean(), pl.when(_CHECKS.count() >= ENOUGH_CHECKS).then(_CHECKS.mean()))
"""Of one person's answers outside practice: the share right, or the share of enough checks right if that is higher.

Checks are easy, so they vouch for someone whose other questions were hard.
"""
