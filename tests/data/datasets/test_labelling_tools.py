"""Label Studio, CVAT and LabelMe."""

import pytest

from howhard import HowhardError, read_dataset
from howhard.data.datasets.dataset import CORNERS


def found(dataset):
    rows = dataset.objects.select("label", *CORNERS).rows()
    return [(label, *(side if side is None else round(side, 4) for side in box)) for label, *box in rows]


def region(kind="rectanglelabels", label="cat", **value):
    value = value or {"x": 10, "y": 10, "width": 20, "height": 20}
    return {"type": kind, "original_width": 200, "original_height": 100, "value": value | {kind: [label]}}


def task(*results, image="/data/upload/1/a.jpg", **annotation):
    return {"id": 1, "data": {"image": image}, "annotations": [{"result": list(results)} | annotation]}


def studio(tree, *tasks, files=None):
    return read_dataset(tree({"export.json": list(tasks)} | (files or {})) / "export.json")


@pytest.mark.parametrize(
    ("result", "box"),
    [
        (region(), (0.1, 0.1, 0.3, 0.3)),
        # 40 by 20 pixels, turned about its first corner at (100, 10), stands 20 wide and 40 high to the left of it.
        (region(x=50, y=10, width=20, height=20, rotation=90), (0.4, 0.1, 0.5, 0.5)),
        (region("polygonlabels", points=[[10, 20], [50, 20], [30, 60]]), (0.1, 0.2, 0.5, 0.6)),
        (region("ellipselabels", x=50, y=50, radiusX=10, radiusY=10, rotation=90), (0.45, 0.3, 0.55, 0.7)),
    ],
)
def test_label_studio_shapes(tree, result, box):
    dataset = studio(tree, task(result))
    assert (dataset.recognised, found(dataset)) == ("Label Studio JSON", [("cat", *box)])


def test_label_studio_results_with_one_id_are_one_object(tree):
    parts = [region("labels"), region("choices", "blurred"), region("text", "mew")]
    dataset = studio(tree, task(*(part | {"id": "r1"} for part in parts), {"value": {"choices": ["indoors"]}}))
    assert found(dataset) == [("cat", 0.1, 0.1, 0.3, 0.3)]
    assert "no box, left out (1): indoors" in dataset.notes[0]


def test_label_studio_choices_are_labels(tree):
    assert found(studio(tree, task({"value": {"choices": ["cat"]}}))) == [("cat", None, None, None, None)]


def test_label_studio_reads_one_annotation_of_each_task_that_is_done(tree):
    twice = task(region(label="new"), created_at="2024-02")
    twice["annotations"] += task(region(label="old"), created_at="2024-01")["annotations"]
    others = [task(image="empty.jpg"), task(region(), image="skipped.jpg", was_cancelled=True)]
    undone = {"data": {"image": "undone.jpg"}, "annotations": [], "predictions": [{"result": [region()]}]}
    dataset = studio(tree, twice, *others, undone)
    assert (dataset.images["image"].to_list(), dataset.classes) == (["a.jpg", "empty.jpg"], ("new",))
    assert "no annotation, left out (2)" in dataset.notes[0]
    twice["annotations"][1]["ground_truth"] = True
    assert studio(tree, twice).classes == ("old",)


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("/data/upload/3/0f3a2b1c-my%20cat.jpg", "my cat.jpg"),
        ("/data/local-files/?d=pets/a%2Bb.jpg", "pets/a+b.jpg"),
        ("https://token@host/pets/a.jpg?signature=secret", "pets/a.jpg"),
        ("s3://bucket/pets/a.jpg", "pets/a.jpg"),
    ],
)
def test_label_studio_addresses(tree, address, name):
    assert studio(tree, task(region(), image=address)).images["image"].to_list() == [name]


@pytest.mark.parametrize("file", ["images/0f3a2b1c-a.jpg", "a.jpg"])
def test_label_studio_uploads_are_found_with_or_without_their_prefix(tree, file):
    dataset = studio(tree, task(region(), image="/data/upload/3/0f3a2b1c-a.jpg"), files={file: (200, 100)})
    assert dataset.images["path"][0].endswith(f"set/{file}")


def test_label_studio_json_min(tree):
    box = region()["value"] | {"original_width": 200, "original_height": 100}
    who = {"annotator": 1, "annotation_id": 5, "lead_time": 2.5}
    assert found(studio(tree, {"image": "a.jpg", "id": 1, "label": [box]} | who)) == [("cat", 0.1, 0.1, 0.3, 0.3)]
    assert studio(tree, {"image": "a.jpg", "site": "zoo", "id": 1, "choice": "dog"} | who).classes == ("dog",)


