import json
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageDraw

from howhard import HowhardError, analyze, read_dataset, write_report
from howhard.analysis.baselines import image_baselines
from howhard.analysis.properties import PROPERTIES, image_properties

PAPER_PROPERTIES = dict(zip(PROPERTIES, (0.32, -0.28, 0.29, 0.33, 0.22, 0.26, 0.20), strict=True))
PAPER_CLASSES = """
bird 3.081  cat 3.133  aeroplane 3.155  dog 3.208  horse 3.244  sheep 3.245  cow 3.282  motorbike 3.355
train 3.360  person 3.398  bicycle 3.414  boat 3.441  car 3.463  bus 3.504  sofa 3.542  bottle 3.550
tvmonitor 3.570  diningtable 3.571  chair 3.583  pottedplant 3.641
"""
CLASSES = ("bird", "TV monitor", "<b>$1$")


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    """These tests are about values; intervals only need to exist."""
    from howhard.core.statistics import bootstrap

    monkeypatch.setitem(bootstrap.__kwdefaults__, "resamples", 20)


def write_coco(path, boxes_by_image):
    """Each box is (category, x, y, width, height, iscrowd), in a 200 × 50 image."""
    images = [{"id": n, "file_name": f"{n}.png", "width": 200, "height": 50} for n in range(len(boxes_by_image))]
    annotations = [
        {"image_id": n, "category_id": category, "bbox": box, "iscrowd": crowd}
        for n, boxes in enumerate(boxes_by_image)
        for category, *box, crowd in boxes
    ]
    categories = [{"id": n, "name": name} for n, name in enumerate(CLASSES)]
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return path


