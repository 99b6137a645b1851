"""How many planted near-copies are grouped with their original, and how many distinct photographs are joined?

The projection and the reach were fitted on `train` photographs, and the figures come from `val`.
The changes are simulated.
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import howhard
from howhard.copies.fingerprint import Codes, fingerprint_of, shipped_projection
from howhard.copies.grouping import group_codes
from howhard.core.statistics import Estimate, Indices, share_estimate
from howhard.data.sources.refs import FileRef, ImageRef
from howhard.reproduce.data import PaperData
from recipe.alterations import ALTERATIONS
from recipe.fingerprint import fast_features, one_copy_each


def codes_of(refs: Sequence[ImageRef]) -> Codes:
    return shipped_projection().codes(fast_features(refs))


def judge(originals: Codes, rows: Indices, copies: Codes) -> tuple[np.ndarray, np.ndarray]:
    """For each of `rows`: whether its copy is in its group, and whether any other of the `originals` is."""
    own, planted = np.split(group_codes(np.vstack([originals, copies])), [len(originals)])
    return own[rows] == planted, np.bincount(own)[own[rows]] > 1


def percent(flags: np.ndarray) -> str:
    share = share_estimate(int(flags.sum()), len(flags))
    return f"{Estimate(100 * share.value, 100 * share.low, 100 * share.high, share.n):.1f}"


def cost_of_a_fingerprint(photograph: FileRef) -> str:
    model = howhard.load_model("fast")
    content = photograph.load()
    embedding, costs = model.predict(content).embedding, []
    for work in (lambda: fingerprint_of(model, embedding), lambda: model.predict(content)):
        start = time.process_time()
        for _ in range(100):
            work()
        costs.append((time.process_time() - start) * 10)
    return f"A fingerprint takes {costs[0]:.3f} ms of processor time, {costs[0] / costs[1]:.1%} of scoring an image."


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder with VSD_dataset.csv, split.csv and VOC2012/.")
    parser.add_argument("--narrow", type=Path, help="Also test on this folder of distinct images of one subject.")
    arguments = parser.parse_args(argv)
    data = PaperData(arguments.data)
    originals = codes_of(data.refs)
    copies = one_copy_each([data.refs[row] for row in data.val])
    found, joined = judge(originals, data.val, codes_of(copies))
    kinds, reach = np.array([copy.kind for copy in copies]), shipped_projection().reach
    print(f"On {len(data.val):,} val photographs, among all {len(originals):,}, at a reach of {reach}:\n")
    print("| Change | Copies | Grouped, % |\n|---|---|---|")
    for kind, rows in {**{kind: kinds == kind for kind in ALTERATIONS}, "all": kinds != ""}.items():
        print(f"| {kind} | {rows.sum():,} | {percent(found[rows])} |")
    print(f"\nPhotographs joined to another, %: {percent(joined)} ({joined.sum()} of them).")

    if arguments.narrow:
        refs = [FileRef.at(str(path)) for path in sorted(arguments.narrow.iterdir())]
        found, joined = judge(codes_of(refs), np.arange(len(refs)), codes_of(one_copy_each(refs)))
        print(f"In {arguments.narrow}, of {len(refs):,}: grouped, %: {percent(found)}; joined, %: {percent(joined)}.")
    print(cost_of_a_fingerprint(data.refs[0]))


if __name__ == "__main__":
    main()
