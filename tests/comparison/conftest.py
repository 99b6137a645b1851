import json

import numpy as np
import pytest


@pytest.fixture
def classifiers(tmp_path):
    """Simulated images, scored 0 to 99. `small` fails the hardest 40 and image 3; `large` only image 3."""

    def write(name, header, cell):
        (tmp_path / name).write_text(f"image,{header}\n" + "".join(f"{n}.jpg,{cell(n)}\n" for n in range(100)))

    write("scores.csv", "score", float)
    write("truth.csv", "label", lambda n: "cat")
    write("small.csv", "label", lambda n: "<dog>" if n >= 60 or n == 3 else "cat")
    write("large.csv", "label", lambda n: "<dog>" if n == 3 else "cat")
    return tmp_path


@pytest.fixture
def detectors(tmp_path):
    """Simulated COCO truth with crowds, and two noisy detectors with tied confidences."""
    generator = np.random.default_rng(0)

    def box():
        return [*generator.integers(0, 50, 2).tolist(), *generator.integers(10, 40, 2).tolist()]

    images = [{"id": n, "file_name": f"{n}.jpg", "width": 100, "height": 90} for n in range(60)]
    annotations = [
        {
            "id": n + 1,
            "image_id": int(generator.integers(55)),
            "category_id": int(generator.choice([1, 4, 9])),
        }
        | {"bbox": box(), "iscrowd": int(n % 15 == 0)}
        for n in range(200)
    ]
    annotations = [own | {"area": own["bbox"][2] * own["bbox"][3]} for own in annotations]
    categories = [{"id": n, "name": f"class {n}"} for n in (1, 4, 9, 12)]
    document = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    (tmp_path / "truth.json").write_text(json.dumps(document))
    for name, noise in (("small", 4), ("large", 2)):
        found = [
            {
                "image_id": a["image_id"],
                "category_id": a["category_id"],
                "score": generator.integers(3, 11) / 10,
            }
            | {"bbox": (a["bbox"] + generator.integers(-noise, noise + 1, 4)).tolist()}
            for a in annotations[20:] + annotations[:100]
        ]
        found += [
            {"image_id": n % 60, "category_id": (1, 4, 12)[n % 3], "bbox": box(), "score": generator.random()}
            for n in range(100)
        ]
        (tmp_path / f"{name}.json").write_text(json.dumps(found))
    (tmp_path / "scores.csv").write_text("image,score\n" + "".join(f"{n}.jpg,{n}\n" for n in range(60)))
    return tmp_path


@pytest.fixture
def coco_evaluation(detectors):
    """pycocotools' own evaluation, for a list of (image id, the detector that takes it)."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def measure(assignments):
        files = {name: json.loads((detectors / f"{name}.json").read_text()) for name in ("truth", "small", "large")}
        truth, found = COCO(), []
        truth.dataset = files["truth"] | {
            "images": [{"id": n} for n in range(len(assignments))],
            "annotations": [],
        }
        for new, (old, model) in enumerate(assignments):
            found += [d | {"image_id": new} for d in files[model] if d["image_id"] == old]
            for own in (a for a in files["truth"]["annotations"] if a["image_id"] == old):
                truth.dataset["annotations"].append(own | {"image_id": new, "id": 1000 * new + own["id"]})
        truth.createIndex()
        evaluator = COCOeval(truth, truth.loadRes(found), "bbox")
        evaluator.evaluate()
        evaluator.accumulate()
        evaluator.summarize()
        return evaluator

    return measure


@pytest.fixture
def coco_map(coco_evaluation):
    """Its mAP and mAP at 0.5."""
    return lambda assignments: coco_evaluation(assignments).stats[:2]
