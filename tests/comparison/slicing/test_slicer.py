import json
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from howhard import HowhardError, read_dataset, read_scores, slice_metrics, write_report
from howhard.comparison import intervals
from howhard.comparison.comparison import compare
from howhard.comparison.slicing.slicer import _buckets


@pytest.mark.parametrize(("metric", "column"), [("map", 0), ("map50", 1)])
def test_map_is_that_of_pycocotools(detectors, coco_map, metric, column):
    files = (detectors / name for name in ("truth.json", "scores.csv", "small.json"))
    (model,) = slice_metrics(*files, buckets=2, metric=metric).models
    for estimate, images in zip((model.overall, *model.buckets), (range(60), range(30), range(30, 60)), strict=True):
        assert estimate.value == pytest.approx(coco_map([(n, "small") for n in images])[column], abs=1e-9)
        assert estimate.value - estimate.low > estimate.high - estimate.value > 0


def test_a_resample_is_measured_as_repeated_images(detectors, coco_map):
    # Untied, because a repeated image's tied detections could stand in either order.
    found = json.loads((detectors / "small.json").read_text())
    (detectors / "small.json").write_text(
        json.dumps([d | {"score": d["score"] + n / 1e6} for n, d in enumerate(found)])
    )
    truth, scores = read_dataset(detectors / "truth.json"), read_scores(detectors / "scores.csv")
    marks = compare(truth, scores, {"small": detectors / "small.json"}, None).marks["small"]
    for seed, size in enumerate((60, 60, 5)):
        rows = np.random.default_rng(seed).integers(60, size=size)
        expected = coco_map([(n, "small") for n in rows])[0]
        assert marks.measure(np.bincount(rows, minlength=60)) == pytest.approx(expected, abs=1e-9)


def test_an_interval_from_a_sample_is_near_the_whole_sets(detectors, monkeypatch):
    truth, scores = read_dataset(detectors / "truth.json"), read_scores(detectors / "scores.csv")
    marks = compare(truth, scores, {"small": detectors / "small.json"}, "map50").marks["small"]
    for _ in range(5):
        marks = marks.followed_by(marks)
    whole = intervals.estimate(marks, seed=0)
    monkeypatch.setattr(intervals, "_SAMPLED_IMAGES", 300)
    sampled = intervals.estimate(marks, seed=0)
    assert (sampled.value, sampled.n) == (whole.value, 1920)
    assert sampled.low != whole.low
    assert sampled.high - sampled.low == pytest.approx(whole.high - whole.low, rel=0.25)


def test_accuracy_side_by_side(classifiers):
    models = [classifiers / "small.csv", classifiers / "large.csv"]
    result = slice_metrics(classifiers / "truth.csv", classifiers / "scores.csv", models)
    small, large = result.models
    assert [bucket.value for bucket in small.buckets] == [0.95, 1, 1, 0, 0]
    assert (small.drop.value, small.lead, large.lead.value) == (0.95, None, pytest.approx(0.4))
    assert 0.25 < large.lead.low < 0.35
    assert result.failures.rows() == [
        ("3.jpg", 3, name, "wrong class: <dog>, labelled cat") for name in ("small", "large")
    ]


def test_equal_scores_share_a_bucket_so_row_order_makes_no_drop(classifiers):
    scores = {f"{n}.jpg": float(n in (0, 99)) for n in range(100)}
    result = slice_metrics(classifiers / "truth.csv", scores, classifiers / "small.csv")
    assert [bucket.n for bucket in result.buckets] == [98, 2]
    assert not result.models[0].drop.has_interval
    assert any("2 buckets in place of 5" in note for note in result.notes)


@given(st.lists(st.integers(0, 5), min_size=5, max_size=40).filter(lambda v: len(set(v)) > 1), st.integers(2, 5))
def test_buckets_hold_every_row_and_part_no_tie(scores, count):
    scores = np.array(scores, float)
    buckets = _buckets(scores, count)
    assert sorted(np.concatenate(buckets)) == list(range(len(scores)))
    assert 2 <= len(buckets) <= count
    assert all(scores[easier].max() < scores[harder].min() for easier, harder in pairwise(buckets))


