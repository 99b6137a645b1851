"""From file to score, in one run: howhard, the CLIP-based peer, the paper's 28 VGG-16 crops, and decoding alone."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image

import howhard
from benchmarks.instructions import in_use
from benchmarks.rivals import Rival, decode_only, paper_model, peer
from howhard.data.sources.finder import find_images

# Slow methods are timed on the first files only; their rate does not depend on the rest.
_RIVAL_FILES = {"with heat maps": 1000, "peer": 64, "paper": 2, "accurate": 16}
_DISTINCT_LARGE_FILES = 8


def make_inputs(photos: Sequence[Path], folder: Path) -> dict[str, list[Path]]:
    """The photographs as they are, as PNGs, and tiled into 12-megapixel JPEGs so that those hold real detail."""
    pictures = [Image.open(photo).convert("RGB") for photo in photos]
    pngs = [folder / f"{number}.png" for number in range(len(pictures))]
    for picture, path in zip(pictures, pngs, strict=True):
        picture.save(path)
    large = [folder / f"{number}.jpg" for number in range(min(_DISTINCT_LARGE_FILES, len(pictures)))]
    tiles = cycle(pictures)
    for path in large:
        rows = [np.hstack([np.asarray(next(tiles).resize((1000, 750))) for _ in range(4)]) for _ in range(4)]
        Image.fromarray(np.vstack(rows)).save(path, quality=90)
    return {"VOC-size JPEG": list(photos), "PNG": pngs, "12 MP JPEG": large}


def link_copies(files: Sequence[Path], count: int, folder: Path) -> list[Path]:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number, file in enumerate(islice(cycle(files), count)):
        (folder / f"{number:06}{file.suffix}").symlink_to(file.resolve())
    return sorted(folder.iterdir())


def rate(method: Rival, files: Sequence[Path], seconds: float) -> float:
    """Images a second: the median of as many runs as fit in `seconds`, and at least one."""
    times: list[float] = []
    while not times or sum(times) < seconds:
        started = time.perf_counter()
        method(files)
        times.append(time.perf_counter() - started)
    return len(files) / statistics.median(times)


def command(files: Sequence[Path]) -> None:
    output = files[0].parent.with_name("scores.csv")
    output.unlink(missing_ok=True)  # Or its rows would be reused.
    subprocess.run(
        [sys.executable, "-m", "howhard", "score", files[0].parent, "-o", output], check=True, capture_output=True
    )


def with_heat_maps(files: Sequence[Path]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        howhard.score(files, heatmaps=folder)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEGs of about 500 × 375 pixels")
    parser.add_argument("--counts", type=int, nargs="+", default=[1, 100, 5000])
    parser.add_argument("--seconds", type=float, default=1.0, help="how long to repeat each short run")
    parser.add_argument("--max-large", type=int, default=5000, help="the most 12 MP files in one run")
    parser.add_argument("--no-accurate", action="store_true")
    options = parser.parse_args(arguments)
    photos = [Path(ref.id) for ref in islice(find_images(options.photos), min(100, max(options.counts)))]
    methods: dict[str, Callable[[Sequence[Path]], object]] = {
        "command": command,
        "Python": howhard.score,
        "with heat maps": with_heat_maps,
        "decoding alone": decode_only,
        "peer": peer(),
        "paper": paper_model(),
    }
    if not options.no_accurate:
        methods["accurate"] = lambda files: howhard.score(files, model="accurate")
    print(f"Images a second on {os.cpu_count()} cores, with {in_use()}. The ratios are for Python.\n")
    header = ["Input", "Files", *methods, "× peer", "× paper"]
    print(f"| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, method in methods.items():
            if name != "command":
                method(photos[:1])
        for kind, originals in make_inputs(photos, Path(scratch)).items():
            measured: dict[tuple[str, int], float] = {}
            limit = options.max_large if kind.startswith("12 MP") else max(options.counts)
            for count in sorted({min(count, limit) for count in options.counts}):
                files = link_copies(originals, count, Path(scratch, "input"))
                rates = {}
                for name, method in methods.items():
                    part = files[: _RIVAL_FILES.get(name)]
                    if (name, len(part)) not in measured:
                        measured[name, len(part)] = rate(method, part, options.seconds)
                    rates[name] = measured[name, len(part)]
                ratios = (f"{rates['Python'] / rates[rival]:,.1f}" for rival in ("peer", "paper"))
                cells = [
                    kind,
                    f"{count:,}",
                    *(f"{value:.3g}" if value < 100 else f"{value:,.0f}" for value in rates.values()),
                ]
                print(f"| {' | '.join([*cells, *ratios])} |", flush=True)


if __name__ == "__main__":
    main()
