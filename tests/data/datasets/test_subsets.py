import json
from pathlib import Path

import pytest
import yaml

from howhard import HowhardError, read_dataset, select
from howhard.data.datasets.export.placing import Placer
from howhard.data.datasets.export.subsets import write_subsets

LINE = "0 .5 .5 .2 .2"
SCORES = {"a": 1.0, "b": 4.0, "c": 2.0, "d": 3.0}


def stems(list_file):
    return [Path(line).stem for line in list_file.read_text().splitlines()]


@pytest.fixture
def voc(tree, voc_xml):
    files = {"ImageSets/Main/val.txt": "a\nb\n", "ImageSets/Main/cat_val.txt": "a  1\nb -1\n"}
    for name in SCORES:
        files[f"Annotations/{name}.xml"] = voc_xml(("cat", (0, 0, 9, 9), "<pose>Left</pose>"))
        files |= {f"JPEGImages/{name}.jpg": (100, 50), f"SegmentationClass/{name}.png": (100, 50)}
    return tree(files)


@pytest.fixture
def yolo(tree):
    pose = "kpt_shape: [1, 2]\nflip_idx: [0]"
    files = {"data.yaml": "train: images/train\nval: images/val\nnames: [cat, 'no']\n" + pose}
    for name, subset in zip(SCORES, ("train", "train", "train", "val"), strict=True):
        files |= {f"images/{subset}/{name}.jpg": (8, 8), f"labels/{subset}/{name}.txt": "1 .5 .5 .2 .2 .5 .5"}
    return tree(files)


def test_voc_subset_keeps_records_masks_and_lists(voc, tmp_path):
    out = tmp_path / "out"
    assert select(SCORES, hardest=1, dataset=voc).write(out) == []
    for name in ("Annotations/b.xml", "JPEGImages/b.jpg", "SegmentationClass/b.png"):
        assert (out / name).read_bytes() == (voc / name).read_bytes()
        assert (out / name).is_symlink() == name.startswith("JPEG")
    assert (out / "ImageSets/Main/cat_val.txt").read_text() == "b -1\n"
    assert read_dataset(out, subset="val").images["image"].to_list() == ["b"]


def test_voc_splits_are_its_own_lists(voc, tmp_path):
    selection = select(SCORES, splits="75/25", dataset=voc)
    selection.write(tmp_path / "out", copy=True)
    held_out = selection.table.filter(split="val")["image"].to_list()
    assert read_dataset(tmp_path / "out", subset="val").images["image"].to_list() == held_out
    assert stems(tmp_path / "out/ImageSets/Segmentation/val.txt") == held_out
    assert not any(path.is_symlink() for path in (tmp_path / "out").rglob("*"))


def test_coco_subset_keeps_records_intact(tree, coco, tmp_path):
    from pycocotools.coco import COCO

    root = tree({"annotations/instances_val.json": coco, "val/deep/b.jpg": (100, 50)})
    select(SCORES, hardest=1, dataset=root).write(tmp_path / "out")
    file = tmp_path / "out/annotations/instances_val.json"
    assert json.loads(file.read_text()) == coco | {
        "images": coco["images"][1:2],
        "annotations": coco["annotations"][1:],
    }
    assert COCO(file).getImgIds() == [70]
    assert read_dataset(tmp_path / "out").images["path"].to_list() == [str(tmp_path / "out/images/val/deep/b.jpg")]


def test_coco_file_name_cannot_lead_out_of_the_folder(tree, coco, tmp_path):
    coco["images"][0]["file_name"] = "../../../a.jpg"
    root = tree({"1/2/3/x.json": coco, "a.jpg": (100, 50)})
    missing = select(SCORES, easiest=1, dataset=root / "1/2/3/x.json").write(tmp_path / "out")
    assert "leads out of the folder" in missing[0]
    assert list(tmp_path.rglob("a.jpg")) == [root / "a.jpg"]


def test_coco_files_that_share_ids_are_not_merged(tree, coco, tmp_path):
    root = tree({f"annotations/instances_{name}.json": coco for name in ("train", "val")})
    scores = {image: float(at) for at, image in enumerate(read_dataset(root).images["image"])}
    with pytest.raises(HowhardError, match="reuse ids"):
        select(scores, splits="80/20", dataset=root).write(tmp_path / "out")
    assert list(tmp_path.iterdir()) == [root]


