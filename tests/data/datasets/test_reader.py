import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howhard import HowhardError, read_dataset, read_scores
from howhard.data.datasets.dataset import CORNERS, IMAGE_SCHEMA, OBJECT_SCHEMA
from howhard.data.datasets.export.coco_writer import write_coco
from howhard.data.datasets.reader import is_annotated_dataset

YAML = "path: .\ntrain: images/train\nnames: [cat, no]\n"


def boxes(dataset):
    return dataset.objects.select(CORNERS).to_numpy().round(6).tolist()


def yolo(tree, labels, settings=YAML):
    return tree({"data.yaml": settings, "images/train/a.jpg": (100, 50), "labels/train/a.txt": labels})


@pytest.mark.parametrize(
    ("name", "kind", "labels", "first_box"),
    [
        ("coco_instances", "coco", ["b", "a", "b"], [0.2, 0.4, 0.5, 0.6]),
        ("voc_dataset1", "voc", ["cat", "person"], [0.05, 0.2, 0.15, 0.4]),
        ("yolo", "yolo", ["label_2", "label_4"], [0, 0.2, 0.2667, 0.4]),
        ("yolov8_detection", "yolo", ["label_2", "label_4"], [0, 0.2, 0.2667, 0.4]),
        ("yolov8_detection_with_list_of_names", "yolo", ["label_2", "label_4"], [0, 0.2, 0.2667, 0.4]),
        ("yolov8_oriented_boxes", "yolo", ["label_2", "label_4"], [0.0134, 0.1518, 0.3199, 0.6482]),
        ("yolov8_segmentation", "yolo", ["label_2", "label_4"], [0.1, 0.1, 0.4, 0.5]),
    ],
)
def test_sets_written_by_another_tool(data, name, kind, labels, first_box):
    root = data / "formats" / "annotations" / name
    dataset = read_dataset(root)
    assert is_annotated_dataset(root)
    assert (dataset.format, dataset.objects["label"].to_list()) == (kind, labels)
    assert boxes(dataset)[0] == pytest.approx(first_box, abs=1e-4)
    assert (dataset.images.schema, dataset.objects.schema) == (IMAGE_SCHEMA, OBJECT_SCHEMA)
    assert all(Path(path).is_file() for path in dataset.images["path"])


def test_voc_as_tools_write_it(tree, voc_xml):
    part = "<part><name>head</name><bndbox><xmin>1</xmin><xmax>2</xmax></bndbox></part>"
    person = ("人", (20.5, 10, 100, 50), part, "<truncated>1</truncated>")
    root = tree({"Annotations/007.xml": voc_xml(person, size=(0, 0)), "JPEGImages/007.PNG": (200, 100)})
    dataset = read_dataset(root)
    assert dataset.images.select("image", "path", "width").row(0) == (
        "007",
        str(root / "JPEGImages/007.PNG"),
        200,
    )
    assert boxes(dataset) == [[0.1025, 0.1, 0.5, 0.5]]
    assert dataset.objects.select("label", "truncated", "occluded").row(0) == ("人", True, None)


@pytest.mark.parametrize(
    "home", ["", "Annotations/", "VOC2012/Annotations/", "VOCdevkit/VOC2012/Annotations/", "xmls/"]
)
def test_voc_is_found_without_images(tree, voc_xml, home):
    dataset = read_dataset(tree({f"{home}a.xml": voc_xml(("cat", (0, 0, 50, 25))), f"{home}._a.xml": b"\0"}))
    assert dataset.images.select("image", "path").rows() == [("a", None)]


def test_voc_ids_join_with_ids_and_with_paths(tree, voc_xml):
    root = tree({f"VOC{year}/Annotations/{year}_000008.xml": voc_xml() for year in (2007, 2008)})
    for source in (root, root / "VOC2008"):
        for name in ("2008_000008", "data/VOC2008/JPEGImages/2008_000008.jpg"):
            assert read_scores({name: 3.0}).join(read_dataset(source).images["image"]).scores[-1] == 3


def test_voc_subset(tree, voc_xml):
    files = {f"Annotations/{name}.xml": voc_xml() for name in "abc"}
    root = tree(files | {"ImageSets/Main/val.txt": "b\r\nz\r\n", "ImageSets/Main/cat_val.txt": "a -1\nc  1\n"})
    dataset = read_dataset(root, subset="val")
    assert dataset.images["image"].to_list() == ["b"]
    assert "no XML file, left out (1): z" in dataset.notes[0]
    assert read_dataset(root, subset="cat_val").images["image"].to_list() == ["c"]
    with pytest.raises(HowhardError, match="no subset 'test'"):
        read_dataset(root, subset="test")


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (("cat", (0, 0, 900, 9)), r"a.xml, line 3: the box is far outside"),
        (("cat", (0, 0, "nan", 9)), r"a.xml, line 3: in <xmax>, expected a number"),
        (("cat", (0, 0, "wide", 9)), r"a.xml, line 3: in <xmax>, expected a number, not 'wide'"),
        (("", (0, 0, 9, 9)), r"a.xml, line 3: the object has no <name>"),
        (("R&D", (0, 0, 9, 9)), r"a.xml is not well-formed XML .*line 3"),
    ],
)
def test_voc_errors_name_file_and_line(tree, voc_xml, second, message):
    with pytest.raises(HowhardError, match=message):
        read_dataset(tree({"a.xml": voc_xml(("cat", (0, 0, 9, 9)), second)}))


