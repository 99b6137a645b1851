"""Rate and peak memory of `howhard score` as the job grows, shards against loose files, and scoring again.

The given images are repeated, so they are read from the system's cache. The full size scores 250,000 images.
"""

import argparse
import shutil
import tarfile
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path

from benchmarks.timed_command import Usage, time_python
from howhard.core.parallel import usable_cores
from howhard.data.sources.finder import find_images
from howhard.data.sources.refs import FileRef
from howhard.data.sources.samples import sample_photographs
from howhard.data.tables.scores import read_scores

_SIZES, _QUICK_SIZES = (5_000, 200_000), (10, 30)
_SHARDS, _ROUNDS = 5, 3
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


def measure(folder: Path, count: int, *, again: bool = False) -> Usage:
    output = folder.with_suffix(".parquet")
    if not again:
        output.unlink(missing_ok=True)  # Its rows would be reused.
    usage = time_python("-m", "howhard", "score", folder, "-o", output)
    if (rows := len(read_scores(output))) != count:
        raise SystemExit(f"{folder.name}: {rows:,} rows for {count:,} images.")
    return usage


def compare(jobs: Mapping[str, tuple[Path, int]], rounds: int) -> float:
    """Print each job's median run, and give the last one's rate. They take turns, since a machine's speed drifts."""
    runs = [[measure(*job) for job in jobs.values()] for _ in range(rounds)]
    print("| Job | Seconds | Images a second | Against the first | Peak memory, MB |\n|---|---|---|---|---|")
    rates: list[float] = []
    for (title, (_, count)), own in zip(jobs.items(), zip(*runs, strict=True), strict=True):
        usage = sorted(own)[rounds // 2]
        rates.append(count / usage.seconds)
        figures = f"{usage.seconds:.1f} | {rates[-1]:,.0f} | {rates[-1] / rates[0]:.0%} | {usage.megabytes:,.0f}"
        print(f"| {title} | {figures} |")
    print(flush=True)
    return rates[-1]


def score_again(folder: Path, images: Sequence[Path], count: int) -> None:
    """Print the time of a first run, and of the same command after 1% more images."""
    more = max(count // 100, 1)
    first = measure(write_loose(folder, images, count, copy=True), count)
    write_loose(folder / "more", images, more, copy=True)
    second = measure(folder, count + more, again=True)
    print("| Run | Seconds | Against the first | Processor seconds |\n|---|---|---|---|")
    for title, usage in ((f"{count:,} images", first), (f"Again, with {more:,} more", second)):
        print(f"| {title} | {usage.seconds:.2f} | {usage.seconds / first.seconds:.1%} | {usage.cpu_seconds:.2f} |")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="?", help="A folder of photographs. Default: the demo's.")
    parser.add_argument("--sizes", type=int, nargs="+", default=_SIZES)
    parser.add_argument("--quick", action="store_true", help="A few dozen images.")
    parser.add_argument("--only-again", action="store_true", help="Only time scoring again, at the first size.")
    arguments = parser.parse_args()
    refs = find_images(arguments.images or sample_photographs())
    images = [Path(ref.path).resolve() for ref in refs if isinstance(ref, FileRef)]
    sizes = _QUICK_SIZES if arguments.quick else arguments.sizes
    smallest = sizes[0]

    with tempfile.TemporaryDirectory() as scratch:
        score_again(Path(scratch, "daily"), images, smallest)
        if arguments.only_again:
            return
        packings = {"Loose files": (write_loose(Path(scratch, "loose"), images, smallest, copy=True), smallest)}
        for number, ending in enumerate((".tar", ".tar.gz")):
            folder = write_shards(Path(scratch, f"shards{number}"), images, smallest, ending)
            packings[f"{_SHARDS} {ending} shards"] = folder, smallest
        compare(packings, _ROUNDS)
        folders = {count: write_loose(Path(scratch, f"links{count}"), images, count, copy=False) for count in sizes}
        rate = compare({f"{count:,} links in one folder": (folder, count) for count, folder in folders.items()}, 1)
    per_core = rate / usable_cores()
    hours = _LARGE_JOB / per_core / 3600
    print(f"At {per_core:,.0f} images a second for each core, {_LARGE_JOB:,} images take {hours:,.0f} core-hours.")


if __name__ == "__main__":
    main()
