import os

import pytest

from howhard import HowhardError, read_dataset, read_scores


def pictures(*folders):
    return {f"{folder}/{at}.jpg": (4, 4) for at, folder in enumerate(folders)}


@pytest.mark.parametrize(
    "folders",
    [
        ("train", "valid", "extra"),
        ("train", "test"),
        ("train", "more"),
        ("JPEGImages",),
        ("JPEGImages", "SegmentationClass"),
        ("training/image_2", "training/image_3", "testing/image_2"),
        ("images", "masks"),
        ("train_images", "test_images"),
        ("2024-05-01", "2024-05-02"),
        ("batch_1", "batch_2"),
        ("cat",),
    ],
)
def test_folders_that_are_no_classes(tree, folders):
    with pytest.raises(HowhardError, match="do not look like two or more classes"):
        read_dataset(tree(pictures(*folders)))


@pytest.mark.parametrize(
    ("folders", "classes"),
    [
        (("bus", "train", "car"), ("bus", "car", "train")),
        (("0", "1"), ("0", "1")),
        (("mask", "no_mask"), ("mask", "no_mask")),
        (("PetImages/cat", "PetImages/dog"), ("cat", "dog")),
        (("train/cat", "train/dog", "valid/cat", "test/images", "extra"), ("cat", "dog")),
        (("seg_train/seg_train/sea", "seg_train/seg_train/street", "seg_pred/seg_pred"), ("sea", "street")),
        (("cat", "dog", "fox", "thumbnails"), ("cat", "dog", "fox")),
    ],
)
def test_folders_that_are_classes(tree, folders, classes):
    dataset = read_dataset(tree(pictures(*folders)))
    assert dataset.classes == classes
    assert len(dataset) == sum(folder.rpartition("/")[2] in classes for folder in folders)


def test_splits_with_a_class_table_are_read_from_it(tree):
    files = {"train/_classes.csv": "filename, cat, dog\n0.jpg, 1, 0\n1.jpg, 0, 1\n"}
    dataset = read_dataset(tree(pictures("train", "train", "valid", "extra") | files))
    assert dataset.classes == ("cat", "dog")
    assert dataset.notes == ("Folders of images with no annotations of their own, left out (2): extra, valid.",)


def test_a_table_that_lies_among_class_folders_is_not_their_truth(tree):
    dataset = read_dataset(tree(pictures("cat", "dog") | {"labels_by_model.csv": "image,label\n0.jpg,fox\n"}))
    assert dataset.classes == ("cat", "dog")


def test_a_table_beside_a_whole_dataset_is_not_read_in_its_place(tree, voc_xml):
    files = {
        "test.csv": "image,xmin,ymin,xmax,ymax\na,1,1,5,5",
        "set/Annotations/a.xml": voc_xml(("cat", (0, 0, 9, 9))),
    }
    assert read_dataset(tree(files)).classes == ("cat",)


@pytest.mark.parametrize(("xmls", "images"), [("Annotations", "JPEGImages"), ("xmls", "images"), (".", ".")])
def test_voc_in_a_folder_for_each_subset_joins_the_scores_of_its_images(tree, voc_xml, xmls, images):
    files = {f"{split}/{xmls}/a.xml": voc_xml() for split in ("train", "valid")}
    root = tree(files | {f"{split}/{images}/a.jpg": (9, 9) for split in ("train", "valid")})
    scores = read_scores({str(root / "train" / images / "a.jpg"): 1.0, str(root / "valid" / images / "a.jpg"): 2.0})
    assert scores.join(read_dataset(root).images["image"]).scores.tolist() == [1, 2]
    assert read_dataset(root, subset="val").images["path"].to_list() == [str(root / "valid" / images / "a.jpg")]


def test_names_that_are_not_unicode(tree, voc_xml):
    name = os.fsdecode(b"caf\xe9")
    root = tree({f"{name}.xml": voc_xml(("cat", (0, 0, 9, 9)), size=(0, 0)), f"{name}.jpg": (90, 90)})
    assert read_dataset(root).objects.select("image", "right").rows() == [("caf\\xe9", 0.1)]


KITTI = "Car 0.00 0 -1.58 587.01 173.33 614.12 200.12 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59\n"


