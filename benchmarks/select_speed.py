"""Time `howhard select`, from CSV to CSV, on a million simulated rows."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timed_command import print_header, print_timing

_REQUESTS = ("--hardest 10%", "--buckets 10", "--splits 80/10/10", "--splits 80/10/10 --group folder")


def write_simulated_scores(path: Path, rows: int) -> None:
    """The columns that `howhard score` writes, for folders of 100 images."""
    number, score = pl.int_range(rows), pl.lit(np.random.default_rng(0).lognormal(1.2, 0.1, rows))
    pl.select(
        image=pl.format("photos/{}/{}.jpg", number // 100, number),
        score=score.round(4),
        percentile=(100 * score.rank() / rows).round(1),
        low=(score - 0.4).round(4),
        high=(score + 0.6).round(4),
        status=pl.lit("ok"),
        note=pl.lit(None, pl.String),
        model=pl.lit("simulated"),
    ).write_csv(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="A thousand rows.")
    rows = 1000 if parser.parse_args().quick else 1_000_000
    print_header()
    with tempfile.TemporaryDirectory() as folder:
        write_simulated_scores(scores := Path(folder, "scores.csv"), rows)
        for number, request in enumerate(_REQUESTS):
            output = Path(folder, f"{number}.csv")
            print_timing(f"select {request}, {rows:,} simulated rows", "select", scores, *request.split(), "-o", output)


if __name__ == "__main__":
    main()
