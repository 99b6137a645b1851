import pytest

from howhard import HowhardError, read_dataset
from howhard.data.datasets.dataset import CORNERS
from howhard.data.datasets.export.coco_writer import write_coco
from howhard.data.datasets.predictions import read_predictions

FOUND = {"image_id": 70, "category_id": 7, "bbox": [10, 10, 40, 20], "score": 0.9}


@pytest.fixture
def truth(tree, coco):
    return read_dataset(tree({"x.json": coco}) / "x.json")


def only_object(predictions):
    ((image, label, confidence, *box),) = predictions.objects.select("image", "label", "confidence", *CORNERS).rows()
    return image, label, confidence, [round(side, 6) for side in box]


def test_coco_results_yolo_folders_and_coco_files_agree(tree, truth):
    root = tree({"found.json": [FOUND, FOUND | {"image_id": 404}], "run/labels/b.txt": "1 .3 .4 .4 .4 .9"})
    results = read_predictions(root / "found.json", truth)
    write_coco(results, root / "whole.json")
    for source in (results, root / "run", root / "whole.json"):
        predictions = read_predictions(source, truth)
        assert only_object(predictions) == ("deep/b.jpg", "dog", 0.9, [0.1, 0.2, 0.5, 0.6])
        assert len(predictions) == 3
    assert "left out (1): id 404" in results.notes[0]


@pytest.mark.parametrize("image_id", ["2008_000008", "2008_000008.jpg", 2008000008])
def test_coco_results_for_voc_name_images_by_file(tree, voc_xml, image_id):
    found = [FOUND | {"image_id": image_id, "category_id": 1}]
    root = tree({"Annotations/2008_000008.xml": voc_xml(("cat", (0, 0, 9, 9))), "found.json": found})
    assert only_object(read_predictions(root / "found.json", read_dataset(root)))[:2] == (
        "2008_000008",
        "cat",
    )


def test_label_table_prefers_the_predicted_column(tree, truth):
    predictions = read_predictions(tree({"p.csv": "image,label,prediction\nb,cat,DOG\n"}) / "p.csv", truth)
    assert predictions.objects.select("image", "label").rows() == [("deep/b.jpg", "dog")]
    assert len(predictions) == 1


def test_class_numbers_become_names_with_a_note(tree, truth):
    predictions = read_predictions(tree({"p.csv": "image,label\na,0\nb,7\n"}) / "p.csv", truth)
    assert predictions.objects["label"].to_list() == ["cat", "dog"]
    assert "0 for cat" in predictions.notes[0]


def test_minus_one_is_not_class_one(tree):
    root = tree({"t.csv": "image,label\na,1\nb,1\n", "p.csv": "image,label\na,1\nb,-1\n"})
    assert read_predictions(root / "p.csv", read_dataset(root / "t.csv")).objects["label"].to_list() == [
        "1",
        "-1",
    ]


def test_a_detector_may_know_more_classes(tree, truth):
    found = [FOUND | {"category_id": number} for number in (0, 7, 44)]
    assert "dataset lacks (1): 44" in read_predictions(tree({"p.json": found}) / "p.json", truth).notes[0]


def test_boxes_that_cannot_be_placed_are_never_dropped_unannounced(tree):
    boxes = "image,label,confidence,xmin,ymin,xmax,ymax\na.jpg,cat,0.9,5,5,20,20"
    root = tree({"labels.csv": "image,label\na.jpg,cat", "boxes.csv": boxes})
    assert "were not used" in read_predictions(root / "boxes.csv", read_dataset(root / "labels.csv")).notes[0]
    with pytest.raises(HowhardError, match=r"could be placed\. Images of unknown size"):
        read_predictions(root / "boxes.csv", read_dataset(root / "boxes.csv"))


def test_a_model_that_found_nothing(tree, truth):
    predictions = read_predictions(tree({"p.json": []}) / "p.json", truth)
    assert (len(predictions), predictions.objects.height) == (3, 0)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.json", [FOUND | {"category_id": 95}], "class number 95, which .* lacks"),
        ("p.json", [FOUND | {"image_id": 404}], "no prediction for any image"),
        ("p.csv", "image,label\na,ship\n", "predicts ship, but the classes"),
        ("run/a.txt", "0 30 20 40 20 .9", "a.txt, line 1: the box is far outside"),
        ("run/a.jpg", (4, 4), "holds no YOLO label files"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(tree, truth, name, content, message):
    with pytest.raises(HowhardError, match=message):
        read_predictions(tree({name: content}) / name.split("/")[0], truth)
