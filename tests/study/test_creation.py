import io
import json
import subprocess
import sys
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import howhard
from benchmarks.study_setup import write_questions
from howhard.core.errors import HowhardError
from howhard.data.sources.refs import FileRef
from howhard.study.collect.askable import Candidate, read_candidates
from howhard.study.collect.questions import choose_questions, wording

CLASSES = ("cat", "cow", "dog", "owl")


def write_voc(folder, objects):
    """`objects` gives each image's (class, difficult, box side) triples."""
    for part in ("Annotations", "JPEGImages"):
        (folder / part).mkdir(parents=True)
    for name, found in objects.items():
        Image.new("RGB", (100, 100)).save(folder / "JPEGImages" / f"{name}.jpg")
        tags = "".join(
            f"<object><name>{label}</name><difficult>{difficult}</difficult><bndbox><xmin>1</xmin>"
            f"<ymin>1</ymin><xmax>{side}</xmax><ymax>{side}</ymax></bndbox></object>"
            for label, difficult, side in found
        )
        size = "<size><width>100</width><height>100</height></size>"
        (folder / "Annotations" / f"{name}.xml").write_text(f"<annotation>{size}{tags}</annotation>")
    return folder


def asked(study):
    query = "SELECT name, role, target, present FROM questions JOIN images ON images.id = image"
    return [tuple(row) for row in study.db.execute(query)]


def test_a_difficult_object_is_never_asked_about(tmp_path, opened):
    objects = {f"i{at}": [(CLASSES[at % 4], 0, 20), (CLASSES[(at + 1) % 4], 1, 20)] for at in range(12)}
    objects |= {"big": [("cat", 0, 90)], "unclear": [("cat", 1, 20)]}
    plan = howhard.study.new(write_voc(tmp_path / "voc", objects), tmp_path / "study", practice=0, checks=1)
    questions = asked(opened(plan))
    assert len(questions) == 2 * 13
    for name, role, target, present in questions:
        flags = [difficult for label, difficult, _ in objects[name.split(".")[0]] if label == target]
        assert flags == ([0] if present else [])
        assert (role == "check") == name.startswith("big")
    assert any("no plain object" in note and "unclear" in note for note in plan.notes)


def write_coco(folder):
    write_questions(folder / "images", 4)
    content = {
        "images": [{"id": at, "file_name": f"{at:04}.jpg", "width": 64, "height": 48} for at in range(4)],
        "categories": [{"id": 3, "name": "cat"}, {"id": 7, "name": "owl"}],
        "annotations": [
            {"id": at, "image_id": at, "category_id": (3, 7)[at % 2], "bbox": [1, 1, 9, 9]} for at in range(4)
        ],
    }
    (folder / "instances.json").write_text(json.dumps(content))
    return folder / "instances.json"


def write_yolo(folder):
    write_questions(folder / "images", 4)
    (folder / "labels").mkdir()
    for at in range(4):
        (folder / "labels" / f"{at:04}.txt").write_text(f"{at % 2} 0.5 0.5 0.2 0.2")
    (folder / "data.yaml").write_text("train: images\nnames: [cat, owl]")
    return folder


@pytest.mark.parametrize("write", [write_coco, write_yolo])
def test_coco_and_yolo_give_the_same_questions(tmp_path, opened, write):
    plan = howhard.study.new(write(tmp_path / "set"), tmp_path / "study")
    about_cats = sorted((name, present) for name, _, target, present in asked(opened(plan)) if target == "cat")
    assert [present for _, present in about_cats] == [1, 0, 1, 0]
    assert plan.balance == {"cat": {"yes": 2, "no": 2}, "owl": {"yes": 2, "no": 2}}


@given(st.lists(st.sets(st.sampled_from(CLASSES), min_size=1, max_size=3), min_size=1, max_size=30))
def test_each_image_gets_a_true_yes_and_a_true_no(contents):
    images = [Candidate("", FileRef.at(""), tuple(sorted(held)), CLASSES, frozenset(held)) for held in contents]
    questions = choose_questions(dict.fromkeys(images, "main"), Random(0))
    assert Counter((q.image, q.present) for q in questions) == Counter((i, p) for i in images for p in (True, False))
    assert all((q.target in q.image.present) == q.present for q in questions)


