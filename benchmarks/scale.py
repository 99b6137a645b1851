"""Rate and peak memory of `howhard score` as the job grows, and tar shards against loose files.

The given images are repeated, so they are read from the system's cache. The full size scores 270,000 images.
"""

import argparse
import shutil
import tarfile
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

from benchmarks.timed_command import print_header, print_timing
from howhard.parallel import usable_cores
from howhard.sources.finder import find_images
from howhard.sources.refs import FileRef
from howhard.sources.samples import sample_photographs
from howhard.tables.scores import read_scores

_SIZES, _QUICK_SIZES = (5_000, 50_000, 200_000), (10, 30)
_SHARDS = 5
_LARGE_JOB = 100_000_000


def repeated(images: Sequence[Path], count: int) -> Iterator[tuple[str, Path]]:
    for number, image in enumerate(islice(cycle(images), count)):
        yield f"{number:07}{image.suffix}", image


def write_loose(folder: Path, images: Sequence[Path], count: int, *, copy: bool) -> Path:
    folder.mkdir()
    for name, image in repeated(images, count):
        if copy:
            shutil.copyfile(image, folder / name)
        else:
            (folder / name).symlink_to(image)
    return folder


def write_shards(folder: Path, images: Sequence[Path], count: int, ending: str) -> Path:
    folder.mkdir()
    files = repeated(images, count)
    for number in range(_SHARDS):
        path = folder / f"{number:03}{ending}"
        with tarfile.open(path, "w:gz", compresslevel=1) if ending == ".tar.gz" else tarfile.open(path, "w") as shard:
            for name, image in islice(files, count // _SHARDS):
                shard.add(image, name)
    return folder


def measure_rate(title: str, folder: Path, count: int) -> float:
    """Images a second, from the command's start to its end. The folder is then deleted."""
    output = folder.with_suffix(".parquet")
    start = time.perf_counter()
    print_timing(title, "score", folder, "-o", output)
    seconds = time.perf_counter() - start
    if (rows := len(read_scores(output))) != count:
        raise SystemExit(f"{title}: {rows:,} rows for {count:,} images.")
    shutil.rmtree(folder)
    return count / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="?", help="A folder of photographs. Default: the demo's.")
    parser.add_argument("--sizes", type=int, nargs="+", default=_SIZES)
    parser.add_argument("--quick", action="store_true", help="A few dozen images.")
    arguments = parser.parse_args()
    refs = find_images(arguments.images or sample_photographs())
    images = [Path(ref.path).resolve() for ref in refs if isinstance(ref, FileRef)]
    sizes = _QUICK_SIZES if arguments.quick else arguments.sizes
    smallest = sizes[0]

    print_header()
    by_size, by_packing = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for count in sizes:
            title = f"{count:,} links in one folder"
            folder = write_loose(Path(scratch, f"links{count}"), images, count, copy=False)
            by_size[title] = measure_rate(title, folder, count)
        title = f"{smallest:,} loose files"
        folder = write_loose(Path(scratch, "loose"), images, smallest, copy=True)
        by_packing[title] = measure_rate(title, folder, smallest)
        for ending in (".tar", ".tar.gz"):
            title = f"{smallest:,} images in {_SHARDS} {ending} shards"
            folder = write_shards(Path(scratch, "shards"), images, smallest, ending)
            by_packing[title] = measure_rate(title, folder, smallest)

    for rates in (by_size, by_packing):
        print("\n| Job | Images a second | Against the first |\n|---|---|---|")
        for title, rate in rates.items():
            print(f"| {title} | {rate:,.0f} | {rate / next(iter(rates.values())):.0%} |")
    per_core = list(by_size.values())[-1] / usable_cores()
    hours = _LARGE_JOB / per_core / 3600
    print(f"\nAt {per_core:,.0f} images a second for each core, {_LARGE_JOB:,} images take {hours:,.0f} core-hours.")


if __name__ == "__main__":
    main()
