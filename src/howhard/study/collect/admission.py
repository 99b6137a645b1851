"""Who may begin, and who may carry on in another browser."""

import re
import secrets
import sqlite3
import time

from howhard.study.collect import participants, pool
from howhard.study.collect.messages import Arrival, Exit, RefusalError, Standing, State, Welcome
from howhard.study.collect.participants import filled_url, hashed
from howhard.study.database import Study

MAX_JOINS_A_MINUTE = 1000

# What is left where a site did not fill in its blank: nothing, {{%PROLIFIC_PID%}}, ${workerId} or %SURVEY_CODE%.
_UNFILLED = re.compile(r"\s*(\$?\{+%?[A-Za-z_:/. ]+%?\}+|%[A-Za-z_]+%)?\s*")


def arrive(study: Study, token: str, arrival: Arrival) -> Welcome:
    """Asked before consent, so nothing is stored about a newcomer."""
    with study.transaction():
        standing = _standing(study, token, arrival)
    design = study.design
    ways_out = (design.decline_code, design.decline_url), (design.full_code, design.full_url)
    declined, full = (Exit(code, filled_url(url, arrival.participant, code)) for code, url in ways_out)
    return Welcome(standing, declined, full)


def join(study: Study, token: str, arrival: Arrival) -> State:
    """The browser makes up its own secret token, so a lost reply does not make a second participant."""
    with study.transaction():
        match _standing(study, token, arrival):
            case "elsewhere":
                raise RefusalError(403, "This participant id has begun in another browser.")
            case "full":
                raise RefusalError(410, "This study has all the participants that it needs for now.")
            case "new":
                _enrol(study, token, arrival)
    return participants.resume(study, token)


def _standing(study: Study, token: str, arrival: Arrival) -> Standing:
    """Someone who proves who they are has their session moved to this browser."""
    if study.db.execute("SELECT 1 FROM participants WHERE token_hash = ?", (hashed(token),)).fetchone():
        return "returning"
    if arrival.participant is not None and _UNFILLED.fullmatch(arrival.participant):
        raise RefusalError(400, "The link's participant id was not filled in.")
    person = study.db.execute("SELECT * FROM participants WHERE outside_id = ?", (arrival.participant,)).fetchone()
    if person is None:
        pool.release_abandoned(study, time.time())
        return "new" if pool.has_room(study) else "full"
    if not _is_proof(arrival, person):
        return "elsewhere"
    study.db.execute("UPDATE participants SET token_hash = ? WHERE id = ?", (hashed(token), person["id"]))
    return "returning"


def _session_hash(arrival: Arrival) -> str | None:
    session = arrival.session or ""
    return None if _UNFILLED.fullmatch(session) else hashed(session)


def _is_proof(arrival: Arrival, person: sqlite3.Row) -> bool:
    typed = re.sub(r"[\s-]", "", arrival.resume_code or "").upper().replace("O", "0")
    is_same_link = person["session_hash"] is not None and person["session_hash"] == _session_hash(arrival)
    return is_same_link or secrets.compare_digest(typed.encode(), person["resume_code"].encode())


def _enrol(study: Study, token: str, arrival: Arrival) -> None:
    now = time.time()
    [[recent]] = study.db.execute("SELECT count(*) FROM participants WHERE joined_at > ?", (now - 60,))
    if recent >= MAX_JOINS_A_MINUTE:
        raise RefusalError(429, "Too many people are joining. Please try again in a minute.")
    [[surplus_of_f]] = study.db.execute(
        "SELECT total(iif(yes_key = 'f', 1, -1)) FROM participants WHERE status IN ('active', 'finished')"
    )
    # The letter keeps a spreadsheet from reading a code such as 1234E567 as a number.
    code = study.design.completion_code or f"C{secrets.token_hex(4).upper()}"
    yes_key = "j" if surplus_of_f > 0 else "f"
    [[person]] = study.db.execute(
        """INSERT INTO participants
               (token_hash, outside_id, session_hash, yes_key, code, status, total, joined_at, seen_at)
           VALUES (?, ?, ?, ?, ?, 'active', 0, ?, ?) RETURNING id""",
        (hashed(token), arrival.participant, _session_hash(arrival), yes_key, code, now, now),
    )
    questions = pool.draw_questions(study, person)
    study.db.executemany(
        "INSERT INTO trials (participant, position, question) VALUES (?, ?, ?)",
        [(person, position, question) for position, question in enumerate(questions)],
    )
    study.db.execute("UPDATE participants SET total = ? WHERE id = ?", (len(questions), person))
