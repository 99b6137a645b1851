"""Time and peak memory of `howhard analyze`: on the VOC annotations, and on a simulated COCO file."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timed_command import print_header, print_timing

_OBJECTS_PER_IMAGE = 7
_POLYGON_POINTS = 30


def write_simulated_coco(folder: Path, images: int) -> tuple[Path, Path]:
    """As many objects and classes as COCO's train2017 for its size, with polygons about as long."""
    generator = np.random.default_rng(0)
    counts = generator.poisson(_OBJECTS_PER_IMAGE, images)
    owners = np.repeat(np.arange(images), counts).tolist()
    classes = generator.zipf(1.3, len(owners)) % 80
    boxes = generator.uniform(1, 240, (len(owners), 4)).round(2)
    polygon = generator.uniform(0, 480, 2 * _POLYGON_POINTS).round(2).tolist()
    head = {
        "images": [{"id": n, "file_name": f"{n:012}.jpg", "width": 640, "height": 480} for n in range(images)],
        "categories": [{"id": n, "name": f"class {n}"} for n in range(80)],
    }
    dataset, scores = folder / "instances.json", folder / "scores.csv"
    with dataset.open("w") as file:
        file.write(json.dumps(head)[:-1] + ', "annotations": [')
        constant = f'"iscrowd": 0, "segmentation": [{polygon}]'
        for n, (owner, number, box) in enumerate(zip(owners, classes, boxes, strict=True)):
            own = f'"id": {n}, "image_id": {owner}, "category_id": {number}, "bbox": {box.tolist()}'
            file.write(f"{',' if n else ''}{{{own}, {constant}}}")
        file.write("]}")
    values = 3 + 0.05 * counts + generator.normal(0, 0.3, images)
    pl.DataFrame({"image": [f"{n:012}" for n in range(images)], "score": values}).write_csv(scores)
    return dataset, scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="The folder with VSD_dataset.csv and VOC2012/.")
    parser.add_argument("--quick", action="store_true", help="A small simulated file only.")
    arguments = parser.parse_args()
    print_header()
    if arguments.data and not arguments.quick:
        scores = arguments.data / "VSD_dataset.csv"
        print_timing("analyze, VOC 2012 annotations", "analyze", arguments.data, "--scores", scores, "--no-baselines")
    images = 200 if arguments.quick else 120_000
    with tempfile.TemporaryDirectory() as folder:
        dataset, scores = write_simulated_coco(Path(folder), images)
        title = f"analyze, simulated COCO file of {images:,} images ({dataset.stat().st_size / 1e6:,.0f} MB)"
        print_timing(title, "analyze", dataset, "--scores", scores, "--no-baselines")


if __name__ == "__main__":
    main()
