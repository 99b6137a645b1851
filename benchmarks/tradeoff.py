"""Accuracy against speed, as a table and a plot. Rates are measured here, in one run; τ comes from `reproduce`."""

import argparse
import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import polars as pl

import howhard
from benchmarks import charts
from benchmarks.rivals import paper_model, peer
from benchmarks.speed import rate
from howhard.analysis.baselines import image_baselines
from howhard.core.statistics import Estimate
from howhard.data.datasets.reader import read_dataset


def baselines(files: Sequence[Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, HOWHARD_CACHE=scratch):
        pl.DataFrame({"image": [str(file.resolve()) for file in files], "label": "thing"}).write_csv(
            labels := Path(scratch, "labels.csv")
        )
        image_baselines(read_dataset(labels))


def draw(points: dict[str, tuple[float, Estimate]], peer_rate: float) -> bytes:
    axes = charts.new_chart("Images a second, from file to score", "Kendall's τ with people", height=4.2)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.margins(x=0.22, y=0.1)
    for name, (speed, tau) in points.items():
        colour = charts.BLUE if name.startswith("howhard") else charts.GREY
        axes.errorbar(speed, tau.value, [[tau.value - tau.low], [tau.high - tau.value]], fmt="o", color=colour)
        label = name.removesuffix(", by ν-SVR").removesuffix(" + ν-SVR")
        axes.annotate(label, (speed, tau.high), (0, 5), textcoords="offset points", ha="center", fontsize=9)
    axes.axvline(peer_rate, color=charts.ORANGE, linestyle=":")
    axes.text(
        peer_rate * 1.1, 0.03, "CLIP-based peer's speed", color=charts.ORANGE, transform=axes.get_xaxis_transform()
    )
    return charts.to_svg(axes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of 100 JPEGs of about 500 × 375 pixels")
    parser.add_argument(
        "results", type=Path, help="from `howhard reproduce --table baselines --table regression --json`"
    )
    parser.add_argument("plot", type=Path, help="the SVG file to write")
    options = parser.parse_args()
    taus = {row[0]: row[2] for table in json.loads(options.results.read_bytes())["tables"] for row in table["rows"]}
    files = sorted(options.photos.iterdir())[:100]
    methods = {
        "all baselines, by ν-SVR": (baselines, 24),
        "VGG-16 + ν-SVR": (paper_model(pyramid_and_flip=False), 16),
        "VGG-16 + pyramid + flip + ν-SVR": (paper_model(), 2),
        "howhard accurate": (lambda paths: howhard.score(paths, model="accurate"), 32),
        "howhard fast": (howhard.score, 100),
    }
    points = {}
    print("| Model | τ | Images a second |\n| --- | --- | --- |")
    for name, (method, count) in methods.items():
        method(files[:1])
        points[name] = rate(method, files[:count], 1), Estimate(**taus[name])
        print(f"| {name} | {points[name][1]} | {points[name][0]:.3g} |")
    peer_rate = rate(peer(), files[:64], 4)
    print(f"| CLIP-based peer | never measured | {peer_rate:.3g} |")
    options.plot.write_bytes(draw(points, peer_rate))


if __name__ == "__main__":
    main()
