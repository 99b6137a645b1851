import io
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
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
from howhard.study.database import open_study
from tests.study.taking_part import take_part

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
    design = howhard.study.Design()
    assert wording(design, "aeroplane") == "Is there an aeroplane in this image?"
    assert wording(design, "diningtable") == "Is there a dining table in this image?"


def test_the_command_prints_the_plan_and_reports_bad_images(tmp_path, run):
    questions = write_questions(tmp_path / "pictures", 21)
    (tmp_path / "pictures/0003.jpg").write_bytes(b"")
    outcome = run("study", "new", questions, "-o", tmp_path / "study", "--trials", 5, "--shared", 4, "--json")
    assert outcome.status == 3
    assert outcome.json["failed"] == {"0003.jpg": "The file is empty."}
    assert outcome.json["images"] == {"main": 10, "check": 4, "shared": 4, "practice": 2}
    assert (outcome.json["participants"], outcome.json["trials_each"]) == (12, 15)
    assert "0003.jpg (The file is empty)" in outcome.err


def test_only_a_study_that_was_never_served_is_replaced(tmp_path, run):
    command = ("study", "new", write_questions(tmp_path / "pictures", 5), "-o", folder := tmp_path / "pictures/study")
    assert run(*command).status == 0
    again = run(*command, "--answers", 4)
    assert (again.status, "Participants" in again.out) == (0, True)
    with open_study(folder) as study:
        take_part(study, "a")
    assert "--overwrite" in run(*command).err
    assert len(howhard.study.export(folder)) == 5
    assert "is one of the inputs" in run(*command[:-1], tmp_path / "pictures", "--overwrite").err
    assert run(*command, "--overwrite").status == 0
    assert len(howhard.study.export(folder)) == 0


def test_a_study_never_replaces_its_own_pictures(tmp_path):
    questions = write_questions(tmp_path / "pictures", 5).rename(tmp_path / "questions.csv")
    with pytest.raises(HowhardError, match="input is never replaced"):
        howhard.study.new(questions, tmp_path / "pictures", overwrite=True)
    assert len(list((tmp_path / "pictures").iterdir())) == 5


def test_several_targets_from_a_dataset_come_in_true_pairs(tmp_path, opened):
    objects = {f"i{at}": [(CLASSES[(at + step) % 4], 0, 20) for step in range(1 + (at < 8))] for at in range(12)}
    design = howhard.study.Design(targets=3, answers=4)
    plan = howhard.study.new(write_voc(tmp_path / "voc", objects), tmp_path / "study", design, practice=0, checks=0)
    questions = asked(opened(plan))
    for name, _, target, present in questions:
        assert present == (target in [label for label, *_ in objects[name.split(".")[0]]])
    assert sorted(Counter((name, present) for name, _, _, present in questions).values()) == [1] * 8 + [2] * 16
    assert (plan.questions, plan.participants) == (40, 8)


def test_a_tables_targets_are_all_asked_unless_limited(tmp_path):
    questions = write_questions(tmp_path, 4)
    questions.write_text(questions.read_text() + "0000.jpg,sofa,1\n")
    every = howhard.study.new(questions, tmp_path / "every")
    assert (every.questions, every.participants, "`targets=1`" in " ".join(every.notes)) == (9, 9, True)
    one = howhard.study.new(questions, tmp_path / "one", howhard.study.Design(targets=1))
    assert (one.questions, one.participants) == (8, 6)


def test_lvis_is_asked_only_what_its_annotators_checked(tmp_path, opened):
    write_questions(tmp_path / "images", 9)
    images = [
        {"id": at, "file_name": f"{at:04}.jpg", "width": 64, "height": 48, "not_exhaustive_category_ids": []}
        | {"neg_category_ids": [(at + 1) % 4] if at < 8 else []}
        for at in range(9)
    ]
    images[0]["not_exhaustive_category_ids"] = [0]
    sides = [45, 30] + [9] * 7
    content = {
        "images": images,
        "categories": [{"id": at, "name": name} for at, name in enumerate(CLASSES)],
        "annotations": [
            {"id": at, "image_id": at, "category_id": at % 4, "bbox": [1, 1, side, side]}
            for at, side in enumerate(sides)
        ],
    }
    (tmp_path / "lvis.json").write_text(json.dumps(content))
    plan = howhard.study.new(tmp_path / "lvis.json", tmp_path / "study", checks=1)
    questions = asked(opened(plan))
    assert len(questions) == 16
    for name, role, target, present in questions:
        at = int(Path(name).stem)
        assert target == CLASSES[(at + (not present)) % 4]
        assert (role == "check") == (at == 1)
    assert any("known to be absent" in note and "0008" in note for note in plan.notes)


