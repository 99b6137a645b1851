"""Run in Ultralytics' own environment: train a tiny detector on `data.yaml`, and write its predictions in every way."""

import json
import sys
from pathlib import Path

import torch
from ultralytics import YOLO
from ultralytics.engine.results import Results

NETWORK = """
nc: 3
backbone: [[-1, 1, Conv, [8, 3, 2]], [-1, 1, Conv, [16, 3, 2]], [-1, 1, Conv, [32, 3, 2]], [-1, 1, Conv, [32, 3, 1]]]
head: [[[3], 1, Detect, [nc]]]
"""
data, runs = sys.argv[1], Path(sys.argv[2])
runs.mkdir()
(runs / "tiny.yaml").write_text(NETWORK)
shared = {"imgsz": 64, "project": runs, "device": "cpu", "verbose": False}
model = YOLO(runs / "tiny.yaml", task="detect")
plain = {"mosaic": 0, "hsv_h": 0, "scale": 0, "amp": False, "val": False, "plots": False, "pretrained": False}
steps = {"epochs": 20, "batch": 4, "nbs": 4, "optimizer": "AdamW", "lr0": 0.01, "warmup_epochs": 0, "workers": 0}
model.train(data=data, name="train", **plain, **steps, **shared)
labels = model.trainer.train_loader.dataset.labels
(runs / "seen.json").write_text(json.dumps({Path(own["im_file"]).name: len(own["cls"]) for own in labels}))
model.val(data=data, name="val", save_json=True, save_txt=True, save_conf=True, plots=False, workers=0, **shared)

for found in model.predict(Path(data).parent / "images/val", conf=0.05, **shared):
    rows, centres = found.boxes.data, found.boxes.xywh[:, None, :2]
    ids = torch.arange(1, len(rows) + 1)[:, None]
    tracked = torch.cat([rows[:, :4], ids, rows[:, 4:]], 1)
    keypoints = torch.cat([centres, torch.full((len(rows), 1, 1), 0.7)], 2).repeat(1, 17, 1)
    for name, parts in {
        "boxes": {"boxes": rows},
        "tracks": {"boxes": tracked},
        "poses": {"boxes": rows, "keypoints": keypoints},
        "tracked poses": {"boxes": tracked, "keypoints": keypoints},
        "oriented": {"obb": torch.cat([found.boxes.xywh, 0 * ids, rows[:, 4:]], 1)},
        "classes": {"probs": torch.eye(3)[int(rows[0, 5]) if len(rows) else 0] * 0.7 + 0.1},
    }.items():
        file = runs / name / "labels" / Path(found.path).with_suffix(".txt").name
        Results(found.orig_img, found.path, found.names, **parts).save_txt(file, save_conf=True)
