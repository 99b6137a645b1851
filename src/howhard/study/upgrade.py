"""Bring an older study's database to the current version, in one transaction."""

from howhard.study.database import FORMAT_VERSION, Study, schema, version_of

_TABLES = ("study", "images", "questions", "participants", "trials")
_TRIGGERS = ("trial_added", "trial_changed", "trial_deleted", "question_changed")

# The new triggers count the places again as the rows go in.
_COPY_VERSION_1 = """
    INSERT INTO study SELECT * FROM old_study;
    INSERT INTO images (id, name, role, lot) SELECT id, name, role, lot FROM old_images;
    INSERT INTO questions (id, image, target, present, wanted)
        SELECT id, image, target, present, {answers} / count(*) OVER (PARTITION BY image) FROM old_questions;
    INSERT INTO sqlite_sequence SELECT 'participants', seq FROM sqlite_sequence WHERE name = 'old_participants';
    INSERT INTO participants (id, token_hash, outside_id, yes_key, code, status, total, done, joined_at, seen_at)
        SELECT * FROM old_participants;
    INSERT INTO trials SELECT * FROM old_trials;
"""


def upgrade(study: Study) -> bool:
    """Whether there was anything to do. SQLite cannot alter a constraint, so the tables are made anew."""
    if version_of(study.db) == FORMAT_VERSION:
        return False
    steps = [
        "BEGIN IMMEDIATE; DROP VIEW trial_details; DROP INDEX queue;",
        *(f"DROP TRIGGER {name};" for name in _TRIGGERS),
        *(f"ALTER TABLE {name} RENAME TO old_{name};" for name in _TABLES),
        schema(),
        _COPY_VERSION_1.format(answers=study.design.answers),
        *(f"DROP TABLE old_{name};" for name in reversed(_TABLES)),
    ]
    with study.db:
        study.db.executescript("\n".join(steps))
    return True