def test_every_voc_class_is_asked_as_often_for_yes_as_for_no(data):
    images = read_candidates(data / "vsd/VOC2012", None, "val", [])
    counts = Counter((q.target, q.present) for q in choose_questions(dict.fromkeys(images, "main"), Random(0)))
    assert len(counts) == 40
    assert all(counts[target, True] == counts[target, False] for target, _ in counts)


def test_questions_read_naturally():
    template = howhard.study.Design.question
    assert wording(template, "aeroplane") == "Is there an aeroplane in this image?"
    assert wording(template, "diningtable") == "Is there a dining table in this image?"


def test_the_command_prints_the_plan_and_reports_bad_images(tmp_path, run):
    questions = write_questions(tmp_path / "pictures", 21)
    (tmp_path / "pictures/0003.jpg").write_bytes(b"")
    outcome = run("study", "new", questions, "-o", tmp_path / "study", "--trials", 5, "--shared", 4, "--json")
    assert outcome.status == 3
    assert outcome.json["failed"] == {"0003.jpg": "The file is empty."}
    assert outcome.json["images"] == {"main": 10, "check": 4, "shared": 4, "practice": 2}
    assert (outcome.json["participants"], outcome.json["trials_each"]) == (12, 15)
    assert "never overwritten" in run("study", "new", questions, "-o", tmp_path / "study").err


def test_your_own_checks_and_a_lopsided_table(tmp_path, opened):
    write_questions(tmp_path, 5)
    (tmp_path / "main.csv").write_text("image,target,present\n" + "".join(f"000{at},cat,1\n" for at in range(6)))
    (tmp_path / "checks.csv").write_text("image,target,present\n0000.jpg,whale,no\n")
    plan = howhard.study.new(tmp_path / "main.csv", tmp_path / "study", checks=tmp_path / "checks.csv")
    assert [row for row in asked(opened(plan)) if row[1] == "check"] == [("0000", "check", "whale", 0)]
    for caution in ("have no file", "only a yes or only a no", "could not be balanced"):
        assert caution in " ".join(plan.notes)


def test_a_table_that_contradicts_itself_is_refused(tmp_path):
    questions = write_questions(tmp_path, 4)
    questions.write_text(questions.read_text() + "0001.jpg,cat,1\n")
    with pytest.raises(HowhardError, match=r"line 4.*both present"):
        howhard.study.new(questions, tmp_path / "study")


@pytest.mark.parametrize(
    "options",
    [["--answers", 5], ["--checks", 12], ["--question", "Anything?"], ["--completion-url", "javascript:0"]],
)
def test_impossible_designs_leave_nothing_behind(tmp_path, run, options):
    assert run("study", "new", write_questions(tmp_path, 12), "-o", tmp_path / "study", *options).status == 2
    assert not (tmp_path / "study").exists()


def test_pictures_are_upright_and_carry_no_metadata(tmp_path, opened):
    questions, exif = write_questions(tmp_path, 3), Image.Exif()
    exif.update({274: 6, 270: "there is a cat"})
    Image.new("RGB", (40, 20)).save(tmp_path / "0000.jpg", exif=exif, comment="there is a cat")
    content = opened(howhard.study.new(questions, tmp_path / "study")).scored_pictures()["0000.jpg"].read_bytes()
    assert Image.open(io.BytesIO(content)).size == (20, 40)
    assert b"a cat" not in content


def test_only_serving_needs_the_extra(tmp_path):
    script = """if True:
        import sys
        sys.modules["fastapi"] = sys.modules["uvicorn"] = None
        from howhard.study import export, new, score, serve
        new(sys.argv[1], sys.argv[2])
        serve(sys.argv[2])"""
    command = [sys.executable, "-c", script, write_questions(tmp_path, 4), tmp_path / "study"]
    assert "needs the 'study' extra" in subprocess.run(command, capture_output=True, text=True).stderr