def cvat(*images):
    labels = "".join(f"<label><name>{name}</name></label>" for name in ("dog", "cat"))
    meta = f"<version>1.1</version><meta><task><labels>{labels}</labels></task></meta>"
    return f"<annotations>{meta}{''.join(images)}</annotations>"


def picture(*shapes, name="a.jpg", more=""):
    return f'<image id="0" name="{name}" width="200" height="100" {more}>{"".join(shapes)}</image>'


@pytest.mark.parametrize(
    "shape",
    [
        'box xtl="20" ytl="20" xbr="100" ybr="60"',
        'box xtl="40" ytl="0" xbr="80" ybr="80" rotation="90"',
        'polygon points="20,20;100,20;50,60"',
        'ellipse cx="60" cy="40" rx="40" ry="20"',
        'mask rle="1, 2" left="20" top="20" width="80" height="40"',
    ],
)
def test_cvat_shapes(tree, shape):
    dataset = read_dataset(tree({"annotations.xml": cvat(picture(f'<{shape} label="cat" occluded="1"/>'))}))
    assert (dataset.recognised, dataset.classes) == ("CVAT XML", ("dog", "cat"))
    assert (found(dataset), dataset.objects["occluded"][0]) == ([("cat", 0.1, 0.2, 0.5, 0.6)], True)


def test_cvat_subsets_may_share_a_file_name(tree):
    images = [
        picture(f'<tag label="{label}"/>', more=f'subset="{name}"')
        for name, label in (("Train", "cat"), ("Test", "dog"))
    ]
    root = tree({"annotations.xml": cvat(*images), "images/Test/a.jpg": (200, 100)})
    assert len(read_dataset(root)) == 2
    assert read_dataset(root, subset="test").objects.select("image", "label").rows() == [
        (str(root / "images/Test/a.jpg"), "dog")
    ]


def test_cvat_for_video_names_the_export(tree):
    with pytest.raises(HowhardError, match="Export the task as CVAT for images"):
        read_dataset(tree({"x.xml": cvat('<track id="0" label="cat"/>')}) / "x.xml")


@pytest.mark.parametrize(("encoding", "label"), [("ISO-8859-1", "piñata"), ("GBK", "猫"), ("UTF-16", "piñata")])
def test_xml_is_read_in_the_encoding_that_it_declares(tree, voc_xml, encoding, label):
    declared = f'<?xml version="1.0" encoding="{encoding}"?>'
    files = {"voc/a.xml": voc_xml((label, (0, 0, 9, 9))), "cvat/x.xml": cvat(picture(f'<tag label="{label}"/>'))}
    root = tree({name: (declared + text).encode(encoding) for name, text in files.items()})
    for dataset in (read_dataset(root / "voc"), read_dataset(root / "cvat")):
        assert (dataset.objects["label"].to_list(), dataset.notes) == ([label], ())


def test_a_code_page_can_be_named(tree):
    file = tree({"t.csv": "image,label\na.jpg,猫狗\n".encode("gbk")}) / "t.csv"
    assert read_dataset(file, encoding="gbk").classes == ("猫狗",)


def labelme(*shapes, **more):
    shapes = [dict(zip(("label", "shape_type", "points", "group_id"), shape, strict=False)) for shape in shapes]
    return {"shapes": shapes, "imagePath": "..\\old\\stale.jpg", "imageWidth": 200, "imageHeight": 100} | more


def test_labelme(tree):
    shapes = [
        ("cat", "rectangle", [[100, 60], [20, 20]]),
        ("ball", "circle", [[10, 50], [10, 90]]),
        ("dog", "polygon", [[20, 20], [40, 20], [30, 30]], 7),
        ("dog", "polygon", [[80, 40], [100, 60], [90, 60]], 7),
        ("nose", "point", [[5, 5]]),
        ("__ignore__", "polygon", [[0, 0], [9, 9], [0, 9]]),
    ]
    root = tree(
        {"train/a.json": labelme(*shapes), "train/a.png": (200, 100), "train/b.png": (9, 9), "val/c.json": labelme()}
    )
    dataset = read_dataset(root)
    assert found(dataset) == [("cat", 0.1, 0.2, 0.5, 0.6), ("ball", 0, 0.1, 0.25, 0.9), ("dog", 0.1, 0.2, 0.5, 0.6)]
    assert dataset.images["path"].to_list() == [str(root / "train/a.png"), None]
    assert "no JSON file, left out (1)" in dataset.notes[0]
    assert len(read_dataset(root, subset="val")) == len(read_dataset(root / "train/a.json")) == 1


def test_labelme_flags_are_labels(tree):
    assert read_dataset(tree({"a.json": labelme(flags={"cat": True, "dog": False})})).classes == ("cat",)
