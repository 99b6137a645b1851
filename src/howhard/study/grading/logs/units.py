"""Seconds or milliseconds."""

import polars as pl

from howhard.study.grading.logs import label_studio
from howhard.study.grading.logs.sheet import DoubtError

UNITS = {"s": 1, "ms": 1000}

# A median between these could be a very slow crowd in seconds or an impossibly fast one in milliseconds.
_MAX_MEDIAN_SECONDS, _MIN_MEDIAN_MILLISECONDS = 20, 150


def seconds(answers: pl.DataFrame, unit: str | None) -> pl.Series:
    """Each `time`, by the `unit` that its program or header states, or else by its size."""
    if unit:
        return answers["time"] / UNITS[unit]
    stated, median = pl.col("unit"), pl.col("time").filter(pl.col("time") > 0).median()
    # One file may be a slow person's, or a few trials long. So it is judged alone only where nothing is stated.
    of_all, of_file = (_likely(median.over("program", "time_column", *keys)) for keys in ((), ("file",)))
    holds = (of_all == stated).fill_null(True) | (pl.col("program") == label_studio.NAME)
    judged = answers.with_columns(
        pl.when(stated.is_null()).then(of_file.fill_null(of_all)).when(holds).then(stated).alias("unit"),
        median=median.over("time_column"),
    )
    for doubt in judged.filter(stated.is_null(), pl.col("median").is_not_null()).head(1).iter_rows(named=True):
        raise DoubtError(
            f"{doubt['file']}: the median of column '{doubt['time_column']}' is {doubt['median']:g}, which leaves its "
            "unit in doubt. Give `time_unit='s'` or `time_unit='ms'`."
        )
    return judged["time"] / judged["unit"].replace_strict(UNITS, default=1)


def _likely(median: pl.Expr) -> pl.Expr:
    return (
        pl.when(median <= _MAX_MEDIAN_SECONDS)
        .then(pl.lit("s"))
        .when(median >= _MIN_MEDIAN_MILLISECONDS)
        .then(pl.lit("ms"))
    )
