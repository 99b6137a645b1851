"""Time and memory of `select --splits` on a large table of simulated fingerprints, and the copies that it finds.

The originals are random bits, which is the hardest case for an index, since nothing clusters. A fifth of the rows are
copies. Each differs from its original in the very bits that an altered `val` photograph does from its own.
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.near_copies import codes_of
from benchmarks.timed_command import time_python
from howhard.copies.fingerprint import Codes, as_text
from howhard.reproduce.data import PaperData
from recipe.fingerprint import one_copy_each

_HELD_OUT, _REAL_CHANGES = 0.5, 400


def simulated_table(rows: int, copies: int, changes: Codes) -> pl.DataFrame:
    """The last rows are copies of the first."""
    random = np.random.default_rng(0)
    codes = random.integers(256, size=(rows, changes.shape[1]), dtype=np.uint8)
    codes[-copies:] = codes[:copies] ^ random.choice(changes, copies)
    table = pl.DataFrame({"score": random.normal(3.5, 0.4, rows), "fingerprint": list(map(as_text, codes))})
    return table.with_columns(image=pl.format("photos/{}.jpg", pl.int_range(rows)))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder with VSD_dataset.csv, split.csv and VOC2012/.")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args(argv)
    data, rows, copies = PaperData(arguments.data), arguments.rows, arguments.rows // 5
    photographs = [data.refs[row] for row in data.val[:_REAL_CHANGES]]
    changes = codes_of(photographs) ^ codes_of(one_copy_each(photographs))
    with tempfile.TemporaryDirectory() as folder:
        scores, output = Path(folder, "scores.csv"), Path(folder, "splits.parquet")
        (table := simulated_table(rows, copies, changes)).write_csv(scores)
        usage = time_python("-m", "howhard", "select", scores, "--splits", "50/50", "-o", output)
        splits = table.join(pl.read_parquet(output), on="image", maintain_order="left")["split"]
    # A copy that was missed still falls beside its original half of the time.
    missed = (splits[:copies] != splits[-copies:]).sum() / copies / _HELD_OUT
    print("| Rows | Seconds | Processor seconds | Peak memory, MB | Copies found |\n|---|---|---|---|---|")
    print(f"| {rows:,} | {usage.seconds:.0f} | {usage.cpu_seconds:.0f} | {usage.megabytes:,.0f} | {1 - missed:.1%} |")


if __name__ == "__main__":
    main()