@pytest.fixture
def simulated(tmp_path):
    """24 images. More objects make one harder, and so does a later class."""
    boxes = [[(n // 8, 7 * k, 20, 5, 5, 0) for k in range(n + 1)] for n in range(24)]
    pl.DataFrame({"image": range(24), "score": np.linspace(2, 5, 24)}).write_csv(tmp_path / "scores.csv")
    return write_coco(tmp_path / "set.json", boxes), tmp_path / "scores.csv"


def test_the_papers_properties_and_class_scores(data):
    vsd = data / "vsd"
    result = analyze(vsd, vsd / "VSD_dataset.csv", baselines=False, split=vsd / "split.csv")
    assert result.n == 11540
    assert [word for c in result.classes for word in (c.name, f"{c.score.value:.3f}")] == PAPER_CLASSES.split()
    assert {name: result.properties[name].tau.value for name in PROPERTIES} == pytest.approx(PAPER_PROPERTIES, abs=0.02)
    combined = result.properties["combined"].held_out_tau
    assert (combined.n, combined.value) == (2885, pytest.approx(0.36, abs=0.05))


def test_property_definitions(tmp_path):
    pair = [(0, 0, 0, 100, 50, 0), (0, 90, 0, 20, 10, 0)]
    table = image_properties(read_dataset(write_coco(tmp_path / "x.json", [pair, [*pair, (1, 0, 0, 9, 9, 1)], []])))
    # Areas 5,000 and 200 of 10,000; centres 50 and 20 pixels from the middle, over √10,000.
    assert table.drop("image").rows() == [
        (2, 0.26, 0.35, 1, None, None, None),
        (2, 0.26, 0.35, 2, None, None, None),
        (0, None, None, 0, None, None, None),
    ]


def test_unrecorded_flags_are_unavailable_not_zero(simulated):
    properties = analyze(*simulated).properties
    assert properties["objects"].tau.value == pytest.approx(1)
    assert (properties["occluded"].tau, properties["mean_area"].tau) == (None, None)
    assert "never record" in properties["occluded"].note
    assert "does not vary" in properties["mean_area"].note


def test_the_combination_sees_only_train_scores(simulated):
    dataset, file = simulated
    scores = pl.read_csv(file)
    split = scores.select("image", split=pl.Series(["train", "train", "train", "val"] * 6))
    is_val = split["split"] == "val"
    reversed_val = scores.with_columns(score=pl.when(is_val).then(-100 * pl.col("score")).otherwise("score"))
    taus = [analyze(dataset, own, split=split).properties["combined"].held_out_tau for own in (scores, reversed_val)]
    assert taus[0].value > 0.8
    assert (taus[1].value, taus[1].n) == (-taus[0].value, 6)


def test_class_ap_is_matched_loosely(simulated):
    result = analyze(*simulated, class_ap={"Bird": 90, "tvmonitor": 70, "<b>$1$": 50, "ship": 1})
    assert [c.ap for c in result.classes] == [90, 70, 50]
    assert result.class_ap_tau.value == pytest.approx(-1)
    assert any("match no scored class (1): ship" in note for note in result.notes)
    with pytest.raises(HowhardError, match="at least 3 classes, and 1 match"):
        analyze(*simulated, class_ap={"bird": 90})


@pytest.mark.parametrize(
    ("scores", "message"),
    [({"0": 1.0}, "at least 2"), ({"0": 3.0, "1": 3.0}, "all 3"), ({"z": 1.0}, "no score for any")],
)
def test_scores_with_no_order_are_refused(simulated, scores, message):
    with pytest.raises(HowhardError, match=message):
        analyze(simulated[0], scores)


def test_a_few_rows_give_tau_but_no_combination(simulated, tmp_path):
    result = analyze(simulated[0], {"0": 1.0, "1": 2.0, "2": 3.0, "3": float("nan"), "z": 1.0})
    assert (result.n, result.join.images_without_score, result.join.rows_without_image) == (3, 1, 1)
    assert "needs 15 images" in result.properties["combined"].note
    write_report(result, tmp_path / "report.html")


def test_baselines_rise_with_clutter_and_skip_bad_files(simulated, tmp_path, run):
    for n in range(23):
        image = Image.new("RGB", (400, 100), "white")
        for k in range(n + 1):
            ImageDraw.Draw(image).rectangle((17 * k + 2, 30, 17 * k + 10, 70), fill=(10 * k, 0, 0))
        image.save(tmp_path / f"{n}.png")
    (tmp_path / "23.png").write_text("<html>")
    outcome = run("analyze", simulated[0], "--scores", simulated[1], "--json", "--report", tmp_path / "r.html")
    baselines = outcome.json["baselines"]
    assert (outcome.status, outcome.json["failed_images"]) == (3, 1)
    assert "23.png" in outcome.err
    assert min(baselines[name]["tau"]["value"] for name in ("edge_strength", "segments", "objectness")) > 0.7
    assert baselines["image_area"]["tau"] is None
    assert baselines["combined"]["tau"]["n"] == 23
    assert baselines["combined"]["held_out_mse"] < baselines["constant"]["held_out_mse"]
    assert baselines["random"]["mse"] > baselines["constant"]["mse"]
    assert "EdgeBoxes" in (tmp_path / "r.html").read_text("utf-8")


def test_original_file_sizes_stand_in(photos, tmp_path):
    shutil.copy(photos / "chelsea.png", tmp_path)
    (tmp_path / "labels.csv").write_text("image,label\nchelsea.png,cat\n")
    dataset = read_dataset(tmp_path / "labels.csv")
    assert image_baselines(dataset)[0].row(0)[1:3] == (451 * 300, (photos / "chelsea.png").stat().st_size)
    sizes = pl.DataFrame({"image": ["chelsea"], "bytes": [7]})
    assert image_baselines(dataset, file_sizes=sizes)[0]["file_size"].to_list() == [7]
    with pytest.raises(HowhardError, match="no size for 1"):
        image_baselines(dataset, file_sizes=sizes.with_columns(image=pl.lit("other")))


def test_command(simulated, tmp_path, run):
    dataset, scores = simulated
    assert run("analyze", dataset, "--scores", scores, "--json").json == analyze(dataset, scores).to_dict()
    outcome = run("analyze", dataset, "--scores", scores, "-o", tmp_path / "t.csv", "--report", tmp_path / "r.html")
    assert outcome.status == 0
    assert "number of objects" in outcome.out
    assert "no baselines" in outcome.err
    assert pl.read_csv(tmp_path / "t.csv")["objects"].to_list() == list(range(1, 25))
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "&lt;b&gt;$1$" in page
    assert "<b>" not in page
    assert run("analyze", dataset, "--scores", scores, "-o", scores).status == 2


def test_the_table_replaces_only_an_earlier_one(simulated, tmp_path):
    result = analyze(*simulated)
    (tmp_path / "mine.csv").write_text("my,own\n1,2\n")
    with pytest.raises(HowhardError, match="overwrite=True"):
        result.write(tmp_path / "mine.csv")
    result.write(tmp_path / "mine.csv", overwrite=True)
    result.write(tmp_path / "mine.csv")
    with pytest.raises(HowhardError, match="one of the inputs"):
        result.write(simulated[1], overwrite=True)


def test_without_scikit_learn_only_the_combination_is_missing(simulated, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    properties = analyze(*simulated, baselines=False).properties
    assert properties["objects"].tau.value == pytest.approx(1)
    assert "'analyze' extra" in properties["combined"].note


def test_opencv_is_imported_before_any_worker_starts(photos, tmp_path, monkeypatch):
    """A thread that looks for it while another is importing it finds half a module."""
    (tmp_path / "labels.csv").write_text(f"image,label\n{photos / 'rocket.jpg'},rocket\n")
    monkeypatch.setenv("HOWHARD_CACHE", str(tmp_path))
    code = """
import sys, threading, howhard
from howhard.analysis.baselines import image_baselines
class Watcher:
    def find_spec(name, *_):
        if name == "cv2":
            print(threading.current_thread().name)
sys.meta_path.insert(0, Watcher)
image_baselines(howhard.read_dataset("labels.csv"))
"""
    threads = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path, timeout=120)
    assert set(threads.split()) == {"MainThread"}
