"""What the researcher sees and may do while a study runs."""

import time
from typing import Any

from howhard.core.errors import some_of
from howhard.study.collect import pool
from howhard.study.collect.messages import RefusalError
from howhard.study.database import Study, picture_path
from howhard.study.people import people_table

# Someone at work may have lost a place to a possible replacement, but their answer is still there.
_ANSWERS = """
    SELECT total(min(n, wanted)) FROM questions JOIN (
        SELECT question, count(*) AS n FROM trial_details JOIN participants ON id = participant
        WHERE role = 'main' AND rt_ms IS NOT NULL AND (holds OR status = 'active') GROUP BY question
    ) ON question = id
"""
_WANTED = "SELECT sum(wanted) FROM questions JOIN images ON images.id = image WHERE role = 'main'"


def release_abandoned(study: Study) -> None:
    with study.transaction():
        pool.release_abandoned(study, time.time())


def overview(study: Study) -> dict[str, Any]:
    people = people_table(study).to_dicts()
    resume_codes = dict(study.db.execute("SELECT id, resume_code FROM participants WHERE outside_id IS NOT NULL"))
    return {
        "title": study.design.words["title"],
        "answers": int(study.db.execute(_ANSWERS).fetchone()[0]),
        "answers_wanted": study.db.execute(_WANTED).fetchone()[0],
        "people_wanted": pool.people_needed(study),
        "min_accuracy": study.design.min_accuracy,
        "people": [person | {"resume_code": resume_codes.get(person["id"])} for person in people],
        "warning": missing_pictures(study),
    }


def missing_pictures(study: Study) -> str | None:
    there = {path.name for path in picture_path(study.folder, 0).parent.glob("*.jpg")}
    rows = study.db.execute("SELECT id, name FROM images")
    if not (missing := [f"images/{image}.jpg ({name})" for image, name in rows if f"{image}.jpg" not in there]):
        return None
    return f"Participants cannot be shown these pictures, as they are missing from the study: {some_of(missing)}."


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
