"""With a budget of N labelled images, does it pay to choose them by difficulty, or to cover the set?

Each repeat draws a pool of 70% of the `train` photographs, and each strategy picks N of it. A ridge
classifier on frozen DINOv2-small features (`accurate`'s) learns their classes, and is measured by mAP on `val`.
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

import howhard
from howhard.cli.output import progress_bar
from howhard.copies.fingerprint import as_text, shipped_projection
from howhard.core.statistics import Floats, Indices, bootstrap, mean_estimate
from howhard.data.datasets.dataset import Dataset
from howhard.data.sources.refs import FileRef
from howhard.networks.extraction import extract_features
from howhard.reproduce.data import PaperData
from recipe.fingerprint import fast_features

STRATEGIES = ("random", "easiest", "hardest", "stratified", "diverse")
_POOL_SHARE = 0.7
# Per feature. Leave-one-out on the selected images chooses among them, so `val` chooses nothing.
_PENALTIES = np.logspace(-2, 1, 7)


@dataclass(frozen=True)
class Part:
    features: Floats
    present: Floats
    """Images × classes: 1 where an object of the class is not flagged difficult."""
    counts: Floats
    """0 where the image holds only difficult objects of the class, which VOC's protocol leaves out."""


def load_part(dataset: Dataset) -> Part:
    with progress_bar() as progress:
        refs = [FileRef.at(path) for path in dataset.images["path"]]
        features = extract_features(refs, howhard.load_model("accurate").extractors[:1], progress=progress)
    if features.failures:
        raise next(iter(features.failures.values()))
    present, difficult = np.zeros((2, len(dataset), len(dataset.classes)))
    objects = dataset.objects.join(dataset.images.select("image").with_row_index(), on="image")
    for row, label, is_difficult in objects.select("index", "label", "difficult").iter_rows():
        (difficult if is_difficult else present)[row, dataset.classes.index(label)] = 1
    return Part(features.matrix, present, np.maximum(present, 1 - difficult))


def score_table(dataset: Dataset, scores: Floats) -> pl.DataFrame:
    """Each image is named by its position."""
    codes = shipped_projection().codes(fast_features([FileRef.at(path) for path in dataset.images["path"]]))
    names = np.arange(len(dataset)).astype(str)
    return pl.DataFrame({"image": names, "score": scores, "fingerprint": list(map(as_text, codes))})


def choose(strategy: str, pool: Indices, scores: pl.DataFrame, size: int, seed: int) -> Indices:
    """`pool` is in random order."""
    if strategy == "random":
        return pool[:size]
    request: dict[str, Any] = {"splits": (size, len(pool) - size)} if strategy == "stratified" else {strategy: size}
    selection = howhard.select(scores[pool], near_copies=False, seed=seed, **request)
    return selection.table["image"].head(size).cast(pl.Int64).to_numpy()


def rank_val(train: Part, chosen: Indices, val: Part) -> Indices:
    """Classes × `val` images, likeliest first."""
    model = RidgeCV(_PENALTIES * train.features.shape[1])
    model.fit(train.features[chosen], train.present[chosen])
    return np.argsort(-model.predict(val.features).T, axis=1, kind="stable")


class Rankings:
    """One strategy's rankings of `val` in every repeat, to be measured under any resampling of its images."""

    def __init__(self, orders: Indices, val: Part) -> None:
        classes = np.arange(orders.shape[1])[:, None]
        self._orders = orders
        self._present, self._counts = (own[orders, classes].astype(np.float32) for own in (val.present, val.counts))

    def mean_ap(self, rows: Indices) -> Floats:
        """For each repeat, in points."""
        weights = np.bincount(rows, minlength=self._orders.shape[2]).astype(np.float32)[self._orders] * self._counts
        hits = weights * self._present
        precision = hits.cumsum(2) / np.maximum(weights.cumsum(2), 1)
        has_positives = hits[0].sum(1) > 0
        ap = (precision * hits).sum(2)[:, has_positives] / hits.sum(2)[:, has_positives]
        return np.asarray(100 * ap.mean(1), np.float64)


def gain_cells(own: Rankings, random: Rankings, images: int) -> str:
    def gains(rows: Indices) -> Floats:
        return own.mean_ap(rows) - random.mean_ap(rows)

    over_images = bootstrap(lambda rows: float(gains(rows).mean()), images, resamples=100)
    return f"{mean_estimate(gains(np.arange(images))):+.1f} | {over_images:+.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder with VSD_dataset.csv, split.csv and VOC2012/.")
    parser.add_argument("scores", type=Path, help="Difficulty of the train images: human, or out of fold.")
    parser.add_argument("--sizes", type=int, nargs="+", default=(150, 400, 1000))
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--quick", action="store_true", help="Twenty images of each part.")
    arguments = parser.parse_args()
    limit, sizes, repeats = (20, [6], 2) if arguments.quick else (None, arguments.sizes, arguments.repeats)
    data = PaperData(arguments.data)
    train_set, val_set = (data.dataset.take(rows[:limit]) for rows in (data.train, data.val))
    join = howhard.read_scores(arguments.scores).join(train_set.images["image"])
    if max(sizes) >= (pool_size := round(_POOL_SHARE * join.matched)):
        parser.error(f"Every size must be below the pool's, {pool_size}.")
    train, val = load_part(train_set), load_part(val_set)
    scaler = StandardScaler().fit(train.features)  # On all of `train`, since it needs no labels.
    train, val = (replace(part, features=scaler.transform(part.features)) for part in (train, val))
    scores = score_table(train_set, join.scores)
    pools = [np.random.default_rng(seed).permutation(join.scored)[:pool_size] for seed in range(repeats)]

    print(f"{repeats} pools of {pool_size:,}; {len(val_set):,} val images; scores from {arguments.scores}.\n")
    print("| Images | Chosen | Classes an image | mAP | Gain on random, over pools | Gain, over val images |")
    print("|---|---|---|---|---|---|")
    for size in sizes:
        rankings: dict[str, Rankings] = {}
        for strategy in STRATEGIES:
            chosen = [choose(strategy, pool, scores, size, seed) for seed, pool in enumerate(pools)]
            own = rankings[strategy] = Rankings(np.stack([rank_val(train, rows, val) for rows in chosen]), val)
            classes = train.present[np.concatenate(chosen)].sum(1).mean()
            gain = " | " if strategy == "random" else gain_cells(own, rankings["random"], len(val_set))
            mean_ap = own.mean_ap(np.arange(len(val_set))).mean()
            print(f"| {size:,} | {strategy} | {classes:.2f} | {mean_ap:.1f} | {gain} |", flush=True)


if __name__ == "__main__":
    main()