def test_each_class_and_size_has_the_figure_of_pycocotools(detectors, coco_evaluation):
    (model,) = slice_metrics(*(detectors / name for name in ("truth.json", "scores.csv", "small.json"))).models
    evaluator = coco_evaluation([(n, "small") for n in range(60)])
    classes = evaluator.eval["precision"][:, :, :3, 0, -1].mean((0, 1))
    assert {part.name: part.figure.value for part in model.classes} == pytest.approx(
        dict(zip(("class 1", "class 4", "class 9"), classes, strict=True))
    )
    assert {part.name: part.figure.value for part in model.sizes} == pytest.approx(
        {"small": evaluator.stats[3], "medium": evaluator.stats[4]}
    )


def test_accuracy_by_class(tmp_path):
    (tmp_path / "truth.csv").write_text("image,label\na,cat\nb,cat\nc,dog\n")
    (tmp_path / "p.csv").write_text("image,label\na,cat\nb,dog\nc,dog\n")
    (model,) = slice_metrics(tmp_path / "truth.csv", {"a": 1, "b": 2, "c": 3}, tmp_path / "p.csv", buckets=2).models
    assert [(part.name, part.n, part.figure.value) for part in model.classes] == [("cat", 2, 0.5), ("dog", 1, 1)]


def test_boxes_are_never_dropped_for_an_accuracy_unannounced(detectors):
    files = [detectors / name for name in ("truth.json", "scores.csv", "small.json")]
    notes = slice_metrics(*files, metric="accuracy").notes
    assert all(any(f"The boxes in {file} were not used" in note for note in notes) for file in files[::2])


@pytest.mark.parametrize("is_absent", [False, True])
@pytest.mark.parametrize("is_exhaustive", [False, True])
def test_lvis_judges_only_what_was_checked(tmp_path, is_absent, is_exhaustive):
    plain = {"width": 100, "height": 100, "neg_category_ids": [], "not_exhaustive_category_ids": []}
    first_image = {"not_exhaustive_category_ids": [] if is_exhaustive else [1]}
    second_image = {"neg_category_ids": [1] if is_absent else []}
    images = [plain | {"id": n, "file_name": f"{n}.jpg"} | own for n, own in enumerate((first_image, second_image))]
    cat = {"image_id": 0, "category_id": 1, "bbox": [0, 0, 20, 20]}
    truth = {"images": images, "annotations": [cat | {"id": 1}], "categories": [{"id": 1, "name": "cat"}]}
    found = [cat | {"score": 0.6}, cat | {"bbox": [50, 50, 20, 20], "score": 0.8}, cat | {"image_id": 1, "score": 0.9}]
    for name, content in (("truth", truth), ("found", found)):
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    result = slice_metrics(tmp_path / "truth.json", {"0.jpg": 1, "1.jpg": 2}, tmp_path / "found.json", buckets=2)
    alarms = is_exhaustive + is_absent
    assert (result.models[0].overall.value, result.mistakes.height) == (pytest.approx(1 / (1 + alarms)), alarms)


def test_models_are_compared_on_the_same_images(classifiers):
    pl.read_csv(classifiers / "large.csv").head(50).write_csv(classifiers / "large.csv")
    models = {name: classifiers / f"{name}.csv" for name in ("small", "large")}
    result = slice_metrics(classifiers / "truth.csv", classifiers / "scores.csv", models)
    assert [model.overall.n for model in result.models] == [50, 50]
    assert any("no prediction by large, left out for all models (50)" in note for note in result.notes)


