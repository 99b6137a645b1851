"""Predictions in every format and convention come out as the same boxes, and a bad model stays as bad as it is."""

import numpy as np
import polars as pl
import pytest

from howhard import HowhardError, read_dataset
from howhard.data.datasets.dataset import CORNERS
from howhard.data.datasets.predictions import read_predictions

CLASSES = ("dog", "cat", "bird")
WIDTH, HEIGHT = 200, 100


def scene(images=12, seed=0):
    """Simulated objects: image's position, class's position, and x, y, width and height in pixels."""
    generator = np.random.default_rng(seed)
    boxes = generator.integers((20, 10, 20, 15), (140, 60, 60, 40), (2 * images, 4)).tolist()
    return [(at // 2, at % 3, *box) for at, box in enumerate(boxes)]


OBJECTS = scene()


def stem(at):
    return str(100 - at)


def truth_of(tree, objects=OBJECTS, ids=(1, 2, 3), classes=CLASSES):
    images = sorted({own[0] for own in objects})
    document = {
        "images": [{"id": 95 + at, "file_name": f"{stem(at)}.jpg", "width": WIDTH, "height": HEIGHT} for at in images],
        "categories": [{"id": number, "name": name} for number, name in zip(ids, classes, strict=True)],
        "annotations": [{"image_id": 95 + at, "category_id": ids[n], "bbox": box} for at, n, *box in objects],
    }
    return read_dataset(tree({"truth.json": document}) / "truth.json")


def results(objects=OBJECTS, image=lambda at: 95 + at, number=lambda n: n + 1, box=lambda *box: box, **more):
    return [
        {"image_id": image(at), "category_id": number(n), "bbox": box(*own), "score": 0.9} | more
        for at, n, *own in objects
    ]


def text_files(line, objects=OBJECTS):
    files = {}
    for at, n, x, y, w, h in objects:
        numbers = line(n, (x + w / 2) / WIDTH, (y + h / 2) / HEIGHT, w / WIDTH, h / HEIGHT, at)
        name = f"p/labels/{stem(at)}.txt"
        files[name] = files.get(name, "") + " ".join(f"{v:g}" if not isinstance(v, str) else v for v in numbers) + "\n"
    return files


def table(header, row):
    return {"p": header + "\n" + "".join(",".join(map(str, row(*own))) + "\n" for own in OBJECTS)}


def voc_results(name):
    lines = [[f"{stem(at)} 0.9 {x} {y} {x + w} {y + h}\n" for at, m, x, y, w, h in OBJECTS if m == n] for n in range(3)]
    return {f"p/{name.format(label)}": "".join(own) for label, own in zip(CLASSES, lines, strict=True)}


def diamond(x, y, w, h):
    return x - w / 2, y, x, y - h / 2, x + w / 2, y, x, y + h / 2


def ultralytics(box=lambda x, y, w, h: {"bbox": [x, y, w, h]}):
    named = (
        {"image_id": int(stem(at)), "file_name": f"{stem(at)}.jpg", "category_id": n + 1} | box(*own)
        for at, n, *own in OBJECTS
    )
    return {"p": [own | {"score": 0.9} for own in named]}


def rounded(dataset):
    return sorted(dataset.objects.select("image", "label", pl.col(CORNERS).round(3) + 0).rows())


RIGHT = {
    "coco": {"p": results()},
    "ultralytics": ultralytics(),
    "oriented json": ultralytics(lambda x, y, w, h: {"poly": diamond(x + w / 2, y + h / 2, w, h), "rbox": [0] * 5}),
    "stems as ids": {"p": results(image=lambda at: int(stem(at)))},
    "positions as ids": {"p": results(image=lambda at: at)},
    "classes from 0": {"p": results(number=lambda n: n)},
    "classes by alphabet": {"p": results(number=lambda n: 3 - n)},
    "classes in another order": {"p": results(number=lambda n: (2, 3, 1)[n])},
    "corners": {"p": results(box=lambda x, y, w, h: (x, y, x + w, y + h))},
    "centres": {"p": results(box=lambda x, y, w, h: (x + w / 2, y + h / 2, w, h))},
    "tensorflow": {"p": results(box=lambda x, y, w, h: (y / HEIGHT, x / WIDTH, (y + h) / HEIGHT, (x + w) / WIDTH))},
    "the network's pixels": {"p": results(box=lambda x, y, w, h: (3.2 * x, 3.2 * y + 160, 3.2 * w, 3.2 * h))},
    "thousandths": {"p": results(box=lambda x, y, w, h: (5 * x, 10 * y, 5 * w, 10 * h))},
    "all at once": {
        "p": results(image=lambda at: at + 1, number=lambda n: n, box=lambda x, y, w, h: (x, y, x + w, y + h))
    },
    "text": text_files(lambda n, x, y, w, h, at: (n, x, y, w, h, 0.9)),
    "pretrained on COCO": text_files(lambda n, x, y, w, h, at: ((16, 15, 14)[n], x, y, w, h, 0.9)),
    "confidence first": text_files(lambda n, x, y, w, h, at: (n, 0.9, x, y, w, h)),
    "tracks": text_files(lambda n, x, y, w, h, at: (n, x, y, w, h, 0.9, *[at][:at])),
    "one track": text_files(lambda n, x, y, w, h, at: (n, x, y, w, h, 0.9, 1)),
    "poses": text_files(lambda n, x, y, w, h, at: (n, x, y, w, h, *(x, y, 0.3) * 17, 0.9)),
    "flat poses": text_files(lambda n, x, y, w, h, at: (n, x, y, w, h, *(x, y) * 12, 0.9)),
    "two keypoints": text_files(lambda n, x, y, w, h, at: (n, x, y, w, h, *(x, y) * 2, 0.9)),
    "tracked poses": text_files(lambda n, x, y, w, h, at: (n, x, y, w, h, *(x, y, 0.3) * 17, 0.9, at + 1)),
    "oriented": text_files(lambda n, x, y, w, h, at: (n, *diamond(x, y, w, h), 0.9)),
    "tracked outlines": text_files(lambda n, x, y, w, h, at: (n, *diamond(x, y, w, h), *(x, y) * at, 0.9, at + 1)),
    "names": text_files(lambda n, x, y, w, h, at: (CLASSES[n], 0.9, x - w / 2, y - h / 2, x + w / 2, y + h / 2)),
    "voc": voc_results("comp4_det_test_{}.txt"),
    "detectron": voc_results("{}.txt"),
    "table": table(
        "path,class,name,confidence,xmin,ymin,xmax,ymax",
        lambda at, n, x, y, w, h: (stem(at), 7, CLASSES[n], 0.9, x, y, x + w, y + h),
    ),
    "mislabelled table": table(
        "image_id,label,score,x,y,w,h", lambda at, n, x, y, w, h: (95 + at, n, 0.9, x, y, x + w, y + h)
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_boxes_are_read_as_right(tree, name):
    truth = truth_of(tree)
    found = read_predictions(tree(RIGHT[name]) / "p", truth)
    for ours, theirs in zip(rounded(found), rounded(truth), strict=True):
        assert (ours[:2], ours[2:]) == (theirs[:2], pytest.approx(theirs[2:], abs=2e-3))
    assert set(found.objects["confidence"]) == {0.9}
    if name in ("stems as ids", "classes from 0", "corners", "confidence first"):
        assert any("was read with" in note or "were read as" in note for note in found.notes)


@pytest.mark.parametrize("seed", range(1, 5))
@pytest.mark.parametrize("fault", ["boxes", "classes", "one class", "loose"])
def test_a_bad_model_is_read_as_it_is(tree, fault, seed):
    objects, generator = scene(10 * seed), np.random.default_rng(seed)
    guesses = {
        "boxes": scene(10 * seed, seed),
        "classes": [(at, int(generator.integers(3)), *box) for at, _, *box in objects],
        "one class": [(at, 1, *box) for at, _, *box in objects],
        "loose": [(at, n, x - w // 3, y, w, h) for at, n, x, y, w, h in objects],
    }[fault]
    found = read_predictions(tree({"p": results(guesses)}) / "p", truth_of(tree, objects))
    assert found.notes == ()
    assert found.objects["label"].to_list() == [CLASSES[own[1]] for own in guesses]
    assert (found.objects["left"] * WIDTH).to_list() == pytest.approx([own[2] for own in guesses])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"p": results(image=lambda at: 95 + (5 * at + 1) % 12)}, "fit the objects of other images"),
        (
            {"p": results(OBJECTS[:4], box=lambda x, y, w, h: (x + w / 2, y + h / 2, w, h))},
            "may be misread. With boxes as",
        ),
        ({"p": results(OBJECTS[:6], number=lambda n: (2, 3, 1)[n])}, "class numbers of .* may be misread"),
        ({"p": results(score=87)}, "87 is not a confidence"),
        ({"p": results(score=-0.2)}, "-0.2 is not a confidence"),
        ({"p": "image,label,box_0,box_1,box_2,box_3\n100,cat,1,2,3,4"}, "boxes in columns that are not known"),
        (
            {"p": [{"name": "cat", "class": 0, "confidence": 0.9, "box": {}}]},
            "Ultralytics' summary, which names no image",
        ),
    ],
)
def test_what_cannot_be_settled_is_refused(tree, files, message):
    with pytest.raises(HowhardError, match=message):
        read_predictions(tree(files) / "p", truth_of(tree))


@pytest.mark.parametrize("extra", [lambda x, y: (7,), lambda x, y: (x, y, 0.3) * 17], ids=["track", "pose"])
def test_neither_a_track_nor_a_keypoint_is_taken_for_a_confidence(tree, extra):
    root = tree(text_files(lambda n, x, y, w, h, at: (n, x, y, w, h, *extra(x, y))))
    assert set(read_predictions(root / "p", truth_of(tree)).objects["confidence"]) == {None}


@pytest.mark.parametrize(
    "files",
    [
        {"p/labels/a.txt": "0.90 tabby cat\n0.10 dog\n", "p/labels/b.txt": "1.00 dog\n0.00 tabby cat\n"},
        {"p": "image,label,dog,tabby_cat\na,dog,.1,.9\nb,dog,.8,.2\n"},
        {"p/comp1_cls_val_dog.txt": "a 0.1\nb 0.8\n", "p/comp1_cls_val_tabby cat.txt": "a 0.9\nb 0.2\n"},
        {"p": "Image Name,Prediction,Confidence\na.jpg,tabby cat,0.9\nb.jpg,dog,0.8\n"},
    ],
)
def test_classifiers(tree, files):
    root = tree(files | {"t.csv": "image,label\na.jpg,tabby cat\nb.jpg,dog\n"})
    found = read_predictions(root / "p", read_dataset(root / "t.csv"))
    best = found.objects.sort("confidence", descending=True).unique("image", keep="first").sort("image")
    assert (best["label"].to_list(), found.detects) == (["tabby cat", "dog"], False)


def yolo_set(names):
    files = {"set/data.yaml": f"val: images\nnames: {names}"} | {
        f"set/images/im{at}.jpg": (100, 100) for at in range(4)
    }
    return files | {f"set/labels/im{at}.txt": f"{at % 2} 0.3 0.4 0.2 0.4" for at in range(4)}


def four_results(*, named):
    found = [
        {"image_id": f"im{at}", "category_id": at % 2 + 1, "bbox": [20, 20, 20, 40], "score": 0.9} for at in range(4)
    ]
    return {"p": [own | ({"file_name": own["image_id"] + ".jpg"} if named else {}) for own in found]}


def four_images(names, ids, categories, boxes):
    images = [
        {"id": n, "file_name": f"{name}.jpg", "width": 100, "height": 100} for n, name in zip(ids, names, strict=True)
    ]
    annotations = [{"image_id": n, "category_id": own, "bbox": box} for n, (own, box) in zip(ids, boxes, strict=True)]
    categories = [{"id": n, "name": name, "supercategory": "pets" if n else "none"} for n, name in categories.items()]
    return {"set": {"images": images, "annotations": annotations, "categories": categories}}


SIDE_BY_SIDE = [(1, [2 + 20 * at, 20, 15, 40]) for at in range(4)]
MINIATURES = {
    "classes from 1": (yolo_set("[cat, dog]") | four_results(named=True), 1),
    "a class that is never predicted": (yolo_set("[cat, dog, fox]") | four_results(named=True), 1),
    "the same with no file names": (yolo_set("[cat, dog, fox]") | four_results(named=False), 1),
    "numeric stems": (
        four_images((3, 1, 4, 2), (1, 2, 3, 4), {1: "cat", 2: "dog"}, SIDE_BY_SIDE)
        | {
            "p": [
                {"image_id": n, "file_name": f"{n}.jpg", "category_id": 1, "bbox": box, "score": 0.9}
                for n, (_, box) in zip((3, 1, 4, 2), SIDE_BY_SIDE, strict=True)
            ]
        },
        1,
    ),
    "an unused parent category": (
        four_images(
            [f"im{at}" for at in range(4)],
            range(4),
            {0: "pets", 1: "cat", 2: "dog"},
            [(at % 2 + 1, [20, 20, 20, 40]) for at in range(4)],
        )
        | {f"p/im{at}.txt": f"{at % 2} 0.3 0.4 0.2 0.4 0.9" for at in range(4)},
        1,
    ),
    "a table of boxes that all miss": (
        yolo_set("[cat, dog]")
        | {
            "p": "path,class_name,confidence,xmin,ymin,xmax,ymax\n"
            + "".join(f"im{at}.jpg,{('cat', 'dog')[at % 2]},0.9,70,70,90,90\n" for at in range(4))
        },
        0,
    ),
}


@pytest.mark.parametrize("name", MINIATURES)
def test_four_images_through_the_command(tree, run, name):
    files, right = MINIATURES[name]
    names = (1, 2, 3, 4) if name == "numeric stems" else [f"im{at}" for at in range(4)]
    root = tree(files | {"scores.csv": "image,score\n" + "".join(f"{own},{at}\n" for at, own in enumerate(names))})
    result = run(
        "slice", root / "set", "--scores", root / "scores.csv", "-p", f"m={root / 'p'}", "--buckets", 2, "--json"
    )
    assert result.status == 0, result.err
    assert (result.json["metric"], result.json["models"][0]["overall"]["value"]) == ("map", right)
