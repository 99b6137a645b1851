"""Time `train` on 200 images and on ten times that, and fit 50,000 simulated feature rows."""

import argparse
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.timed_command import print_header, print_timing
from howhard.regression import fit_regressor
from howhard.reproduce.data import SCORES_FILE, PaperData


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    refs = PaperData(options.data).refs
    print_header()
    for count in (60,) if options.quick else (200, 2000):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["HOWHARD_CACHE"] = scratch
            (images := Path(scratch, "images")).mkdir()
            for path in (Path(ref.path) for ref in refs[:count]):
                (images / path.name).symlink_to(path.resolve())
            print_timing(
                f"`train`, {count:,} images", "train", images, options.data / SCORES_FILE, "-o", f"{scratch}/m"
            )
    rows, width = (500, 64) if options.quick else (50_000, 4096)
    random = np.random.default_rng(0)
    features = random.standard_normal((rows, width), np.float32)
    started, cpu_started = time.perf_counter(), time.process_time()
    fit_regressor(features, features[:, :20].mean(1) + 0.2 * random.normal(size=rows), method="svr", tune=False)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    seconds = f"{time.perf_counter() - started:.1f} | {time.process_time() - cpu_started:.1f}"
    print(f"| ν-SVR on {rows:,} simulated rows of {width:,} features | {seconds} | {megabytes:,.0f} |")


if __name__ == "__main__":
    main()
