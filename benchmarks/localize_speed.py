"""Time `howhard localize`: proposals and features from an empty cache, then learning from a full one.

Learning is timed on the labels of 4,370 images. Unless `--all` is given, their pictures go round the same 300
photographs: learning does the same work on them, and the cache fills in seconds, not minutes.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timed_command import print_header, print_timing
from howhard.datasets.dataset import Dataset
from howhard.datasets.reader import read_dataset


def write_labels(dataset: Dataset, folder: Path, images: int, distinct: int) -> Path:
    """A table of the first `images` images' labels, with links that go round `distinct` photographs."""
    folder.mkdir()
    chosen = dataset.take(np.arange(images))
    paths = chosen.images["path"].to_list()
    for number, name in enumerate(chosen.images["image"]):
        (folder / f"{name}.jpg").symlink_to(Path(paths[number % distinct]).resolve())
    chosen.objects.select(pl.col("image") + ".jpg", "label").write_csv(folder / "labels.csv")
    return folder / "labels.csv"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder with VOC2012/.")
    parser.add_argument("--quick", action="store_true", help="A few images only.")
    parser.add_argument("--all", action="store_true", help="Every photograph once. It takes minutes.")
    arguments = parser.parse_args()
    dataset = read_dataset(arguments.data)
    dataset = dataset.take(dataset.images["path"].is_not_null().arg_true().to_numpy())
    total = min(len(dataset), 40 if arguments.quick else 4370)
    distinct = total if arguments.all else min(total, 8 if arguments.quick else 300)

    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["HOWHARD_CACHE"] = str(folder / "cache")
        output = ("-o", folder / "boxes.json")
        cold, warm = (
            write_labels(dataset, folder / name, size, distinct) for name, size in (("cold", distinct), ("warm", total))
        )
        start = time.perf_counter()
        print_timing(
            f"localize, {distinct:,} images, empty cache, 1 iteration", "localize", cold, "--iterations", 1, *output
        )
        rate = distinct / (time.perf_counter() - start)
        title = f"localize, {total:,} images ({distinct:,} distinct), cached, 9 iterations"
        print_timing(title, "localize", warm, *output)
    print(f"\nProposals and features: {rate:.1f} images a second, start-up and one iteration included.")


if __name__ == "__main__":
    main()
