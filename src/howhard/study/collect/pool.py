"""Who is asked what: hand out questions evenly, and take back the work that will not count."""

import math
from collections.abc import Collection, Sequence
from random import Random
from typing import NamedTuple

import polars as pl

from howhard.study.database import Study
from howhard.study.grading.cleaning import clean
from howhard.study.grading.settings import Cleaning

SPARE_PLACES = 10
"""The fewest people who are let in beyond those needed, in case others have left."""

_ANSWER_SCHEMA = {
    "participant": pl.Int64,
    "position": pl.Int64,
    "role": pl.String,
    "correct": pl.Int8,
    "rt_s": pl.Float64,
}


class _Option(NamedTuple):
    image: int
    question: int
    present: int
    short: int


def people_needed(study: Study) -> int:
    """Besides those now at work, if they all finish."""
    return _people_for(study, "SELECT short FROM images WHERE role = 'main' AND short > 0")


def _people_for(study: Study, shortfalls: str) -> int:
    """Nobody sees an image twice, so one image that lacks three answers needs three people."""
    [[total, largest]] = study.db.execute(f"SELECT total(short), coalesce(max(short), 0) FROM ({shortfalls})")
    return max(math.ceil(total / study.trials_each), int(largest))


def has_room(study: Study) -> bool:
    """Unfinished people do not fill a study: a site sends a replacement long before we would know that one has left."""
    if study.db.execute("SELECT 1 FROM images WHERE role = 'main' AND short > 0 LIMIT 1").fetchone():
        return True
    [[at_work]] = study.db.execute("SELECT count(*) FROM participants WHERE status = 'active'")
    needed_without_them = _people_for(
        study,
        """SELECT sum(max(0, wanted - held + unsettled)) AS short FROM questions JOIN (
               SELECT question, count(*) AS unsettled FROM trial_details WHERE holds AND role = 'main'
               AND participant IN (SELECT id FROM participants WHERE status = 'active') GROUP BY question
           ) ON question = questions.id GROUP BY image""",
    )
    return needed_without_them > 0 and at_work - needed_without_them < max(needed_without_them, SPARE_PLACES)


def draw_questions(study: Study, participant: int) -> list[int]:
    """One person's questions in order, practice first, with one question at most for any image."""
    random = Random(f"{study.design.seed}:{participant}")
    practice = [option.question for option in _draw(study, "practice", -1, random)]
    rest = _draw_main(study, random)
    rest += [option.question for role in ("check", "shared") for option in _draw(study, role, -1, random)]
    random.shuffle(practice)
    random.shuffle(rest)
    return practice + rest


def _draw_main(study: Study, random: Random) -> list[int]:
    """Open places, then those of whoever has most likely left, then any.

    The last people get a full list too, so that everyone's times are standardised on as many trials.
    """
    drawn = _draw(study, "main", study.trials_each, random)
    chosen = {option.image: option.question for option in drawn if option.short > 0}
    chosen |= _take_over(study, len(drawn) - len(chosen), chosen)
    extra = [option.question for option in drawn if option.image not in chosen]
    return [*chosen.values(), *extra][: len(drawn)]


def _take_over(study: Study, count: int, other_than: Collection[int]) -> dict[int, int]:
    """Questions by image, from the people silent longest. One who is still there keeps their list, and can finish."""
    taken: dict[int, int] = {}
    for [person] in study.db.execute("SELECT id FROM participants WHERE status = 'active' ORDER BY seen_at").fetchall():
        if len(taken) == count:
            break
        places = study.db.execute(
            """SELECT position, trial_details.image, question FROM trial_details JOIN questions ON id = question
               WHERE participant = ? AND holds AND role = 'main' AND held <= wanted ORDER BY position DESC""",
            (person,),
        )
        for position, image, question in places.fetchall():
            if len(taken) < count and image not in taken and image not in other_than:
                taken[image] = question
                query = "UPDATE trials SET holds = 0 WHERE participant = ? AND position = ?"
                study.db.execute(query, (person, position))
    return taken


def _draw(study: Study, role: str, limit: int, random: Random) -> list[_Option]:
    """The least asked question of each of the images that lack most. Ties go towards half yes and half no."""
    rows = study.db.execute(
        """SELECT image, id, present, wanted - held FROM questions
           WHERE image IN (SELECT id FROM images WHERE role = ? ORDER BY short DESC, held, lot LIMIT ?) ORDER BY id""",
        (role, limit),
    )
    options: dict[int, list[_Option]] = {}
    for option in map(_Option._make, rows):
        options.setdefault(option.image, []).append(option)
    choices = [_least_asked(of_image) for of_image in random.sample(list(options.values()), len(options))]
    chosen, surplus_of_yes = [], 0
    # Images that leave a choice of answer come last, so that they can even out the others.
    for choice in sorted(choices, key=lambda choice: len({option.present for option in choice})):
        wanted = surplus_of_yes < 0 or (surplus_of_yes == 0 and random.random() < 0.5)
        chosen.append(random.choice([option for option in choice if option.present == wanted] or choice))
        surplus_of_yes += 1 if chosen[-1].present else -1
    # New lots, or the same images would stay together from one person to the next.
    study.db.executemany("UPDATE images SET lot = ? WHERE id = ?", [(random.random(), i) for i in options])
    return chosen


def _least_asked(options: list[_Option]) -> list[_Option]:
    most = max(option.short for option in options)
    return [option for option in options if option.short == most]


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
