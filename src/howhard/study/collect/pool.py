"""Who is asked what: hand out questions evenly, and take back the work that will not count."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import polars as pl

from howhard.study.database import Study
from howhard.study.grading.cleaning import clean
from howhard.study.grading.settings import Cleaning

_ANSWER_SCHEMA = {
    "participant": pl.Int64,
    "position": pl.Int64,
    "role": pl.String,
    "correct": pl.Int8,
    "rt_s": pl.Float64,
}


class _Option(NamedTuple):
    question: int
    present: int
    held: int


def has_room(study: Study) -> bool:
    query = "SELECT 1 FROM images WHERE role = 'main' AND held < ? LIMIT 1"
    return study.db.execute(query, (study.design.answers,)).fetchone() is not None


def draw_questions(study: Study, participant: int) -> list[int]:
    """One person's questions in order, practice first, with one question at most for any image.

    The last people get a full list too, so that everyone's times are standardised on as many trials.
    """
    random = Random(f"{study.design.seed}:{participant}")
    practice = _draw(study, "practice", -1, random)
    rest = _draw(study, "main", study.trials_each, random)
    rest += _draw(study, "check", -1, random) + _draw(study, "shared", -1, random)
    random.shuffle(practice)
    random.shuffle(rest)
    return practice + rest


def _draw(study: Study, role: str, limit: int, random: Random) -> list[int]:
    """The least asked question of each of the least asked images. Ties go towards half yes and half no."""
    rows = study.db.execute(
        """SELECT image, id, present, held FROM questions
           WHERE image IN (SELECT id FROM images WHERE role = ? ORDER BY held, lot LIMIT ?) ORDER BY id""",
        (role, limit),
    )
    options: dict[int, list[_Option]] = {}
    for image, *option in rows:
        options.setdefault(image, []).append(_Option(*option))
    chosen, surplus_of_yes = [], 0
    images = random.sample(list(options.values()), len(options))
    for pair in sorted(images, key=lambda pair: len(pair) == 2 and pair[0].held == pair[1].held):
        wanted = surplus_of_yes < 0 or (surplus_of_yes == 0 and random.random() < 0.5)
        _, _, best = min((option.held, option.present != wanted, option) for option in pair)
        surplus_of_yes += 1 if best.present else -1
        chosen.append(best.question)
    # New lots, or the same images would stay together from one person to the next.
    study.db.executemany("UPDATE images SET lot = ? WHERE id = ?", [(random.random(), i) for i in options])
    return chosen


def settle(study: Study, participants: Sequence[int]) -> set[int]:
    """Let people who have stopped hold places only for answers that survive cleaning. Those who have any."""
    query = f"""SELECT {", ".join(_ANSWER_SCHEMA)} FROM trial_details
                WHERE participant = ? AND role != 'practice' AND rt_s IS NOT NULL"""
    rows = [tuple(row) for person in participants for row in study.db.execute(query, (person,))]
    trials = pl.DataFrame(rows, _ANSWER_SCHEMA, orient="row")
    kept = clean(trials, Cleaning(min_accuracy=study.design.min_accuracy)).answers
    for person in participants:
        positions = ",".join(map(str, kept.filter(participant=person)["position"]))
        study.db.execute(f"UPDATE trials SET holds = position IN ({positions}) WHERE participant = ?", (person,))
    return set(kept["participant"])


def release_abandoned(study: Study, now: float) -> None:
    silent = study.db.execute(
        "UPDATE participants SET status = 'abandoned' WHERE status = 'active' AND seen_at < ? RETURNING id",
        (now - study.design.abandon_minutes * 60,),
    ).fetchall()
    if silent:
        settle(study, [row["id"] for row in silent])


def hold_again(study: Study, participant: int) -> None:
    """Someone who was given up on has come back."""
    study.db.execute("UPDATE trials SET holds = interruption IS NULL WHERE participant = ?", (participant,))
    study.db.execute("UPDATE participants SET status = 'active' WHERE id = ?", (participant,))