def test_coco_ids_are_opaque_and_fields_optional(tree, coco):
    dataset = read_dataset(tree({"x.json": coco, "images/deep/b.jpg": (100, 50)}) / "x.json")
    assert (dataset.classes, dataset.class_ids) == (("cat", "dog"), (0, 7))
    assert dataset.images["record"].to_list() == ["0", "70", "9"]
    assert dataset.images["path"].is_null().to_list() == [True, False, True]
    assert boxes(dataset) == [[0.1, 0.2, 0.5, 0.6], [0.1, 0.1, 0.3, 0.5], [0, 0, 1, 1]]
    assert dataset.objects["crowd"].to_list() == [False, False, True]


def test_coco_categories_that_share_a_name(tree, coco):
    coco["categories"] = [{"id": number, "name": "cat"} for number in (0, 3, 7)]
    assert read_dataset(tree({"x.json": coco}) / "x.json").classes == ("cat (0)", "cat (7)")
    coco["annotations"] = coco["annotations"][1:2]
    dataset = read_dataset(tree({"x.json": coco}) / "x.json")
    assert (dataset.classes, dataset.class_ids) == (("cat",), (7,))


def test_coco_flags_in_any_form(tree, coco):
    forms = ({"occluded": 2}, {"attributes": {"occluded": False}}, {"attributes": {"occluded": "a little"}})
    coco["annotations"] = [own | form for own, form in zip(coco["annotations"], forms, strict=True)]
    assert read_dataset(tree({"x.json": coco}) / "x.json").objects["occluded"].to_list() == [
        True,
        False,
        None,
    ]


def test_coco_root_keeps_equal_names_apart(tree, coco):
    files = {f"annotations/instances_{name}2017.json": coco for name in ("train", "val")}
    root = tree(files | {"annotations/captions_val2017.json": {}, "val2017/a.jpg": (100, 50)})
    assert read_dataset(root).images["image"].n_unique() == 6
    assert read_dataset(root, subset="val").images["path"][0] == str(root / "val2017/a.jpg")


def test_images_option_finds_moved_files(tree, coco, tmp_path):
    elsewhere = tree({"disk/2/a.png": (100, 50)}, tmp_path / "elsewhere")
    file = tree({"x.json": coco}) / "x.json"
    assert read_dataset(file, images=elsewhere).images["path"][0] == str(elsewhere / "disk/2/a.png")
    with pytest.raises(HowhardError, match="holds none of the images"):
        read_dataset(file, images=file.parent)


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("annotations", {"bbox": [10, 10, 4000, 20]}, "annotation 0 of image 0: the box is far outside"),
        ("annotations", {"bbox": [1, 2]}, "bbox must be"),
        ("annotations", {"category_id": 3}, "category 3, which `categories` lacks"),
        ("annotations", {"bbox": "wide"}, r"not in the COCO format.*annotations\[0\].bbox"),
        ("images", {"id": 70}, "more than one image has the id 70"),
        ("images", {"file_name": "empty.jpg"}, "lists empty.jpg more than once"),
    ],
)
def test_coco_errors(tree, coco, part, change, message):
    coco[part][0] |= change
    with pytest.raises(HowhardError, match=message):
        read_dataset(tree({"x.json": coco}) / "x.json")


def test_coco_counts_annotations_of_unlisted_images(tree, coco):
    del coco["images"][1]
    assert "left out (2): 70" in read_dataset(tree({"x.json": coco}) / "x.json").notes[0]


@pytest.mark.parametrize(
    ("line", "settings", "confidence"),
    [
        ("1 0.3 0.4 0.4 0.4", "", None),
        ("1.0\t0.3 0.4 0.4 0.4 0.9\r\n\r\n", "", 0.9),
        ("1 0.1 0.2 0.5 0.2 0.3 0.6", "", None),
        ("1 0.1 0.2 0.5 0.2 0.3 0.6 0.9", "", 0.9),
        ("1 0.3 0.2 0.5 0.4 0.3 0.6 0.1 0.4", "", None),
        ("1 0.3 0.4 0.4 0.4 0.9 0.9 2 0 0 0", "", None),
        ("1 0.3 0.4 0.4 0.4 0.9 0.9 0.8 0.8", "kpt_shape: [2, 2]", None),
        ("1 0.3 0.4 0.4 0.4 0.9 0.9 0.5 0.9", "kpt_shape: [1, 3]", 0.9),
    ],
)
def test_every_kind_of_yolo_line_gives_its_box(tree, line, settings, confidence):
    dataset = read_dataset(yolo(tree, line, YAML + settings))
    assert boxes(dataset) == [[0.1, 0.2, 0.5, 0.6]]
    assert dataset.objects.select("label", "confidence").row(0) == ("no", confidence)