def test_yolo_subset_never_trains_on_val(yolo, tmp_path):
    select(SCORES, hardest=2, dataset=yolo).write(tmp_path / "out")
    assert (stems(tmp_path / "out/train.txt"), stems(tmp_path / "out/val.txt")) == (["b"], ["d"])
    assert yaml.safe_load((tmp_path / "out/data.yaml").read_text()) == {
        "train": "train.txt",
        "val": "val.txt",
        "names": {0: "cat", 1: "no"},
        "kpt_shape": [1, 2],
        "flip_idx": [0],
    }
    assert read_dataset(tmp_path / "out").objects["label"].to_list() == ["no", "no"]


def test_yolo_stages_grow_and_share_the_whole_val(yolo, tmp_path):
    select(SCORES, stages=3, dataset=yolo).write(tmp_path / "out")
    stages = sorted((tmp_path / "out").iterdir())
    assert [stems(stage / "train.txt") for stage in stages] == [["a"], ["a", "c"], ["a", "c", "b"]]
    assert [stems(stage / "val.txt") for stage in stages] == [["d"]] * 3


def test_yolo_splits(yolo, tmp_path):
    select(SCORES, splits="2/1/1", dataset=yolo).write(tmp_path / "out")
    assert [len(read_dataset(tmp_path / "out", subset=name)) for name in ("train", "val", "test")] == [
        2,
        1,
        1,
    ]


def labels_as_ultralytics_finds_them(listing):
    """Its own rule: `./` is the list's folder, and the last `images` folder becomes `labels`."""
    images = [line.replace("./", f"{listing.parent}/", 1) for line in listing.read_text().splitlines()]
    assert all(Path(image).is_file() for image in images)
    return [Path("/labels/".join(image.rsplit("/images/", 1))).with_suffix(".txt").read_text() for image in images]


@pytest.mark.parametrize(
    ("pictures", "labels"),
    [("images", "labels"), ("images", "images"), ("JPEGImages", "labels"), ("images/x", "images/x")],
)
@pytest.mark.parametrize("copy", [False, True])
def test_ultralytics_finds_the_labels_of_any_layout(tree, tmp_path, pictures, labels, copy):
    files = {f"{pictures}/{name}.jpg": (8, 8) for name in "ab"} | {f"{labels}/{name}.txt": LINE for name in "ab"}
    dataset = read_dataset(tree(files | {"data.yaml": f"train: {pictures}\nnames: [cat]"}))
    write_subsets(dataset, {"all": dataset.images["image"]}, tmp_path / "out", Placer(copy), as_splits=False)
    assert labels_as_ultralytics_finds_them(tmp_path / "out/train.txt") == [LINE] * 2
    assert read_dataset(tmp_path / "out").objects.height == 2


def test_yolo_images_that_were_moved_get_a_tree_of_their_own(yolo, tmp_path):
    moved = (yolo / "images").rename(tmp_path / "moved")
    select(SCORES, easiest=1, dataset=yolo, images=moved).write(tmp_path / "out")
    assert labels_as_ultralytics_finds_them(tmp_path / "out/train.txt") == ["1 .5 .5 .2 .2 .5 .5"]


@pytest.mark.parametrize(
    ("setting", "val"), [("", None), ("validation: images/val", ["d"]), ("val: images/train", ["a", "c"])]
)
def test_yolo_val_is_never_what_is_trained_on(yolo, tmp_path, setting, val):
    (yolo / "data.yaml").write_text(f"train: images/train\n{setting}\nnames: [cat, dog]\nkpt_shape: [1, 2]")
    dataset, placer, out = read_dataset(yolo), Placer(copy=False), tmp_path / "out"
    write_subsets(dataset, {"hardest": dataset.images["image"][1:2]}, out, placer, as_splits=False)
    settings = yaml.safe_load((out / "data.yaml").read_text())
    assert stems(out / settings["train"]) == ["b"]
    assert (stems(out / settings["val"]) if "val" in settings else None) == val
    assert any("has no `val`" in note for note in placer.notes) == (val is None)


def test_a_name_with_a_line_break_never_corrupts_a_list(yolo, tree, tmp_path):
    dataset = read_dataset(tree({"images/train/two\nlines.jpg": (8, 8)}))
    with pytest.raises(HowhardError, match="holds a line break"):
        write_subsets(dataset, {"all": dataset.images["image"]}, tmp_path / "out", Placer(False), as_splits=False)


def test_a_huge_class_number_is_read_but_not_padded_to(yolo, tmp_path):
    (yolo / "data.yaml").write_text("train: images/train\nnames: {1: cat, 100000000: dog}\nkpt_shape: [1, 2]")
    assert read_dataset(yolo).class_ids == (1, 100_000_000)
    with pytest.raises(HowhardError, match="numbers its 2 classes up to 100,000,000"):
        select(SCORES, easiest=1, dataset=yolo).write(tmp_path / "out")
