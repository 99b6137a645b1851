"""The time that `howhard study score` takes over a million simulated trials, from CSV to CSV."""

import argparse
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.study_recovery import Crowd, simulate
from benchmarks.timed_command import print_header, print_timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    images = 1000 if parser.parse_args().quick else 166_800
    trials, _ = simulate(Crowd(), images, seed=0)
    named = trials.with_columns(participant=pl.format("p{}", "participant"), image=pl.format("{}.jpg", "image"))
    with tempfile.TemporaryDirectory() as folder:
        log, scores = Path(folder, "trials.csv"), Path(folder, "scores.csv")
        named.write_csv(log)
        print_header()
        print_timing(f"Score {trials.height:,} trials of {images:,} images", "study", "score", log, "-o", scores)


if __name__ == "__main__":
    main()