@pytest.mark.parametrize(
    ("files", "path", "message"),
    [
        ({"image_2/0.png": (4, 4), "label_2/0.txt": KITTI}, "", "looks like KITTI labels. Convert it"),
        ({"images/0.png": (4, 4), "labels/0.txt": "1 1 9 1 9 9 1 9 ship 0\n"}, "", "looks like DOTA"),
        ({"x.json": {"a.jpg1": {"regions": [{"shape_attributes": {}}]}}}, "x.json", "VGG Image Annotator"),
        (
            {"x.json": [{"image": "a.jpg", "annotations": [{"label": "cat", "coordinates": {"x": 1}}]}]},
            "x.json",
            "Create ML",
        ),
        (
            {"x.json": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 5, 5], "score": 1}]},
            "x.json",
            "a model's COCO results",
        ),
        ({"x.json": {"images": [], "annotations": [{"image_id": 1, "caption": "a"}]}}, "x.json", "COCO's captions"),
        ({"x.json": {"lr": 0.1}}, "x.json", "JSON with the keys lr. These are read: Pascal VOC"),
        ({"x.zip": b"PK\x03\x04"}, "x.zip", "Unpack it first"),
        ({"a.xml": "<annotation><object><name>a</name><polygon/></object></annotation>"}, "", "LabelMe's web tool"),
    ],
)
def test_what_nothing_claims_is_refused_with_what_it_looks_like(tree, files, path, message):
    with pytest.raises(HowhardError, match=message):
        read_dataset(tree(files) / path)


def test_a_damaged_subset_is_an_error_not_a_smaller_dataset(tree, coco):
    with pytest.raises(HowhardError, match=r"val\.json is not readable JSON"):
        read_dataset(tree({"train.json": coco, "val.json": '{"images": [{'}))
    assert "val.json is empty, and was left out" in read_dataset(tree({"val.json": "\n\n"})).notes[0]


def test_roboflows_unused_parent_category_is_no_class(tree, coco):
    coco["categories"] = [{"id": 0, "name": "pets"}, {"id": 7, "name": "dog", "supercategory": "pets"}]
    coco["annotations"] = coco["annotations"][1:2]
    assert read_dataset(tree({"_annotations.coco.json": coco})).classes == ("dog",)


@pytest.mark.parametrize(
    ("settings", "home"),
    [
        ("path: /mnt/old-laptop/project/data\ntrain: images/train\nval: images/train", "data/"),
        ("path: C:\\work\\project\\data\ntrain: images/train", "data/"),
        ("path: pets\ntrain: images/train", "datasets/pets/"),
        ("path: ../datasets/pets\ntrain: [images/train, images/more]", "../datasets/pets/"),
        ("validation: images/train", ""),
    ],
)
def test_data_yaml_leads_to_its_images(tree, settings, home):
    files = {f"{home}images/train/a.jpg": (9, 9), f"{home}labels/train/a.txt": "0 .5 .5 .2 .2"}
    root = tree({"data.yaml": settings + "\nnames: [cat]"})
    dataset = read_dataset(tree(files) / "data.yaml")
    assert (len(dataset), dataset.objects["label"].to_list()) == (1, ["cat"])
    assert read_dataset(root).recognised == "YOLO"


def test_the_stock_coco_yaml_whose_test_images_are_absent(tree):
    files = {
        "coco.yaml": "path: coco\ntrain: train2017.txt\nval: val2017.txt\ntest: test-dev2017.txt\nnc: 2",
        "coco/val2017.txt": "./images/val2017/1.jpg\n./images/val2017/gone.jpg\n",
        "coco/test-dev2017.txt": "./images/test2017/2.jpg\n",
        "coco/images/val2017/1.jpg": (9, 9),
        "coco/labels/val2017/1.txt": "1 .5 .5 .2 .2",
    }
    dataset = read_dataset(tree(files) / "coco.yaml")
    assert (len(dataset), dataset.classes) == (1, ("0", "1"))
    assert "not found (2): train2017.txt, test-dev2017.txt" in dataset.notes[0]
    assert "neither a file nor labels, left out (1)" in dataset.notes[1]