@pytest.mark.parametrize(
    ("predictions", "right"),
    [
        ("image,label\na,dog\nb,dog", [1, 0]),
        ("image,label\na,cat\na,dog\nb,cat\nb,dog", [1, 0]),
        ("image,label,confidence\na,cow,.6\na,cat,.4\nb,dog,.1\nb,cat,.9", [0, 1]),
        ("image,label\na,\nb,cat", [0, 1]),
    ],
)
def test_what_counts_as_a_right_label(tmp_path, predictions, right):
    (tmp_path / "truth.csv").write_text("image,label\na,cat\na,dog\nb,cat\n")
    (tmp_path / "p.csv").write_text(predictions)
    result = slice_metrics(tmp_path / "truth.csv", {"a": 1.0, "b": 2.0}, tmp_path / "p.csv", buckets=2)
    assert [bucket.value for bucket in result.models[0].buckets] == right


@pytest.fixture
def voc(tmp_path):
    box = "<bndbox><xmin>{}</xmin><ymin>0</ymin><xmax>{}</xmax><ymax>50</ymax></bndbox>"
    cats = f"<object><name>cat</name>{box.format(0, 20)}</object>"
    cats += f"<object><name>cat</name><difficult>1</difficult>{box.format(80, 100)}</object>"
    (tmp_path / "run").mkdir()
    for name in "ab":
        (tmp_path / f"{name}.xml").write_text(f"<annotation>{cats}</annotation>")
        Image.new("RGB", (100, 100)).save(tmp_path / f"{name}.jpg")
    return tmp_path


def test_difficult_objects_are_neither_missed_nor_false_alarms(voc):
    (voc / "run/a.txt").write_text("0 .9 .25 .2 .5 .9\n0 .1 .25 .2 .5 .8")
    (voc / "run/b.txt").write_text("0 .1 .25 .2 .5 .8")
    result = slice_metrics(voc, {"a": 1.0, "b": 2.0}, voc / "run", buckets=2)
    assert (result.models[0].overall.value, result.easy_failures) == (pytest.approx(1), ())


def test_easy_failures_of_a_detector_are_listed_and_drawn(voc):
    (voc / "run/a.txt").write_text("0 .5 .8 .2 .2 .9\n0 .5 .5 .1 .1 .7\n0 .1 .25 .2 .5 .3")
    result = slice_metrics(voc, {"a": 1.0, "b": 2.0}, voc / "run", buckets=2)
    assert [failure.problem for failure in result.easy_failures] == ["missed: cat; false alarm: cat ×2"]
    assert result.models[0].buckets[1].value == 0
    write_report(result, voc / "r.html")
    assert "data:image/jpeg" in (voc / "r.html").read_text("utf-8")


def test_a_detector_that_found_nothing_scores_zero(detectors):
    (detectors / "none.json").write_text("[]")
    result = slice_metrics(detectors / "truth.json", detectors / "scores.csv", detectors / "none.json", buckets=2)
    assert (result.metric, result.models[0].overall.value) == ("map", 0)


def test_map_needs_confidences_and_boxes(voc, classifiers):
    (voc / "run/a.txt").write_text("0 .1 .25 .2 .5")
    with pytest.raises(HowhardError, match="save_conf=True"):
        slice_metrics(voc, {"a": 1.0, "b": 2.0}, voc / "run", buckets=2)
    with pytest.raises(HowhardError, match="mAP needs boxes"):
        slice_metrics(*(classifiers / f"{name}.csv" for name in ("truth", "scores", "small")), metric="map")


def test_command(classifiers, run, monkeypatch):
    monkeypatch.chdir(classifiers)
    command = ("slice", "truth.csv", "--scores", "scores.csv", "-p", "_$new$=small.csv", "-p", "large.csv")
    expected = slice_metrics("truth.csv", "scores.csv", {"_$new$": "small.csv", "large": "large.csv"})
    assert run(*command, "--json").json == expected.to_dict()
    outcome = run(*command, "--report", "r.html", "-o", "failures.csv")
    assert (outcome.status, "3.jpg" in outcome.out) == (0, True)
    assert pl.read_csv("failures.csv").height == 2
    assert "<dog>" not in (classifiers / "r.html").read_text("utf-8")
    assert run(*command, "-o", "large.csv").status == run(*command, "--buckets", 1).status == 2