def test_yolo_backgrounds_and_labels_without_images(tree):
    yolo(tree, "")
    dataset = read_dataset(tree({"images/train/b.jpg": (8, 8), "labels/train/c.txt": "0 .5 .5 .2 .2"}))
    assert dataset.images["width"].to_list() == [100, 8, None]
    assert dataset.objects.height == 1
    assert "taken as background (1)" in dataset.notes[0]


def test_slightly_outside_is_clipped_and_counted(tree):
    dataset = read_dataset(yolo(tree, "0 -0.01 0.2 1.002 0.2 0.5 0.6"))
    assert boxes(dataset) == [[0, 0.2, 1, 0.6]]
    assert "clipped (1)" in dataset.notes[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 30 20 40 20", "the box is far outside"),
        ("0 1.15 0.5 0.1 0.1", "the box is far outside"),
        ("0 0.1 0.2 nan 0.2 0.3 0.6", "expected a number, not 'nan'"),
        ("2 .5 .5 .2 .2", "class 2 has no name"),
        ("cat .5 .5 .2 .2", "expected a number, not 'cat'"),
        ("0 .5 .5", "at least 4 coordinates"),
    ],
)
def test_yolo_errors_name_file_and_line(tree, line, message):
    with pytest.raises(HowhardError, match=f"a.txt, line 3: .*{message}"):
        read_dataset(yolo(tree, f"0 .5 .5 .2 .2\n\n{line}"))


@pytest.mark.parametrize(
    ("files", "pictures", "labels"),
    [
        (
            {"data.yaml": "train: ../train/images\ntest: ../test/images\nnames: {0: cat}"},
            "train/images",
            "train/labels",
        ),
        ({"data.yaml": "path: /gone\nval: [C:\\old\\images\\v]\nnames: [cat]"}, "images/v", "labels/v"),
        ({"my.yml": "train: t.txt\nnames: [cat]", "t.txt": "./images/a.jpg\n"}, "images", "labels"),
        ({"data.yaml": "train: /gone/set/train/\nnames: [cat]"}, "train/images", "train/labels"),
        ({"classes.txt": "cat\n"}, "images/train", "labels/train"),
        ({"classes.txt": "cat\n"}, ".", "."),
    ],
)
def test_yolo_layouts(tree, files, pictures, labels):
    root = tree(files | {f"{pictures}/a.jpg": (9, 9), f"{labels}/a.txt": "0 .5 .5 .2 .2"})
    assert read_dataset(root).objects.select("image", "label").rows() == [(str(root / pictures / "a.jpg"), "cat")]


def test_yolo_path_that_leads_nowhere_is_not_another_folder(tree):
    root = tree({"data.yaml": "train: images/train\nval: images/val\nnames: [cat]", "images/train/a.jpg": (9, 9)})
    assert "Subsets that were not found (1): images/val." in read_dataset(root).notes


@pytest.mark.parametrize("level", ["", "train/"])
def test_class_folders(tree, level):
    root = tree({f"{level}{name}": (4, 4) for name in ("cat/1.jpg", "dog/old/1.jpg", "loose.jpg")})
    dataset = read_dataset(root)
    assert (dataset.objects["label"].to_list(), dataset.has_boxes) == (["cat", "dog"], False)
    assert "left out (1)" in dataset.notes[0]
    assert not is_annotated_dataset(root)


def test_typed_labels_take_their_commonest_spelling(tree, voc_xml):
    labels = ["Cat", "cat ", "cat", "caf\u00e9", "cafe\u0301"]
    table = "image,label\n" + "".join(f"{at},{label}\n" for at, label in enumerate(labels))
    root = tree({"t.csv": table, "voc/a.xml": voc_xml(*((label, (0, 0, 9, 9)) for label in labels))})
    for dataset in (read_dataset(root / "t.csv"), read_dataset(root / "voc")):
        assert dataset.objects["label"].to_list() == ["cat"] * 3 + ["caf\u00e9"] * 2
        assert dataset.notes == ("Classes that differ only in case or spacing were read as one: 'Cat' as 'cat'.",)


def test_a_subset_of_a_table_in_any_case(tree):
    file = tree({"t.csv": "image,label,split\na,x,Train\nb,x,val\nc,x,train\n"}) / "t.csv"
    assert read_dataset(file, subset="train").images["image"].to_list() == ["a", "c"]


