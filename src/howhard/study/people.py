"""How each participant is doing. Unlike the trials, this holds their ids and codes."""

import polars as pl

from howhard.study.accuracy import judged
from howhard.study.database import PSEUDONYM, Study
from howhard.study.grading.settings import Cleaning

_SCHEMA = {
    "id": pl.Int64,
    "participant": pl.String,
    "link_id": pl.String,
    "code": pl.String,
    "status": pl.String,
    "done": pl.Int64,
    "total": pl.Int64,
    "minutes": pl.Float64,
    "accuracy": pl.Float64,
    "check_accuracy": pl.Float64,
    "checks": pl.Int64,
    "mean_time": pl.Float64,
    "spoiled": pl.Int64,
}
_QUERY = f"""
    SELECT participants.id, {PSEUDONYM}, outside_id, code, status, done, total, round((seen_at - joined_at) / 60, 1),
           accuracy, check_accuracy, coalesce(checks, 0), mean_time, coalesce(spoiled, 0)
    FROM participants LEFT JOIN (
        SELECT participant, avg(correct) AS accuracy, count(interruption) AS spoiled,
               avg(correct) FILTER (WHERE role = 'check') AS check_accuracy,
               count(correct) FILTER (WHERE role = 'check') AS checks,
               avg(rt_s) FILTER (WHERE rt_s <= ?) AS mean_time
        FROM trial_details WHERE role != 'practice' GROUP BY participant
    ) ON participant = participants.id
    ORDER BY participants.id
"""


def people_table(study: Study) -> pl.DataFrame:
    rows = [tuple(row) for row in study.db.execute(_QUERY, (Cleaning.max_time,))]
    accuracy = judged(pl.col("accuracy"), pl.col("check_accuracy"), pl.col("checks"))
    return pl.DataFrame(rows, _SCHEMA, orient="row").with_columns(judged_accuracy=accuracy)
