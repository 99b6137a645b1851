"""The time that `howhard study score` takes over a million simulated trials, from CSV to CSV."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.study_recovery import Crowd, simulate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    images = 1000 if parser.parse_args().quick else 166_800
    trials, _ = simulate(Crowd(), images, seed=0)
    named = trials.with_columns(
        participant=pl.format("p{}", "participant"), image=pl.format("{}.jpg", "image")
    )
    with tempfile.TemporaryDirectory() as folder:
        log, scores = Path(folder, "trials.csv"), Path(folder, "scores.csv")
        named.write_csv(log)
        began = time.perf_counter()
        command = [sys.executable, "-m", "howhard", "study", "score", str(log), "-o", str(scores)]
        subprocess.run(command, check=True, capture_output=True)
        seconds, rows = time.perf_counter() - began, pl.read_csv(scores).height
    print("| Trials | People | Rows written | Seconds, whole command |\n|---|---|---|---|")
    print(f"| {trials.height:,} | {trials['participant'].n_unique():,} | {rows:,} | {seconds:.1f} |")


if __name__ == "__main__":
    main()
