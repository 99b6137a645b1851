"""A damaged file gives a sound dataset or a clear error. HOWHARD_FUZZ_EXAMPLES makes the search longer."""

import json
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from howhard import HowhardError, read_dataset, read_predictions
from howhard.data.datasets.dataset import CORNERS, IMAGE_SCHEMA, OBJECT_SCHEMA

BOX = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 2, 30, 40], "score": 0.5}
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg", "width": 90, "height": 80, "neg_category_ids": [2]}],
    "categories": [
        {"id": 0, "name": "all"},
        {"id": 1, "name": "cat", "supercategory": "all"},
        {"id": 2, "name": "dog"},
    ],
    "annotations": [BOX, {"image_id": 1, "category_id": 2, "segmentation": [[1, 2, 9, 2, 5, 7]]}],
}
VALUE = {"x": 1, "y": 2, "width": 30, "height": 40, "rotation": 5, "rectanglelabels": ["cat"]}
RESULTS = [{"id": "r", "original_width": 90, "original_height": 80, "value": VALUE}, {"value": {"taxonomy": [["a"]]}}]
SHAPE = {"label": "cat", "shape_type": "circle", "points": [[9, 9], [9, 12]], "group_id": 1}
ANNOTATIONS = {
    "coco.json": json.dumps(COCO),
    "studio.json": json.dumps([{"id": 1, "data": {"image": "http://h/a.jpg"}, "annotations": [{"result": RESULTS}]}]),
    "min.json": json.dumps([{"image": "a.jpg", "id": 1, "label": [VALUE], "annotator": 1, "annotation_id": 1}]),
    "labelme.json": json.dumps({"shapes": [SHAPE], "imagePath": "a.jpg", "imageWidth": 90, "imageHeight": 80}),
    "cvat.xml": '<?xml version="1.0" encoding="gbk"?><annotations><version>1.1</version><image name="a.jpg" width="90" '
    'height="80"><box label="cat" xtl="1" ytl="2" xbr="9" ybr="9" rotation="5"/><polygon label="dog" points="1,2;5,6"/>'
    "</image></annotations>",
    "voc/a.xml": "<annotation><size><width>90</width><height>80</height></size><object><name>cat</name><bndbox>"
    "<xmin>1</xmin><ymin>2</ymin><xmax>9</xmax><ymax>9</ymax></bndbox><difficult>0</difficult></object></annotation>",
    "data.yaml": "path: .\ntrain: [labels]\nnc: 2\nnames: {0: cat, 1: dog}\nkpt_shape: [1, 2]\n",
    "labels/a.txt": "0 .5 .5 .2 .2\n1 .1 .1 .5 .1 .3 .4\n",
    "boxes.csv": "image,width,height,label,x,y,w,h,occluded,split\na.jpg,90,80,cat,1,2,9,9,1,val\n",
    "open.csv": "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\na,x,/m/1,1,0.1,0.5,0.1,0.5,0\n",
    "_classes.csv": "filename, cat, dog\na.jpg, 1, 0\nb.jpg, 0, 1\n",
}
PREDICTIONS = {
    "results.json": json.dumps([BOX, BOX | {"category_id": 2}]),
    "ultralytics.json": json.dumps([BOX | {"image_id": "a", "file_name": "a.jpg", "poly": [1, 2, 9, 2, 9, 9, 1, 9]}]),
    "whole.json": json.dumps(COCO),
    "run/a.txt": "0 .2 .3 .3 .5 .9 1\n1 .5 .5 .2 .2 .8 2\n",
    "poses/a.txt": "0 .2 .3 .3 .5 .2 .3 .7 .2 .3 .7 .9\n",
    "classes/a.txt": "0.90 cat\n0.10 dog\n",
    "voc/comp4_det_test_cat.txt": "a 0.9 1 2 31 42\n",
    "boxes.csv": 'image,label,score,bbox\na.jpg,cat,0.9,"[1, 2, 30, 40]"\n',
    "labels.csv": "image_id,prediction,confidence\n1,1,0.9\n",
}
ODDITIES = [
    "",
    "null",
    "0",
    "-1",
    "1e308",
    "9" * 30,
    "NaN",
    "inf",
    "[]",
    "{}",
    '""',
    '"x"',
    '"http://["',
    "true",
    "猫",
    "\0",
    "²",
]
TOKEN = re.compile(r'"[^"]*"(?=[,\]}])|-?[\d.]+|\[[^\[\]]*\]|\w+|\W')
fuzzed = settings(max_examples=int(os.environ.get("HOWHARD_FUZZ_EXAMPLES", 6)))


@st.composite
def damaged(draw, text):
    """Mostly its values, since broken syntax gets no further than the parser."""
    tokens = TOKEN.findall(text)
    values = [at for at, token in enumerate(tokens) if len(token) > 1 or token.isalnum()]
    values = [at for at in values if "".join(tokens[at + 1 : at + 3]) != '":']
    for at in draw(st.lists(st.sampled_from(values), min_size=1, max_size=2)):
        tokens[at] = draw(st.sampled_from(ODDITIES))
    return "".join(tokens)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text, "utf-8")


def assert_sound(dataset):
    assert (dataset.images.schema, dataset.objects.schema) == (IMAGE_SCHEMA, OBJECT_SCHEMA)
    assert dataset.images["image"].is_unique().all()
    assert set(dataset.objects["image"]) <= set(dataset.images["image"])
    assert set(dataset.objects["label"]) <= set(dataset.classes)
    assert dataset.objects.select(pl.all_horizontal(pl.col(CORNERS).is_finite()).all()).item()


@pytest.mark.parametrize("name", ANNOTATIONS)
@fuzzed
@given(st.data())
def test_annotations(name, data):
    with tempfile.TemporaryDirectory() as folder, suppress(HowhardError):
        labels = {"labels/a.txt": "0 .5 .5 .2 .2"} if name == "data.yaml" else {}
        write(Path(folder), labels | {name: data.draw(damaged(ANNOTATIONS[name]))})
        assert_sound(read_dataset(Path(folder, name.partition("/")[0])))


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    write(root := tmp_path_factory.mktemp("truth"), {"coco.json": json.dumps(COCO)})
    return read_dataset(root / "coco.json")


@pytest.mark.parametrize("name", PREDICTIONS)
@fuzzed
@given(st.data())
def test_predictions(truth, name, data):
    with tempfile.TemporaryDirectory() as folder, suppress(HowhardError):
        write(Path(folder), {name: data.draw(damaged(PREDICTIONS[name]))})
        assert_sound(read_predictions(Path(folder, name.partition("/")[0]), truth))


def test_the_undamaged_files_are_read(tmp_path, truth):
    for name, text in ANNOTATIONS.items():
        write(tmp_path, {"labels/a.txt": "0 .5 .5 .2 .2", name: text})
        assert read_dataset(tmp_path / name.partition("/")[0]).objects["label"][0] in ("cat", "/m/1", "0")
    for name, text in PREDICTIONS.items():
        write(tmp_path, {name: text})
        assert read_predictions(tmp_path / name.partition("/")[0], truth).objects["label"][0] == "cat"
