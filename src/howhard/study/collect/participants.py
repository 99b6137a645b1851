"""One person's way through a study. Every step can be repeated without harm, so a browser can retry."""

import hashlib
import sqlite3
import time
from typing import Literal
from urllib.parse import quote

import msgspec

from howhard.study.collect import pool
from howhard.study.collect.messages import Answer, RefusalError, State, Trial
from howhard.study.collect.questions import wording
from howhard.study.database import Study, picture_path


def resume(study: Study, token: str) -> State:
    """A trial that was under way is spoiled: its picture may have been seen, and is never shown again."""
    with study.transaction():
        person = _returning(study, token)
        if (trial := _current_trial(study, person)) and trial["state"] == "started":
            _record(study, person, Answer(interruption="reloaded"))
    state = _state(study, _person(study, token))
    state.resume_code = person["resume_code"] if person["outside_id"] else None
    return state


def picture(study: Study, token: str, position: int) -> bytes:
    """Only the current trial's."""
    return read_picture(study, _require_current(study, _person(study, token), position)["image"])


def read_picture(study: Study, image: int) -> bytes:
    try:
        return picture_path(study.folder, image).read_bytes()
    except OSError as error:
        raise RefusalError(404, "The picture is missing from the study's folder.") from error


def start(study: Study, token: str, position: int) -> None:
    with study.transaction():
        person = _returning(study, token)
        _require_current(study, person, position)
        study.db.execute(
            "UPDATE trials SET state = 'started' WHERE participant = ? AND position = ?",
            (person["id"], position),
        )


def answer(study: Study, token: str, position: int, given: Answer) -> State:
    """The first answer to a trial is the one that stays."""
    with study.transaction():
        person = _returning(study, token)
        if not 0 <= position < person["done"]:
            if _require_current(study, person, position)["state"] != "started":
                raise RefusalError(409, "That trial has not started.")
            _record(study, person, given)
    state, trial = _state(study, _person(study, token)), _trial(study, person["id"], position)
    if trial and trial["role"] == "practice" and trial["correct"] is not None:
        state.feedback = bool(trial["correct"])
    return state


def _record(study: Study, person: sqlite3.Row, given: Answer) -> None:
    values = msgspec.structs.asdict(given)
    columns = ", ".join(f"{name} = :{name}" for name in values)
    study.db.execute(
        f"""UPDATE trials SET state = 'done', holds = :interruption IS NULL, {columns}
            WHERE participant = :id AND position = :done""",
        {**values, "id": person["id"], "done": person["done"]},
    )
    status = "active"
    if person["done"] + 1 == person["total"]:
        status = "finished" if pool.settle(study, [person["id"]]) else "excluded"
    study.db.execute("UPDATE participants SET done = done + 1, status = ? WHERE id = ?", (status, person["id"]))


def _state(study: Study, person: sqlite3.Row) -> State:
    state = State(person["yes_key"], person["total"])
    if trial := _current_trial(study, person):
        question = wording(study.design, trial["target"])
        state.trial = Trial(person["done"], question, trial["role"] == "practice", _pause(study, person))
        return state
    # Excluded people get their code too: whom to pay is the researcher's decision.
    state.code = person["code"]
    state.redirect = filled_url(study.design.completion_url, person["outside_id"], person["code"])
    return state


def filled_url(url: str | None, participant: str | None, code: str | None) -> str | None:
    for blank, value in (("{participant}", participant), ("{code}", code)):
        url = url and url.replace(blank, quote(value or "", safe=""))
    return url


def _pause(study: Study, person: sqlite3.Row) -> Literal["practice_over", "break"] | None:
    practice = study.db.execute("SELECT count(*) FROM images WHERE role = 'practice'").fetchone()[0]
    since_practice = person["done"] - practice
    if practice and since_practice == 0:
        return "practice_over"
    return "break" if since_practice > 0 and since_practice % study.design.break_every == 0 else None


def hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _person(study: Study, token: str) -> sqlite3.Row:
    query = "SELECT * FROM participants WHERE token_hash = ?"
    person: sqlite3.Row | None = study.db.execute(query, (hashed(token),)).fetchone()
    if person is None:
        raise RefusalError(401, "You are not taking part in this study.")
    return person


def _returning(study: Study, token: str) -> sqlite3.Row:
    person = _person(study, token)
    if person["status"] == "abandoned":
        pool.hold_again(study, person["id"])
    if person["done"] < person["total"]:
        study.db.execute("UPDATE participants SET seen_at = ? WHERE id = ?", (time.time(), person["id"]))
    return person


def _trial(study: Study, participant: int, position: int) -> sqlite3.Row | None:
    query = "SELECT * FROM trial_details WHERE participant = ? AND position = ?"
    trial: sqlite3.Row | None = study.db.execute(query, (participant, position)).fetchone()
    return trial


def _current_trial(study: Study, person: sqlite3.Row) -> sqlite3.Row | None:
    return _trial(study, person["id"], person["done"])


def _require_current(study: Study, person: sqlite3.Row, position: int) -> sqlite3.Row:
    if position != person["done"] or (trial := _current_trial(study, person)) is None:
        raise RefusalError(409, "That is not your current trial.")
    return trial
