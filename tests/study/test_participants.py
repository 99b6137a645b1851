import time

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import howhard
from benchmarks.study_setup import write_questions
from howhard.study.collect import admission, overview, participants
from howhard.study.collect.messages import Answer, Arrival, RefusalError
from howhard.study.database import open_study
from tests.study.taking_part import join, take_part


def held(study):
    return [row[0] for row in study.db.execute("SELECT held FROM questions")]


def test_the_planned_people_fill_every_question_evenly(make_study, opened):
    plan = make_study(18, practice=2, checks=2, shared=2, trials=8)
    study = opened(plan)
    for at in range(plan.participants):
        take_part(study, f"w{at}")
    with pytest.raises(RefusalError, match="all the participants"):
        join(study, "late")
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
    assert take_part(study, "careless", wrong=range(12)).code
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
    join(study, "next")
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
    assert join(study, "a") == join(study, "a")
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
    monkeypatch.setattr(admission, "MAX_JOINS_A_MINUTE", 1)
    study = opened(make_study())
    join(study, "a")
    with pytest.raises(RefusalError, match="in a minute"):
        join(study, "b")


def standing(study, token, **link):
    return admission.arrive(study, token, Arrival(**link)).standing


def test_only_proof_moves_a_session_to_another_browser(make_study, opened):
    study = opened(make_study())
    code = admission.join(study, "first", Arrival("ann", "s1")).resume_code
    admission.join(study, "other", Arrival("bob", "{{%SESSION_ID%}}"))
    for guess in ({}, {"session": "s2"}, {"session": ""}, {"resume_code": ""}, {"resume_code": "0" * 12}):
        assert standing(study, "thief", participant="ann", **guess) == "elsewhere"
    for guess in ({"session": "{{%SESSION_ID%}}"}, {"session": "s1"}, {"resume_code": code}):
        assert standing(study, "thief", participant="bob", **guess) == "elsewhere"
    assert standing(study, "second", participant="ann", session="s1") == "returning"
    assert standing(study, "third", participant="ann", resume_code=f" {code[:4]}-{code[4:].lower()}") == "returning"
    with pytest.raises(RefusalError, match="not taking part"):
        participants.resume(study, "second")


@pytest.mark.parametrize("blank", ["", " ", "{{%PROLIFIC_PID%}}", "${workerId}", "%SURVEY_CODE%", "${e://Field/id}"])
def test_a_blank_that_was_not_filled_in_is_no_id(make_study, opened, blank):
    with pytest.raises(RefusalError, match="not filled in"):
        admission.join(opened(make_study(4)), "token", Arrival(blank))


def test_a_replacement_gets_the_leavers_questions_at_once(make_study, opened):
    plan = make_study(12, trials=6, answers=2)
    study = opened(plan)
    take_part(study, "leaver", trials=2)
    for at in range(plan.participants):
        take_part(study, f"w{at}")
    stayers = howhard.study.export(plan.folder).frame.filter(pl.col("participant") != "p0001")
    assert stayers.group_by("image", "present").len()["len"].to_list() == [1] * 24
    assert standing(study, "late") == "full"
    assert take_part(study, "leaver").code


def test_an_open_link_lets_in_only_so_many_at_once(make_study, opened):
    study = opened(make_study(4, answers=2))
    for at in range(2 + 10):
        join(study, f"w{at}")
    assert standing(study, "late") == "full"


def test_more_people_needed_is_at_least_the_largest_shortfall(make_study, opened):
    study = opened(make_study(12))
    for at in range(6):
        take_part(study, f"w{at}")
    study.db.execute(
        "UPDATE trials SET holds = 0 WHERE participant <= 3 AND question IN (SELECT id FROM questions WHERE image = 0)"
    )
    for needed in (3, 2, 1):
        assert overview.overview(study)["people_wanted"] == needed
        take_part(study, f"extra{needed}")
    assert overview.overview(study)["people_wanted"] == 0


def test_a_slip_on_a_few_checks_excludes_nobody_and_one_check_saves_nobody(make_study, opened):
    study = opened(make_study(34, checks=4))
    join(study, "careful")
    [[check]] = study.db.execute("SELECT min(position) FROM trial_details WHERE role = 'check'")
    take_part(study, "careful", wrong={check})
    join(study, "guesser")
    [[check]] = study.db.execute("SELECT min(position) FROM trial_details WHERE role = 'check' AND participant = 2")
    take_part(study, "guesser", trials=max(check + 1, 8), wrong=set(range(0, 34, 2)) - {check})
    study.db.execute("UPDATE participants SET seen_at = 0")
    overview.release_abandoned(study)
    careful, guesser = overview.overview(study)["people"]
    assert (careful["status"], careful["check_accuracy"], careful["judged_accuracy"]) == ("finished", 0.75, 33 / 34)
    assert guesser["judged_accuracy"] < 0.9
    assert dict(study.db.execute("SELECT participant, sum(holds) FROM trials GROUP BY 1")) == {1: 34, 2: 0}


@settings(max_examples=10)
@given(st.lists(st.integers(1, 5), min_size=4, max_size=7), st.sampled_from([2, 4]), st.integers(4, 8))
def test_the_planned_people_answer_every_target(tmp_path_factory, targets, answers, trials):
    table = write_questions(folder := tmp_path_factory.mktemp("targets"), 10)
    listed = [(f"{at:04}.jpg", f"t{n}", n % 2) for at, count in enumerate(targets) for n in range(count)]
    pl.DataFrame(listed, ["image", "target", "present"], orient="row").write_csv(table)
    (shared := folder / "shared.csv").write_text("image,target,present\n0007,a,1\n0008,a,0\n0009,a,1\n")
    design = howhard.study.Design(answers=answers, trials=trials)
    plan = howhard.study.new(table, folder / "study", design, checks=0, shared=shared)
    with open_study(plan.folder) as study:
        for at in range(plan.participants):
            assert overview.overview(study)["people_wanted"] == plan.participants - at
            take_part(study, f"w{at}")
        assert standing(study, "late") == "full"
    done = howhard.study.export(plan.folder).frame.filter(role="main")
    assert not done.select("participant", "image").is_duplicated().any()
    counts = done.group_by("image", "target", "present").len()
    assert sorted(counts.drop("len").rows()) == listed
    assert counts["len"].min() >= answers // 2
