"""The real Ultralytics trains on a subset that we export, and we measure what it predicts as pycocotools does."""

import json
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import howhard
from howhard.data.datasets.dataset import CORNERS

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

COLOURS = ("red", "green", "blue")


@pytest.fixture(scope="module")
def trained(run_offline, tmp_path_factory):
    """Simulated images of coloured boxes, whose labels lie where Ultralytics itself would not look."""
    if not (python := os.environ.get("HOWHARD_ULTRALYTICS_PYTHON")):
        pytest.skip("HOWHARD_ULTRALYTICS_PYTHON is not set; see .ci/slow")
    root, generator = tmp_path_factory.mktemp("ultralytics"), np.random.default_rng(0)
    truth = {
        "info": {},
        "images": [],
        "annotations": [],
        "categories": [{"id": n + 1, "name": c} for n, c in enumerate(COLOURS)],
    }
    for number in range(1, 65):
        (folder := root / "set/images" / ("train" if number > 16 else "val")).mkdir(parents=True, exist_ok=True)
        image, lines = Image.new("RGB", (64, 48), "grey"), []
        for side in (0, 32):
            kind, x, y, w, h = generator.integers((0, side, 0, 14, 14), (3, side + 8, 20, 24, 28)).tolist()
            image.paste(COLOURS[kind], (x, y, x + w, y + h))
            lines.append(f"{kind} {(x + w / 2) / 64} {(y + h / 2) / 48} {w / 64} {h / 48}")
            box = {"image_id": number, "category_id": kind + 1, "bbox": [x, y, w, h], "area": w * h, "iscrowd": 0}
            truth["annotations"] += [box | {"id": len(truth["annotations"]) + 1}] * (number <= 16)
        image.save(folder / f"{number:03}.png")
        (folder / f"{number:03}.txt").write_text("\n".join(lines))
        truth["images"] += [{"id": number, "file_name": f"{number:03}.png", "width": 64, "height": 48}] * (number <= 16)
    (root / "truth.json").write_text(json.dumps(truth))
    (root / "set/data.yaml").write_text(f"train: images/train\nvalidation: images/val\nnames: {list(COLOURS)}")
    howhard.select(scores(), hardest=40, dataset=root / "set").write(root / "export")
    (home := root / "home").mkdir()
    settings = {"HOME": str(home), "YOLO_CONFIG_DIR": str(home), "YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}
    script = Path(__file__).with_name("run_ultralytics.py")
    run_offline(python, script, root / "export/data.yaml", root / "runs", env=os.environ | settings, cwd=root)
    return root


def scores():
    return {f"{number:03}": float(number) for number in range(1, 65)}


def test_it_trains_on_the_export_and_finds_every_label(trained):
    assert json.loads((trained / "runs/seen.json").read_text()) == {f"{number:03}.png": 2 for number in range(25, 65)}


def as_results(folder):
    """YOLO's text files as COCO results, without howhard."""
    return [
        {"image_id": int(file.stem), "category_id": int(kind) + 1, "score": score}
        | {"bbox": [(x - w / 2) * 64, (y - h / 2) * 48, w * 64, h * 48]}
        for file in sorted(folder.iterdir())
        for kind, x, y, w, h, score in np.loadtxt(file, ndmin=2).tolist()
    ]


@pytest.mark.parametrize("truth", ["set", "truth.json"])
@pytest.mark.parametrize("written", ["predictions.json", "labels"])
def test_our_map_is_that_of_pycocotools(trained, truth, written):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    file, true = trained / "runs/val" / written, COCO(trained / "truth.json")
    evaluation = COCOeval(true, true.loadRes(as_results(file) if file.is_dir() else str(file)), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    dataset = howhard.read_dataset(trained / truth, subset="val" if truth == "set" else None)
    (model,) = howhard.slice_metrics(dataset, scores(), file, buckets=2).models
    assert evaluation.stats[0] > 0.1
    assert model.overall.value == pytest.approx(evaluation.stats[0], abs=1e-6)


@pytest.mark.parametrize("kind", ["tracks", "poses", "tracked poses", "oriented"])
def test_every_kind_of_text_file_gives_the_same_boxes(trained, kind):
    truth = howhard.read_dataset(trained / "set", subset="val")
    plain, other = (howhard.read_predictions(trained / "runs" / name, truth).objects for name in ("boxes", kind))
    assert plain.height > 16
    assert other.select("image", "label", "confidence").equals(plain.select("image", "label", "confidence"))
    np.testing.assert_allclose(other.select(CORNERS), plain.select(CORNERS), atol=1e-4)


def test_a_classifiers_text_files(trained):
    truth = howhard.read_dataset(trained / "set", subset="val")
    boxes, classes = (howhard.read_predictions(trained / "runs" / name, truth).objects for name in ("boxes", "classes"))
    surest = boxes.unique("image", keep="first", maintain_order=True).select("image", "label")
    assert classes.filter(pl.col("confidence") > 0.5).join(surest, on=["image", "label"]).height == surest.height
