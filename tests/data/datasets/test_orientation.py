"""The right box is where Pillow shows the painted patch, once it has turned the photograph upright."""

import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from howhard import read_dataset
from howhard.data.datasets.dataset import CORNERS
from howhard.data.datasets.predictions import read_predictions

STORED = (16, 8, 64, 48)


def photograph(orientation):
    """The file, and its patch's upright box and the upright size."""
    image, exif, file = Image.new("L", (160, 120)), Image.Exif(), io.BytesIO()
    image.paste(255, STORED)
    exif[0x0112] = orientation
    image.save(file, "JPEG", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(file))
    return file.getvalue(), upright.point(lambda value: 255 * (value > 127)).getbbox(), upright.size


def box_of(dataset):
    return dataset.objects.select(CORNERS).row(0)


def coco_with(box, size=(160, 120), **more):
    images = [{"id": 0, "file_name": "images/p.jpg", "width": size[0], "height": size[1]}]
    annotations = [{"image_id": 0, "category_id": 1, "bbox": [*box[:2], box[2] - box[0], box[3] - box[1]]}]
    return {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "cat"}]} | more


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("pixels", ["upright", "stored"])
def test_the_option_puts_either_kind_of_box_on_the_patch(tree, orientation, pixels):
    file, upright, size = photograph(orientation)
    root = tree({"images/p.jpg": file, "x.json": coco_with(upright if pixels == "upright" else STORED)})
    dataset = read_dataset(root / "x.json", boxes_in=pixels)
    assert box_of(dataset) == pytest.approx(np.divide(upright, size * 2))
    assert dataset.images.select("width", "height").row(0) == size


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_labelimg_old_and_new(tree, voc_xml, orientation):
    file, upright, size = photograph(orientation)
    for xml in (voc_xml(("cat", STORED), size=(160, 120)), voc_xml(("cat", upright), size=size)):
        assert box_of(read_dataset(tree({"p.jpg": file, "p.xml": xml}))) == pytest.approx(np.divide(upright, size * 2))


def test_an_upside_down_photograph_follows_the_others_of_its_set(tree, voc_xml):
    files = {f"{at}.jpg": photograph(at)[0] for at in (3, 6)}
    root = tree(files | {f"{at}.xml": voc_xml(("cat", STORED), size=(160, 120)) for at in (3, 6)})
    assert box_of(read_dataset(root)) == pytest.approx((0.6, 0.6, 0.9, 112 / 120))


@pytest.mark.parametrize(("name", "more"), [("result.json", {}), ("x.json", {"info": {"contributor": "Label Studio"}})])
def test_label_studios_coco_has_the_stored_size_and_upright_boxes(tree, name, more):
    dataset = read_dataset(tree({"images/p.jpg": photograph(6)[0], name: coco_with((60, 40, 120, 120), **more)}) / name)
    assert box_of(dataset) == (0.5, 0.25, 1.0, 0.75)
    assert "recorded with their stored size" in dataset.notes[0]


@pytest.mark.parametrize(
    ("box", "right"), [((60, 40, 120, 160), (0.5, 0.25, 1, 1)), ((80, 0, 160, 60), (0.5, 0.5, 1, 1))]
)
def test_a_box_that_fits_only_one_way_settles_it(tree, box, right):
    assert box_of(read_dataset(tree({"images/p.jpg": photograph(6)[0], "x.json": coco_with(box)}) / "x.json")) == right


@pytest.mark.parametrize("orientation", [3, 6])
def test_where_it_cannot_be_known_no_box_is_guessed(tree, orientation):
    dataset = read_dataset(tree({"images/p.jpg": photograph(orientation)[0], "x.json": coco_with(STORED)}) / "x.json")
    assert (box_of(dataset), dataset.objects["label"][0]) == ((None,) * 4, "cat")
    assert "`boxes_in='upright'` or `boxes_in='stored'`" in dataset.notes[0]


def test_the_commands_option(tree, run):
    files = {
        "x.json": coco_with(STORED),
        "scores.csv": "image,score\np.jpg,1\nq.jpg,2",
        "images/p.jpg": photograph(6)[0],
    }
    files["x.json"]["images"].append({"id": 1, "file_name": "images/q.jpg", "width": 9, "height": 9})
    root = tree(files | {"p.csv": "image,label,confidence,x1,y1,x2,y2\np.jpg,cat,.9,72,16,112,64"})
    arguments = ("slice", root / "x.json", "--scores", root / "scores.csv", "-p", root / "p.csv", "--buckets", 2)
    assert run(*arguments, "--boxes-in", "stored", "--json").json["models"][0]["overall"]["value"] == 1
    refused = run(*arguments)
    assert (refused.status, "--boxes-in stored" in refused.err) == (1, True)


def test_yolo_is_upright_as_ultralytics_loads_it(tree):
    dataset = read_dataset(tree({"images/p.jpg": photograph(6)[0], "labels/p.txt": "0 .3 .4 .4 .4"}))
    assert (box_of(dataset), dataset.notes) == (pytest.approx((0.1, 0.2, 0.5, 0.6)), ())


def test_a_converter_that_swapped_width_and_height(tree, voc_xml):
    dataset = read_dataset(tree({"p.jpg": (160, 120), "p.xml": voc_xml(("cat", (80, 0, 160, 60)), size=(120, 160))}))
    assert box_of(dataset) == (0.5, 0, 1, 0.5)


@pytest.mark.parametrize("sees_stored", [False, True])
def test_a_model_may_have_seen_either(tree, sees_stored):
    file, upright, size = photograph(6)
    row = ",".join(map(str, STORED if sees_stored else upright))
    files = {"x.json": coco_with(upright, size), "p.csv": f"image,label,confidence,x1,y1,x2,y2\np.jpg,cat,.9,{row}"}
    root = tree(files | {"images/p.jpg": file})
    truth = read_dataset(root / "x.json")
    assert box_of(read_predictions(root / "p.csv", truth)) == pytest.approx(box_of(truth))
