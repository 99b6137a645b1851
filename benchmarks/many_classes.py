"""`slice` on 10,000 images of 10,000 classes, for a classifier and a detector. The data is simulated."""

import argparse
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timed_command import time_python


def write_inputs(folder: Path, count: int, detections: int) -> None:
    """Image n holds class n. Each model is right about 7 in 10, and the detector adds many guesses."""
    generator, numbers = np.random.default_rng(0), np.arange(count)
    names = pl.DataFrame({"image": [f"{n}.jpg" for n in numbers]})
    answers = np.where(generator.random(count) < 0.7, numbers, generator.integers(count, size=count))
    names.with_columns(score=generator.random(count)).write_csv(folder / "scores.csv")
    for name, labels in (("truth", numbers), ("model", answers)):
        names.with_columns(label=pl.Series([f"class {n}" for n in labels])).write_csv(folder / f"{name}.csv")

    boxes = generator.uniform(10, 200, (count, 4)).round(1)
    truth = {
        "images": [{"id": n, "file_name": f"{n}.jpg", "width": 640, "height": 480} for n in range(count)],
        "categories": [{"id": n, "name": f"class {n}"} for n in range(count)],
        "annotations": [{"id": n, "image_id": n, "category_id": n, "bbox": boxes[n].tolist()} for n in range(count)],
    }
    (folder / "truth.json").write_text(json.dumps(truth))
    guesses = count * (detections - 1)
    found = {
        "image_id": np.tile(numbers, detections),
        "category_id": np.append(answers, generator.integers(count, size=guesses)),
        "bbox": np.vstack([boxes + generator.uniform(-4, 4, boxes.shape), generator.uniform(10, 200, (guesses, 4))]),
        "score": np.append(generator.beta(4, 2, count), generator.beta(1, 8, guesses)),
    }
    pl.DataFrame(found).write_json(folder / "model.json")


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000, help="Of images, and of classes.")
    parser.add_argument("--detections", type=int, default=10, help="In each image.")
    arguments = parser.parse_args(words)
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name), arguments.count, arguments.detections)
        for model, ending in (("classifier", "csv"), ("detector", "json")):
            files = f"{folder}/truth.{ending}", "--scores", f"{folder}/scores.csv", "-p", f"{folder}/model.{ending}"
            timing = time_python("-m", "howhard", "slice", *files, "--report", f"{folder}/{model}.html")
            print(
                f"| {model} | {timing.seconds:.1f} s | {timing.cpu_seconds:.1f} s of CPU | {timing.megabytes:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