def test_a_table_of_boxes_is_a_dataset_whose_notes_are_shown(tmp_path, run):
    write_questions(tmp_path, 4)
    rows = [f"{at:04}.jpg,64,48,{CLASSES[at % 2]},1,1,{65 if at else 9},9" for at in range(4)]
    (boxes := tmp_path / "boxes.csv").write_text("\n".join(["filename,width,height,class,xmin,ymin,xmax,ymax", *rows]))
    outcome = run("study", "new", boxes, "-o", tmp_path / "study", "--json")
    assert outcome.json["balance"] == {"cat": {"yes": 2, "no": 2}, "cow": {"yes": 2, "no": 2}}
    assert howhard.read_dataset(boxes).notes[0] in outcome.err


def test_questions_with_a_misnamed_column_are_not_taken_for_labels(tmp_path):
    questions = write_questions(tmp_path, 4)
    questions.write_text(questions.read_text().replace("present", "is_there"))
    with pytest.raises(HowhardError, match="no 'present' column"):
        howhard.study.new(questions, tmp_path / "study")


def test_texts_start_from_the_printed_file(tmp_path, run):
    english = run("study", "texts").out
    (texts := tmp_path / "fr.toml").write_text(english.replace("Is there {a}", "Y a-t-il") + 'cat = "un chat"\n')
    outcome = run("study", "new", write_questions(tmp_path, 4), "-o", tmp_path / "study", "--texts", texts)
    assert "by their own names, as you gave no other: owl" in outcome.err
    with open_study(tmp_path / "study") as study:
        assert wording(study.design, "cat") == "Y a-t-il un chat in this image?"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('reddy = "Prêt"', "Did you mean ready?"),
        ("ready = Prêt", "is not TOML"),
        ("ready = 1", "must be a string"),
        ('break = "{fait} sur {total}"', "cannot fill in {fait}"),
        ('question = "Alors ?"', "must hold {target}"),
    ],
)
def test_a_faulty_translation_is_explained(tmp_path, run, content, cause):
    (texts := tmp_path / "fr.toml").write_text(content, encoding="utf-8")
    outcome = run("study", "new", write_questions(tmp_path, 4), "-o", tmp_path / "study", "--texts", texts)
    assert (outcome.status, cause in outcome.err, "fr.toml" in outcome.err) == (2, True, True)


def test_your_own_checks_and_a_lopsided_table(tmp_path, opened):
    write_questions(tmp_path, 5)
    (tmp_path / "main.csv").write_text("image,target,present\n" + "".join(f"000{at},cat,1\n" for at in range(6)))
    (tmp_path / "checks.csv").write_text("image,target,present\n0000.jpg,whale,no\n")
    plan = howhard.study.new(tmp_path / "main.csv", tmp_path / "study", checks=tmp_path / "checks.csv")
    assert [row for row in asked(opened(plan)) if row[1] == "check"] == [("0000", "check", "whale", 0)]
    for caution in ("have no file", "only a yes or only a no", "could not be balanced"):
        assert caution in " ".join(plan.notes)


def test_a_question_is_never_asked_of_another_folders_image(tmp_path):
    write_questions(tmp_path / "pets/dogs", 4)
    rows = "".join(f"/elsewhere/cats/000{at}.jpg,cat,{at % 2}\n" for at in range(4))
    (questions := tmp_path / "questions.csv").write_text(f"image,target,present\n{rows}")
    with pytest.raises(HowhardError, match="No image in"):
        howhard.study.new(questions, tmp_path / "study", images=tmp_path / "pets")
    assert howhard.study.new(questions, tmp_path / "study", images=tmp_path / "pets/dogs").images["main"] == 4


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