@pytest.mark.parametrize("table", ["a.jpg,cat\nb.jpg,average\n", "label,image\ncat,a.jpg\naverage,b.jpg\n"])
def test_a_label_table_loses_neither_its_first_row_nor_its_last(tree, table):
    objects = read_dataset(tree({"t.csv": table}) / "t.csv").objects
    assert objects.select("image", "label").rows() == [("a.jpg", "cat"), ("b.jpg", "average")]


def test_voc_saved_on_windows_with_a_list_of_file_names(tree, voc_xml):
    xml = voc_xml(("caf\u00e9", (0, 0, 9, 9))).encode("cp1252")
    files = {f"Annotations/{name}.xml": xml for name in ("a", "b", "b 1")}
    dataset = read_dataset(tree(files | {"ImageSets/Main/val.txt": "a.jpg\nb 1\n"}), subset="val")
    assert (dataset.images["image"].to_list(), dataset.classes) == (["a", "b 1"], ("caf\u00e9",))


def test_coco_with_nan_in_a_field_that_is_not_needed(tree, coco):
    coco["annotations"][0]["area"] = float("nan")
    assert boxes(read_dataset(tree({"x.json": coco}) / "x.json"))[0] == [0.1, 0.2, 0.5, 0.6]


def test_yolo_endings_in_capitals_and_a_blank_name(tree):
    labels = "0 .5 .5 .2 .2\n1 .5 .5 .2 .2"
    dataset = read_dataset(tree({"classes.TXT": "cat\n\ndog", "images/a.JPG": (9, 9), "labels/a.TXT": labels}))
    assert (len(dataset), dataset.objects["label"].to_list()) == (1, ["cat", "1"])


def test_label_table(tree):
    root = tree({"t.csv": "File;Class\n001.jpg;cat\n001.jpg;dog\n002.jpg;\n", "images/001.jpg": (4, 4)})
    dataset = read_dataset(root / "t.csv")
    assert dataset.images["path"].to_list() == [str(root / "images/001.jpg"), None]
    assert dataset.objects.select("image", "label").rows() == [("001.jpg", "cat"), ("001.jpg", "dog")]
    assert read_dataset(dataset) is dataset


@pytest.mark.parametrize(
    ("files", "path", "message"),
    [
        ({"a.jpg": (4, 4)}, "", "not an annotated dataset"),
        ({"a.jpg": (4, 4)}, "b", "does not exist"),
        ({"t.jsonl": {"image": "a", "label": ["cat", "dog"]}}, "t.jsonl", "is a list. Give each label a row"),
        ({"x.json": "{"}, "x.json", "not readable JSON"),
        ({"x.json": {"images": [], "annotations": []}}, "x.json", "lists no images"),
        ({"x.yaml": "train: ["}, "x.yaml", "not readable YAML"),
        ({"x.yaml": "lr: 0.1"}, "x.yaml", "not a YOLO dataset"),
        ({"x.yaml": YAML}, "x.yaml", "found no images or labels at images/train"),
        ({"a.xml": "<annotations><image/></annotations>"}, "", "not an annotated dataset"),
    ],
)
def test_what_is_no_dataset_is_refused(tree, files, path, message):
    with pytest.raises(HowhardError, match=message):
        read_dataset(tree(files) / path)


def test_photos_beside_other_files_are_no_dataset(tree):
    assert not is_annotated_dataset(tree({"a.jpg": (4, 4), "config.yaml": "lr: 1", "meta.json": {}, "a.xml": ""}))


edges = st.lists(st.integers(0, 50), min_size=2, max_size=2).map(sorted)


@given(st.lists(st.tuples(st.sampled_from(["a", "b"]), edges, edges), max_size=4))
def test_coco_writer_round_trip(objects):
    from pycocotools.coco import COCO

    tags = "<name>{}</name><bndbox><xmin>{}</xmin><xmax>{}</xmax><ymin>{}</ymin><ymax>{}</ymax></bndbox>"
    body = "".join(f"<object>{tags.format(n, *x, *y)}<difficult>1</difficult></object>" for n, x, y in objects)
    with tempfile.TemporaryDirectory() as name:
        size = "<size><width>70</width><height>50</height></size>"
        Path(name, "a.xml").write_text(f"<annotation>{size}{body}</annotation>")
        original, file = read_dataset(name), Path(name, "out.json")
        write_coco(original, file)
        again, loaded = read_dataset(file), COCO(file)
    assert [a["bbox"] for a in loaded.anns.values()] == [[x[0], y[0], x[1] - x[0], y[1] - y[0]] for _, x, y in objects]
    np.testing.assert_allclose(boxes(again), boxes(original))
    assert again.objects.select("label", "difficult").equals(original.objects.select("label", "difficult"))
