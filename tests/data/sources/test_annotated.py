import json
from collections import Counter
from pathlib import Path

import pytest

import howhard
from howhard.data.sources.finder import count_images, find_images


def names(source, skipped=None):
    return [Path(ref.id).name for ref in find_images(source, skipped)]


def coco(*files):
    images = [{"id": at, "file_name": name, "width": 96, "height": 64} for at, name in enumerate(files)]
    return json.dumps({"images": images, "annotations": [], "categories": []}).encode()


def test_a_coco_file_gives_only_the_images_that_it_lists(tmp_path, pack, pictures):
    root = pack(tmp_path / "set", {"annotations/instances_val.json": coco("rocket.jpg", "gone.jpg", "camera.jpg")})
    pack(root / "val", pictures)
    table = howhard.score(file := root / "annotations/instances_val.json")
    assert table.images == [str(root / "val/rocket.jpg"), "gone.jpg", str(root / "val/camera.jpg")]
    assert table.frame["status"].to_list() == ["ok", "missing", "ok"]
    assert howhard.score(howhard.read_dataset(file)).frame.equals(table.frame)
    assert count_images(file) is None
    assert names(root) == list(pictures)


def test_a_yolo_configuration_gives_its_subsets(tmp_path, pack, pictures):
    root = pack(tmp_path / "set", {"data.yaml": b"train: images/train\nnames: [cat]", "logo.png": b""})
    pack(root / "images/train", pictures)
    assert names(root / "data.yaml") == list(pictures)


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        (b'{"epochs": 3}', "bad_annotations", "JSON with the keys epochs"),
        (coco("a.jpg"), "missing", "Score their folder"),
    ],
)
def test_a_useless_annotation_file_is_one_failed_row(tmp_path, photos, content, status, words):
    (tmp_path / "meta.json").write_bytes(content)
    failed, scored = howhard.score([tmp_path / "meta.json", photos / "rocket.jpg"])
    assert (failed["status"], scored["status"]) == (status, "ok")
    assert words in failed["note"]


@pytest.mark.parametrize(
    ("files", "expected", "masks"),
    [
        ("VOC/JPEGImages/a.jpg VOC/SegmentationClass/a.png VOC/SegmentationObject/a.png", ["a.jpg"], 2),
        ("images/train/a.jpg labels/train/a.txt masks/train/a.png", ["a.jpg"], 1),
        ("data.yaml images/a.jpg masks/a.png", ["a.jpg"], 1),
        ("images/a.jpg masks/b.jpg segmentation/c.jpg", ["a.jpg", "b.jpg", "c.jpg"], 0),
    ],
)
def test_masks_are_skipped_only_in_a_voc_or_yolo_root(tmp_path, pack, files, expected, masks):
    root = pack(tmp_path / "set", dict.fromkeys(files.split(), b""))
    assert names(root, skipped := Counter()) == expected
    assert skipped["segmentation mask"] == masks


@pytest.mark.parametrize(
    "file", ["coco_instances/annotations/instances_val.json", "yolov8_segmentation/data.yaml", "yolo/obj.data"]
)
def test_scores_join_back_to_another_tools_export(data, file):
    dataset = howhard.read_dataset(path := data / "formats/annotations" / file)
    assert howhard.score(path).join(dataset.images["image"]).matched == len(dataset)
