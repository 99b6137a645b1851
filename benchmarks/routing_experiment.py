"""Does routing by difficulty beat routing at random? DETR-ResNet-50 at two input sizes, on `val`.

A cost is CPU time on one thread. The scorer's includes decoding, which the detectors' does not.
Detections are cached, so a run that was stopped carries on.
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch

import howhard
from howhard.cli.output import progress_bar
from howhard.comparison.summary import slice_table
from howhard.core.errors import ImageError
from howhard.data.datasets.assembly import completed
from howhard.data.datasets.dataset import CORNERS, OBJECT_SCHEMA, Dataset
from howhard.data.images.decoder import Picture
from howhard.data.sources.refs import FileRef
from howhard.data.tables.scores import Scores
from howhard.networks.backbones import load_pretrained
from howhard.networks.cache import cached_arrays
from howhard.networks.naming import backbone_spec
from howhard.networks.spec import IMAGENET_MEAN, IMAGENET_STD
from howhard.reproduce.data import PaperData

DETECTOR = "facebook/detr-resnet-50"
_STRIDE = 32
_TIMED_IMAGES = 300
_VOC_NAMES = {"airplane": "aeroplane", "motorcycle": "motorbike", "couch": "sofa", "tv": "tvmonitor"}


@cache
def _detector() -> Any:
    from transformers import AutoModelForObjectDetection

    model = load_pretrained(AutoModelForObjectDetection, backbone_spec(DETECTOR))
    model.to(memory_format=torch.channels_last)
    _run(model, np.zeros((224, 224, 3), np.uint8))  # The first call sets up much that later ones reuse.
    return model


def _run(model: Any, pixels: np.ndarray) -> Any:
    standard = ((pixels / np.float32(255) - IMAGENET_MEAN) / IMAGENET_STD).astype(np.float32)
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
        output = model(torch.from_numpy(standard)[None].permute(0, 3, 1, 2))
    # In bfloat16 a coordinate has 8 bits, which would cost mAP at high IoU.
    with torch.inference_mode():
        return output.logits[0].float(), model.bbox_predictor(output.last_hidden_state[0].float()).sigmoid()


def _detect(picture: Picture, side: int) -> dict[str, np.ndarray]:
    model, start = _detector(), time.process_time()
    scale = side / np.sqrt(np.prod(picture.size))
    width, height = (max(1, round(length * scale / _STRIDE)) * _STRIDE for length in picture.size)
    logits, boxes = _run(model, np.asarray(picture.image.resize((width, height))))
    confidences, numbers = logits.softmax(-1)[:, :-1].max(-1)
    corners = torch.cat([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2], 1).clamp(0, 1)
    found = torch.column_stack([corners, confidences, numbers]).numpy()
    return {"found": found, "milliseconds": np.array([1000 * (time.process_time() - start)])}


def detections(truth: Dataset, side: int) -> tuple[Dataset, float]:
    """What DETR finds of the dataset's classes in `side`² pixels, and its mean cost."""
    labels = _detector().config.id2label
    names = {int(n): _VOC_NAMES.get(name, name.replace(" ", "")) for n, name in labels.items()}
    refs, frames, costs = [FileRef.at(path) for path in truth.images["path"]], [], []
    with progress_bar() as progress:
        stage = f"{DETECTOR} at {side}² pixels, bfloat16, one thread"
        outcomes = cached_arrays(
            refs, stage, lambda p: _detect(p, side), min_side=None, stage=stage, workers=1, progress=progress
        )
        for image, arrays in zip(truth.images["image"], outcomes, strict=True):
            if isinstance(arrays, ImageError):
                raise arrays
            frame = pl.DataFrame(arrays["found"], [*CORNERS, "confidence", "number"], orient="row")
            frames.append(frame.with_columns(image=pl.lit(image)))
            costs.append(arrays["milliseconds"][0])
    label = pl.col("number").cast(pl.Int64).replace_strict(names, default=None)
    objects = pl.concat(frames).with_columns(label=label).filter(pl.col("label").is_in(truth.classes))
    return replace(truth, objects=completed(objects, OBJECT_SCHEMA)), float(np.mean(costs))


def scorer_cost(paths: list[str], model: str) -> float:
    loaded, timed = howhard.load_model(model), paths[:_TIMED_IMAGES]
    howhard.score(timed[:5], model=loaded, workers=1)
    start = time.process_time()
    howhard.score(timed, model=loaded, workers=1)
    return 1000 * (time.process_time() - start) / len(timed)


def _print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder with VSD_dataset.csv, split.csv and VOC2012/.")
    parser.add_argument("--model", default="fast", help="The scorer. It must not have been fitted on val.")
    parser.add_argument("--scores", type=Path, help="Difficulty from a table instead.")
    parser.add_argument("--scorer-ms", type=float, help="The scorer's cost. Default: measure --model.")
    parser.add_argument("--sides", type=int, nargs=2, default=(224, 448), help="Square roots of input areas.")
    parser.add_argument("--metric", choices=("map", "map50"), default="map")
    parser.add_argument("--reports", type=Path, help="A folder for the HTML reports.")
    parser.add_argument("--quick", action="store_true", help="Ten images.")
    return parser.parse_args()


def main() -> None:
    arguments = _parse_arguments()
    torch.set_num_threads(1)
    data = PaperData(arguments.data)
    truth = data.dataset.take(data.val[: 10 if arguments.quick else None])
    paths = truth.images["path"].to_list()
    scores: Scores = arguments.scores or howhard.score(paths, model=arguments.model)
    scoring = scorer_cost(paths, arguments.model) if arguments.scorer_ms is None else arguments.scorer_ms
    (small, small_cost), (large, large_cost) = (detections(truth, side) for side in arguments.sides)
    models = {f"DETR at {side}²": found for side, found in zip(arguments.sides, (small, large), strict=True)}
    print(f"{len(truth):,} val photographs; {arguments.metric}.")
    print(f"CPU ms an image: scorer {scoring:.1f}, small {small_cost:.1f}, large {large_cost:.1f}.\n")

    slices = howhard.slice_metrics(truth, scores, models, metric=arguments.metric)
    _print_table(*slice_table(slices))
    reports: dict[str, object] = {"slices": slices}
    trials = [(Path(arguments.scores or arguments.model).name, scores, scoring, share) for share in (0.25, 0.5, 0.75)]
    trials.append(("human, counted as free", data.scores, 0, 0.5))
    rows = []
    for number, (name, table, cost, share) in enumerate(trials, 1):
        budget = cost + small_cost + share * (large_cost - small_cost)
        reports[f"routing-{number}"] = routing = howhard.route(
            truth,
            table,
            small,
            large,
            cheap_cost=small_cost,
            costly_cost=large_cost,
            scorer_cost=cost,
            budget=budget,
            metric=arguments.metric,
        )
        at = routing.chosen
        figures = f"{at.costly_share:.0%}", f"{at.cost:.0f}", f"{at.value:.3f}", f"{at.random_value:.3f}"
        rows.append([name, *figures, f"{routing.gain:+.3f}", routing.verdict])
    _print_table(["Scores", "To the large", "CPU ms", "By difficulty", "At random", "Gain", "Verdict"], rows)
    for name, result in reports.items() if arguments.reports else ():
        howhard.write_report(result, arguments.reports / f"{name}.html")


if __name__ == "__main__":
    main()
