"""What the researcher sees and may do while a study runs."""

import math
import time
from typing import Any

from howhard.study.collect import pool
from howhard.study.collect.messages import RefusalError
from howhard.study.database import PSEUDONYM, Study
from howhard.study.grading.settings import Cleaning

_PEOPLE = f"""
    SELECT participants.id, {PSEUDONYM} AS pseudonym, outside_id, code, status, done, total,
           (seen_at - joined_at) / 60 AS minutes, accuracy, check_accuracy, mean_time, interrupted
    FROM participants LEFT JOIN (
        SELECT participant, avg(correct) AS accuracy, count(interruption) AS interrupted,
               avg(correct) FILTER (WHERE role = 'check') AS check_accuracy,
               avg(rt_s) FILTER (WHERE rt_s <= :max_time) AS mean_time
        FROM trial_details WHERE role != 'practice' GROUP BY participant
    ) ON participant = participants.id
    ORDER BY participants.id
"""


def release_abandoned(study: Study) -> None:
    with study.transaction():
        pool.release_abandoned(study, time.time())


def overview(study: Study) -> dict[str, Any]:
    images, open_places = study.db.execute(
        "SELECT count(*), total(max(0, ? - held)) FROM images WHERE role = 'main'", (study.design.answers,)
    ).fetchone()
    [[answers]] = study.db.execute(
        """SELECT total(min(n, ?)) FROM (SELECT count(*) AS n FROM trial_details
           WHERE role = 'main' AND holds AND state = 'done' GROUP BY image)""",
        (study.design.answers,),
    )
    return {
        "title": study.design.title,
        "answers": int(answers),
        "answers_wanted": images * study.design.answers,
        "people_wanted": math.ceil(open_places / study.trials_each),
        "min_accuracy": study.design.min_accuracy,
        "people": [dict(row) for row in study.db.execute(_PEOPLE, {"max_time": Cleaning.max_time})],
    }


def delete_participant(study: Study, participant: int) -> None:
    """Their rows are overwritten on the disk, and their questions go back to the pool."""
    with study.transaction():
        if not study.db.execute("DELETE FROM participants WHERE id = ?", (participant,)).rowcount:
            raise RefusalError(404, "There is no such participant.")
    # Older copies of the rows would otherwise stay in the write-ahead log.
    if study.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()["busy"]:
        raise RefusalError(
            409,
            "The participant is deleted, but something is reading the study, so their rows are not yet overwritten "
            "on the disk. They will be when that has finished and the server is stopped.",
        )
