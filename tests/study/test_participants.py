import sqlite3
import time
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import howhard
from howhard.core.errors import HowhardError
from howhard.study.collect import overview, participants
from howhard.study.collect.messages import Answer, RefusalError
from howhard.study.database import open_study


def take_part(study, name, *, trials=None, honest=True):
    """Higher-numbered pictures take longer."""
    state = participants.join(study, name, name)
    while state.trial and (trials is None or state.trial.position < trials):
        position = state.trial.position
        present, image = study.db.execute(
            """SELECT present, image FROM trial_details JOIN participants ON participants.id = participant
               WHERE outside_id = ? AND position = ?""",
            (name, position),
        ).fetchone()
        participants.start(study, name, position)
        given = Answer(response=bool(present) == honest, rt_ms=500 + 50 * image)
        state = participants.answer(study, name, position, given)
    return state


def held(study):
    return [row[0] for row in study.db.execute("SELECT held FROM questions")]


def test_the_planned_people_fill_every_question_evenly(make_study, opened):
    plan = make_study(18, practice=2, checks=2, shared=2, trials=8)
    study = opened(plan)
    for at in range(plan.participants):
        take_part(study, f"w{at}")
    with pytest.raises(RefusalError, match="all the participants"):
        participants.join(study, "late", "late")
    trials = howhard.study.export(plan.folder)
    assert trials.filter(role="main").group_by("image", "present").len()["len"].to_list() == [3] * 24
    assert not trials.select("participant", "image").is_duplicated().any()
    assert trials.filter(role="shared")["image"].value_counts()["count"].to_list() == [9, 9]
    assert set(trials.filter(role="practice")["trial"]) == {0, 1}
    assert sorted(trials.filter(trial=0)["yes_key"].value_counts()["count"]) == [4, 5]
    assert trials.filter(role="main").group_by("participant").agg(pl.col("image").sort())["image"].n_unique() > 5
    scores = howhard.study.score(plan.folder).table
    assert howhard.evaluate(scores, {name: int(name[:4]) for name in scores.images}).tau > 0.7


def test_the_order_is_seeded_and_differs_between_people(make_study, opened):
    def orders(name, seed):
        study = opened(make_study(name=name, seed=seed))
        take_part(study, "a")
        take_part(study, "b")
        return [list(part["image"]) for part in howhard.study.export(study.folder).partition_by("participant")]

    first = orders("one", 1)
    assert first[0] != first[1]
    assert first == orders("two", 1) != orders("three", 2)


def test_excluded_work_returns_to_the_pool(make_study, opened):
    study = opened(make_study(checks=2))
    assert take_part(study, "careless", honest=False).code
    assert sum(held(study)) == 0
    assert overview.overview(study)["people"][0]["status"] == "excluded"


def test_the_report_shows_the_picture_behind_a_wrong_label(make_study, opened, tmp_path):
    study = opened(make_study(12))
    for at in range(6):
        take_part(study, f"w{at}")
    study.db.execute(
        "UPDATE trials SET response = 0 WHERE question = (SELECT id FROM questions WHERE image = 0 AND present)"
    )
    howhard.write_report(howhard.study.score(study.folder), tmp_path / "report.html")
    doubts = (tmp_path / "report.html").read_text(encoding="utf-8").split("most people got wrong")[1]
    for part in ("data:image/jpeg", "3 of 3 wrong", "cat, labelled present", "0000.jpg", "counterbalanced"):
        assert part in doubts


def test_abandoned_work_returns_to_the_pool_until_the_person_does(make_study, opened):
    study = opened(make_study(12))
    take_part(study, "gone", trials=4)
    assert sum(held(study)) == 12
    study.db.execute("UPDATE participants SET seen_at = ?", (time.time() - 31 * 60,))
    participants.join(study, "next", None)
    assert sum(held(study)) == 4 + 12
    assert participants.resume(study, "gone").trial.position == 4
    assert sum(held(study)) == 24


def test_a_reload_resumes_but_never_shows_a_picture_twice(make_study, opened):
    study = opened(make_study(12))
    take_part(study, "a", trials=2)
    assert participants.resume(study, "a").trial.position == 2
    participants.start(study, "a", 2)
    assert participants.resume(study, "a").trial.position == 3
    assert howhard.study.export(study.folder)["interruption"].to_list() == [None, None, "reloaded"]
    assert sum(held(study)) == 11


def test_a_retry_is_stored_once(make_study, opened):
    study = opened(make_study())
    assert participants.join(study, "a", None) == participants.join(study, "a", None)
    participants.start(study, "a", 0)
    states = [participants.answer(study, "a", 0, Answer(response=True, rt_ms=ms)) for ms in (700, 900)]
    assert states[0] == states[1]
    assert howhard.study.export(study.folder)["rt_s"].to_list() == [0.7]


def test_breaks_and_the_way_out(make_study, opened):
    url = "https://example.org/done?id={participant}&cc={code}"
    study = opened(make_study(practice=2, break_every=4, completion_code="C1", completion_url=url))
    pauses = [take_part(study, "a&b", trials=at).trial.pause for at in range(8)]
    assert pauses == [None, None, "practice_over", None, None, None, "break", None]
    assert take_part(study, "a&b").redirect == "https://example.org/done?id=a%26b&cc=C1"


def test_an_erasure_that_a_reader_holds_up_is_not_called_done(make_study, opened):
    plan = make_study()
    study, reader = opened(plan), opened(plan)
    study.db.executescript("PRAGMA journal_mode = WAL; PRAGMA busy_timeout = 0")
    take_part(study, "a", trials=2)
    reader.db.execute("BEGIN")
    reader.db.execute("SELECT * FROM trials").fetchall()
    with pytest.raises(RefusalError, match="not yet overwritten"):
        overview.delete_participant(study, 1)
    assert howhard.study.export(plan.folder).is_empty()


def test_a_rush_of_arrivals_is_slowed(make_study, opened, monkeypatch):
    monkeypatch.setattr(participants, "MAX_JOINS_A_MINUTE", 1)
    study = opened(make_study())
    participants.join(study, "a", None)
    with pytest.raises(RefusalError, match="in a minute"):
        participants.join(study, "b", None)


@pytest.fixture
def version_1(tmp_path):
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as db:
        db.executescript(Path(__file__).with_name("version_1.sql").read_text(encoding="utf-8"))
    return tmp_path


def test_a_version_1_study_still_opens_and_goes_on(version_1):
    result = howhard.study.score(version_1)
    assert (result.trials, result.people, result.images) == (8, 2, 5)
    with open_study(version_1) as study:
        assert take_part(study, "second").code
    assert howhard.study.export(version_1).height == 12


def test_a_newer_version_is_refused_by_name(version_1):
    with closing(sqlite3.connect(version_1 / "study.sqlite")) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(HowhardError, match="version 2 study"):
        howhard.study.export(version_1)


def test_a_damaged_database_is_explained(tmp_path, run):
    (tmp_path / "study.sqlite").write_text("not a database, though it is long enough to be one" * 9)
    outcome = run("study", "export", tmp_path)
    assert outcome.status == 1
    assert "study.sqlite: file is not a database" in outcome.err
