"""Fit the projection behind fingerprints. Run it whenever the `fast` network changes.

It keeps the directions of the network's features in which photographs differ most from each other and least from their
own near-copies (linear discriminant analysis). Only `train` photographs are used.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy.linalg

import howhard
from howhard.cli.output import progress_bar
from howhard.copies.fingerprint import DIMENSIONS, PROJECTION_FILE, Projection, softened
from howhard.core.statistics import Floats
from howhard.data.sources.refs import ImageRef
from howhard.networks.extraction import extract_features
from howhard.reproduce.data import PaperData
from recipe.alterations import ALTERATIONS, Altered

FITTED_PHOTOGRAPHS = 2000
"""The rest of `train` is left for choosing the reach."""

_SHRINKAGE = 0.3
_STRETCH = 0.5


def fast_features(refs: Sequence[ImageRef]) -> Floats:
    with progress_bar() as progress:
        features = extract_features(refs, howhard.load_model("fast").extractors, progress=progress)
    if features.failures:
        raise next(iter(features.failures.values()))
    return features.matrix


def fit_projection(originals: Floats, changes: Floats, network: str) -> Projection:
    """Both are softened features. `changes` are near-copies less their originals."""
    between, within = np.cov(originals.T), changes.T @ changes / len(changes)
    within = within + _SHRINKAGE * np.diag(within).mean() * np.eye(len(within))
    ratios, directions = scipy.linalg.eigh(between, within, subset_by_index=(len(within) - DIMENSIONS, len(within) - 1))
    return Projection(network, originals.mean(0), (directions / ratios**_STRETCH).T[::-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder with VSD_dataset.csv, split.csv and VOC2012/.")
    data = PaperData(parser.parse_args().data)
    photographs = [data.refs[row] for row in data.train[:FITTED_PHOTOGRAPHS]]
    kinds = list(ALTERATIONS)
    copies = [
        Altered(photograph.id, photograph.path, kind, 2 * at + second)
        for at, photograph in enumerate(photographs)
        for second, kind in enumerate(("three changes", kinds[at % len(kinds)]))
    ]
    originals = softened(fast_features(photographs))
    changes = softened(fast_features(copies)) - originals.repeat(2, axis=0)
    fit_projection(originals, changes, howhard.load_model("fast").extractors[0].revision).save(PROJECTION_FILE)


if __name__ == "__main__":
    main()
