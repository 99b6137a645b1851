"""Real models' predictions on the paper's photographs, for the benchmarks of `slice` and `route`. All are cached."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from PIL import Image

from howhard.cli.output import progress_bar
from howhard.core.errors import ImageError
from howhard.core.statistics import Floats, Indices
from howhard.data.datasets.assembly import completed
from howhard.data.datasets.dataset import CORNERS, OBJECT_SCHEMA, Dataset
from howhard.data.images.decoder import Picture
from howhard.data.sources.refs import FileRef
from howhard.models.folder import load_model
from howhard.networks.cache import cached_arrays
from howhard.networks.extraction import extract_features
from howhard.networks.naming import backbone_spec
from howhard.networks.spec import IMAGENET_MEAN, IMAGENET_STD, ExtractorSpec

DETECTOR = "facebook/detr-resnet-50"
_STRIDE, _LEAST_CONFIDENCE = 32, 0.001
_VOC_NAMES = {"airplane": "aeroplane", "motorcycle": "motorbike", "couch": "sofa", "tv": "tvmonitor"}


@cache
def _detector() -> Any:
    from transformers import AutoModelForObjectDetection

    from howhard.networks.backbones import load_pretrained

    return load_pretrained(AutoModelForObjectDetection, backbone_spec(DETECTOR))


def detect(picture: Picture, side: int, classes: Sequence[str]) -> dict[str, np.ndarray]:
    """Each query's confidence in each of `classes`, and its box's centre and size, from `side`² pixels."""
    import torch

    from howhard.networks.torch_network import cpu_has_bfloat16

    model, scale = _detector(), side / np.sqrt(np.prod(picture.size))
    width, height = (max(1, round(length * scale / _STRIDE)) * _STRIDE for length in picture.size)
    pixels = np.asarray(picture.image.resize((width, height), Image.Resampling.BILINEAR))
    standard = ((pixels / np.float32(255) - IMAGENET_MEAN) / IMAGENET_STD).astype(np.float32)
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=cpu_has_bfloat16()):
        output = model(torch.from_numpy(standard)[None].permute(0, 3, 1, 2))
    numbers = {_VOC_NAMES.get(name, name.replace(" ", "")): int(n) for n, name in model.config.id2label.items()}
    confidence = output.logits[0].float().softmax(-1)[:, [numbers[name] for name in classes]]
    return {"confidence": confidence.numpy(), "boxes": output.pred_boxes[0].float().numpy()}


def detection_settings(side: int, classes: Sequence[str]) -> str:
    return f"{DETECTOR} at {side}² pixels, for {', '.join(classes)}"


def detections(truth: Dataset, side: int) -> Dataset:
    """Each of DETR's queries, as the likeliest of the dataset's classes."""
    compute, rows = partial(detect, side=side, classes=truth.classes), []
    with progress_bar() as progress:
        settings, stage = detection_settings(side, truth.classes), f"DETR at {side}²"
        found = cached_arrays(_refs(truth), settings, compute, min_side=None, stage=stage, workers=1, progress=progress)
        for at, arrays in enumerate(found):
            if isinstance(arrays, ImageError):
                raise arrays
            confidence, (centre, size) = arrays["confidence"], np.hsplit(arrays["boxes"].astype(float), 2)
            corners = np.hstack([centre - size / 2, centre + size / 2]).clip(0, 1)
            rows.append(np.column_stack([corners, confidence.max(1), confidence.argmax(1), np.full(len(size), at)]))
    table = np.vstack(rows)
    numbers, images = table[:, 5:].astype(int).T
    objects = pl.DataFrame(table[:, :5], [*CORNERS, "confidence"], orient="row").with_columns(
        label=pl.Series(truth.classes).gather(numbers), image=truth.images["image"].gather(images)
    )
    return _with(truth, f"DETR at {side}²", objects.filter(pl.col("confidence") >= _LEAST_CONFIDENCE))


def main_objects(truth: Dataset) -> Dataset:
    """A task for classifiers: each image is labelled with the class of its largest object."""
    area = (pl.col("right") - pl.col("left")) * (pl.col("bottom") - pl.col("top"))
    largest = truth.objects.sort(area, descending=True, maintain_order=True).unique("image", keep="first")
    return _with(truth, "largest objects", largest.select("image", "label"))


def classifications(labelled: Dataset, backbone: ExtractorSpec, fitted: Indices, judged: Indices) -> Dataset:
    """Logistic regression on a backbone's features, fitted on some rows of `labelled`, for other rows."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    known, unknown = labelled.take(fitted), labelled.take(judged)
    with progress_bar() as progress:
        features = [extract_features(_refs(part), [backbone], progress=progress).matrix for part in (known, unknown)]
    labels = known.images.join(known.objects, on="image", maintain_order="left")["label"]
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, tol=1e-3)).fit(features[0], labels)
    chances = model.predict_proba(features[1])
    answers = {"label": model.classes_[chances.argmax(1)].tolist(), "confidence": chances.max(1)}
    return _with(unknown, backbone.name, pl.DataFrame({"image": unknown.images["image"], **answers}))


def fast_features(dataset: Dataset) -> Floats:
    return extract_features(_refs(dataset), load_model("fast").extractors).matrix


def fast_scores(dataset: Dataset) -> Floats:
    return load_model("fast").scores_of(fast_features(dataset))


def milliseconds(work: Callable[[Any], object], items: Sequence[Any]) -> float:
    """The mean CPU time of `work`, once it is warm."""
    work(items[0])
    start = time.process_time()
    for item in items:
        work(item)
    return 1000 * (time.process_time() - start) / len(items)


def _refs(dataset: Dataset) -> list[FileRef]:
    return [FileRef.at(path) for path in dataset.images["path"]]


def _with(dataset: Dataset, name: str, objects: pl.DataFrame) -> Dataset:
    return replace(dataset, source=Path(name), objects=completed(objects, OBJECT_SCHEMA), detects="left" in objects)
