import polars as pl
import pytest
from PIL import Image

import howhard
from howhard.study.collect import admission
from howhard.study.collect.messages import Arrival
from howhard.study.grading.methods import methods_paragraph

PROLIFIC_ID = "5f8a1b2c3d4e5f60718293a4"
LOG = "participant,image,rt,correct,block\n" + "".join(
    f"{who},{image}.jpg,{time},1,main\n" for who in "pq" for image, time in zip("abc", (1, 2, 3), strict=True)
)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log.csv").write_text(LOG)
    return tmp_path / "log.csv"


def paragraph(source, *cleaning, **options):
    return methods_paragraph(howhard.study.score(source, *cleaning, **options))


@pytest.mark.parametrize("ending", ["html", "md"])
def test_a_report_names_no_person_and_no_file(tmp_path, run, ending):
    (folder := tmp_path / "secret-home" / "logs").mkdir(parents=True)
    (folder / "all.csv").write_text(LOG + f"{PROLIFIC_ID},a.jpg,1,1,main\n")
    (folder / "again.csv").write_text(f"participant,image,rt\n{PROLIFIC_ID},b.jpg,2\n")
    (folder / "ada.csv").write_text("image,rt\na.jpg,1\n")
    (folder / f"{PROLIFIC_ID}.csv").write_text("image,rt\n")
    outcome = run("study", "score", folder, "--report", report := tmp_path / f"report.{ending}", "--json")
    assert [person["participant"] for person in outcome.json["excluded"]] == [PROLIFIC_ID, "ada.csv"]
    assert f"Person 1 is {PROLIFIC_ID}" in outcome.err
    text = report.read_text(encoding="utf-8")
    assert "Person 1" in text
    assert not any(secret in text for secret in (PROLIFIC_ID, "secret-home", "ada.csv"))


def test_names_stay_text(log):
    log.write_text(LOG.replace("a.jpg", "<script>alert(1)</script>"))
    page = howhard.study.score(log).document().to_html()
    assert "&lt;script&gt;alert" in page
    assert "<script>alert" not in page


def test_the_hardest_and_easiest_images_are_shown(log, tmp_path):
    hardest, easiest = howhard.study.score(log).document().to_markdown().split("Hardest images")[1].split("Easiest")
    assert ("c.jpg" in hardest, "a.jpg" in hardest, "a.jpg" in easiest) == (True, False, True)
    (folder := tmp_path / "pictures").mkdir()
    for name, colour in (("a", "red"), ("c", "blue")):
        Image.new("RGB", (40, 30), colour).save(folder / f"{name}.jpg")
    without, shown = (howhard.study.score(log, images=images).document().to_html() for images in (None, folder))
    assert shown.count("<img") == without.count("<img") + 2


def test_the_methods_paragraph_says_only_what_happened(log):
    plain = paragraph(log, howhard.study.Cleaning(min_accuracy=0))
    assert "2 people gave 6 timed answers" in plain
    assert not any(untrue in plain for untrue in ("We removed", "accurate", "wrong answer", "adjusted", "fixation"))
    log.write_text(LOG + "p,a.jpg,,,main\nr,a.jpg,2,1,main\nq,a.jpg,1,1,other\n")
    full = paragraph(log, where={"block": "main"})
    assert "Only trials in which block was “main” were used" in full
    assert "This leaves out 1 unanswered trial." in full
    assert "We removed people with fewer than 3 answers (1 person, 1 answer)." in full


def test_one_person_is_not_people():
    assert "1 person gave 3" in paragraph(pl.DataFrame({"participant": "p", "image": [*"abc"], "rt": [1, 2, 3]}))


def test_a_study_is_scored_with_its_own_accuracy(make_study, opened, run):
    study = opened(make_study(min_accuracy=0.4))
    admission.join(study, "token", Arrival())
    study.db.execute(
        """UPDATE trials SET state = 'done', rt_ms = 1000 + 100 * position,
           response = (SELECT present FROM questions WHERE id = question) = (position % 3 > 0)"""
    )
    found = run("study", "score", study.folder, "--json").json
    assert (found["cleaning"]["min_accuracy"], found["people_kept"]) == (0.4, 1)
    assert howhard.study.score(study.folder, howhard.study.Cleaning(method="log")).people_kept == 1
    assert "because of the accuracy rule" in run("study", "score", study.folder, "--min-accuracy", 0.9).err


def test_only_earlier_scores_are_replaced(log, tmp_path, run):
    (mine := tmp_path / "mine.csv").write_text("image,score,comment\na.jpg,1,keep\n")
    assert "--overwrite" in run("study", "score", log, "-o", mine).err
    assert "keep" in mine.read_text()
    assert run("study", "score", log, "-o", mine, "--overwrite").status == 0
    assert run("study", "score", log, "-o", log, "--overwrite").status == 2
    assert run("study", "score", tmp_path, "-o", log, "--overwrite").status == 2
    # Scores that lie among the logs are no log, and may be written again.
    assert [run("study", "score", tmp_path, "-o", mine).status for _ in range(2)] == [0, 0]
    assert log.read_text() == LOG


def test_a_code_page_can_be_named(log, run):
    log.write_bytes(LOG.replace("a.jpg", "狗.jpg").encode("gbk"))
    assert "狗.jpg" in run("study", "score", log, "--encoding", "gbk").out
    assert "狗.jpg" in howhard.study.score(log, encoding="gbk").table.images
