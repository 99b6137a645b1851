import json
import re

import numpy as np
import polars as pl
import pytest
from PIL import Image

from howhard import slice_metrics

CLASSES = ("cat", "dog", "<猫>")


def thing(image, name, box, score=None):
    return {"image_id": image, "category_id": CLASSES.index(name) + 1, "bbox": box, "score": score}


@pytest.fixture
def sliced(tmp_path, monkeypatch):
    """Slices some models' detections against some labels, on six images of 100 × 100."""
    monkeypatch.chdir(tmp_path)

    def slice_them(labels, models, **options):
        for n in range(6):
            Image.new("RGB", (100, 100)).save(tmp_path / f"{n}.jpg")
        truth = {
            "images": [{"id": n, "file_name": f"{n}.jpg", "width": 100, "height": 100} for n in range(6)],
            "annotations": [label | {"id": n + 1} for n, label in enumerate(labels)],
            "categories": [{"id": n + 1, "name": name} for n, name in enumerate(CLASSES)],
        }
        for name, content in ({"truth": truth} | models).items():
            (tmp_path / f"{name}.json").write_text(json.dumps(content))
        scores, files = {f"{n}.jpg": n for n in range(6)}, [tmp_path / f"{name}.json" for name in models]
        return slice_metrics("truth.json", scores, files, buckets=2, **options)

    return slice_them


BOX, ELSEWHERE = [10, 10, 40, 40], [60, 60, 30, 30]
LABELS = [thing(n, "cat", BOX) for n in range(6)]
PERFECT = [thing(n, "cat", BOX, 0.9) for n in range(6)]
FAULTY = [
    thing(0, "cat", BOX, 0.2),
    thing(1, "<猫>", BOX, 0.9),
    thing(2, "cat", [30, 10, 40, 40], 0.8),
    thing(3, "cat", [20, 10, 40, 40], 0.8),
    *PERFECT[4:],
    thing(4, "dog", ELSEWHERE, 0.7),
    thing(5, "dog", ELSEWHERE, 0.4),
]


def test_each_mistake_is_one_row_of_its_kind(sliced):
    result = sliced(LABELS, {"model": FAULTY})
    rows = result.mistakes.sort("image")
    assert rows.select("image", "kind", "label", "predicted", "confidence", pl.col("iou").round(2)).rows() == [
        ("0.jpg", "missed", "cat", None, None, None),
        ("1.jpg", "wrong class", "cat", "<猫>", 0.9, 1),
        ("2.jpg", "loose box", "cat", "cat", 0.8, 0.33),
        ("3.jpg", "loose box", "cat", "cat", 0.8, 0.6),
        ("4.jpg", "false alarm", None, "dog", 0.7, None),
    ]
    assert rows["difficulty"].to_list() == [0, 1, 2, 3, 4]
    assert rows["left"].to_list() == pytest.approx([0.1, 0.1, 0.1, 0.1, 0.6])
    assert rows["predicted_left"][1:].to_list() == pytest.approx([0.1, 0.3, 0.2, 0.6])
    assert result.models[0].mistakes == {"missed": 1, "false alarm": 1, "wrong class": 1, "loose box": 2}
    assert result.mistakes["suspicion"].is_sorted(descending=True)


def test_a_box_that_the_metric_accepts_is_not_loose(sliced):
    assert "3.jpg" not in sliced(LABELS, {"model": FAULTY}, metric="map50").mistakes["image"]


def test_a_perfect_model_has_none_and_replaces_an_earlier_list(sliced, tmp_path):
    sliced(LABELS, {"model": FAULTY}).write_mistakes(tmp_path / "queue.csv")
    result = sliced(LABELS, {"model": PERFECT})
    result.write_mistakes(tmp_path / "queue.csv")
    assert pl.read_csv(tmp_path / "queue.csv").is_empty()
    assert "There are none" in result.document().to_html()


def test_a_second_box_on_a_found_object_ranks_below_an_unlabelled_object(sliced):
    found = [*PERFECT, thing(0, "cat", [12, 10, 40, 40], 0.89), thing(1, "cat", ELSEWHERE, 0.88)]
    assert sliced(LABELS, {"model": found}).mistakes["image"].to_list() == ["1.jpg", "0.jpg"]


def test_a_mistake_that_models_share_comes_before_one_that_another_model_avoids(sliced):
    swaps = [thing(n, "dog", BOX, 0.9) for n in range(2)]
    result = sliced(LABELS, {"a": [*swaps, *PERFECT[2:]], "b": [PERFECT[0], swaps[1], *PERFECT[2:]]})
    assert result.mistakes["image"].to_list() == ["1.jpg", "1.jpg", "0.jpg"]


def test_the_page_draws_each_models_own_mistakes_with_class_names(sliced):
    models = {"a": [*PERFECT, thing(0, "dog", ELSEWHERE, 0.9)], "b": [*PERFECT, thing(0, "<猫>", [60, 0, 30, 30], 0.9)]}
    _, first, second = re.split("Mistakes of [ab]<", sliced(LABELS, models).document().to_html())
    drawn = [re.findall(r"top:([\d.]+)%[^>]*><bdi>(.*?)</bdi>", part) for part in (first, second)]
    assert drawn == [[("60.00", "dog")], [("0.00", "&lt;猫&gt;")]]


def test_a_classifiers_most_confident_mistake_comes_first(tmp_path):
    (tmp_path / "truth.csv").write_text("image,label\na,cat\nb,cat\nc,dog\n")
    (tmp_path / "p.csv").write_text("image,label,confidence\na,dog,.6\nb,cat,.99\nc,cat,.9\n")
    result = slice_metrics(tmp_path / "truth.csv", {"a": 1, "b": 2, "c": 3}, tmp_path / "p.csv", buckets=2)
    assert [(row.image, row.label, row.predicted) for row in result.suspects] == [
        ("c", "dog", "cat"),
        ("a", "cat", "dog"),
    ]


def test_every_unfound_object_and_unmatched_detection_of_pycocotools_is_listed_once(detectors, coco_evaluation):
    files = (detectors / name for name in ("truth.json", "scores.csv", "small.json"))
    mistakes = slice_metrics(*files, metric="map50", confidence=0).mistakes
    outcomes = [e for e in coco_evaluation([(n, "small") for n in range(60)]).evalImgs if e and e["aRng"] == [0, 1e10]]
    unfound = sum(np.sum((e["gtMatches"][0] == 0) & (e["gtIgnore"] == 0)) for e in outcomes)
    unmatched = sum(np.sum(e["dtMatches"][0] == 0) for e in outcomes)
    assert (mistakes["label"].count(), mistakes["predicted"].count()) == (unfound, unmatched)


def test_command(sliced, tmp_path, run):
    expected = sliced(LABELS, {"model": FAULTY}).mistakes
    (tmp_path / "scores.csv").write_text("image,score\n" + "".join(f"{n}.jpg,{n}\n" for n in range(6)))
    (tmp_path / "mine.csv").write_text("image,verdict\n1.jpg,fine\n")
    command = ("slice", "truth.json", "--scores", "scores.csv", "-p", "model.json", "--mistakes")
    assert run(*command, "queue.csv").status == run(*command, "queue.csv").status == 0
    assert pl.read_csv("queue.csv")["image"].to_list() == expected["image"].to_list()
    refused = run(*command, "mine.csv")
    assert (refused.status, "--overwrite" in refused.err) == (2, True)
    assert run(*command, "scores.csv", "--overwrite").status == run(*command, "x.csv", "-o", "x.csv").status == 2
