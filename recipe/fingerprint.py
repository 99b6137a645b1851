"""Fit the projection behind fingerprints. Run it whenever the `fast` network changes.

It keeps the directions of the network's features in which photographs differ most from each other and least from their
own near-copies (linear discriminant analysis). Only `train` photographs are used.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.linalg

import howhard
from howhard.cli.output import progress_bar
from howhard.copies.fingerprint import BITS, PROJECTION_FILE, Codes, Projection, distances, softened
from howhard.core.statistics import Floats
from howhard.data.sources.refs import FileRef, ImageRef
from howhard.networks.extraction import extract_features
from howhard.reproduce.data import PaperData
from recipe.alterations import ALTERATIONS, Altered

FITTED_PHOTOGRAPHS = 2000
"""The rest of `train` is left for choosing the reach."""

_SHRINKAGE = 0.05
# Added to each feature's spread, in medians. Without it, the noise of features that are seldom active is blown up.
_SPREAD_FLOOR = 3
# The reach lies between the distance that holds this share of copies, and that which joins this share of others.
# It is nearer to the first, since larger sets, and the copies themselves, give more chances of a false link.
_COPIES_HELD, _OTHERS_JOINED = 0.97, 0.005


def fast_features(refs: Sequence[ImageRef]) -> Floats:
    with progress_bar() as progress:
        features = extract_features(refs, howhard.load_model("fast").extractors, progress=progress)
    if features.failures:
        raise next(iter(features.failures.values()))
    return features.matrix


def one_copy_each(photographs: Sequence[FileRef]) -> list[Altered]:
    """The kinds of change take turns."""
    kinds = list(ALTERATIONS)
    return [Altered(ref.id, ref.path, kinds[at % len(kinds)], at) for at, ref in enumerate(photographs)]


def fit_projection(originals: Floats, copies: Floats, network: str) -> Projection:
    """Each original has two of the `copies`, in order."""
    originals, copies = softened(originals), softened(copies)
    scale = 1 / (originals.std(0) + _SPREAD_FLOOR * np.median(originals.std(0)))
    changes = (copies - originals.repeat(2, axis=0)) * scale
    between, within = np.cov((originals * scale).T), changes.T @ changes / len(changes)
    within = within + _SHRINKAGE * np.diag(within).mean() * np.eye(len(within))
    directions = scipy.linalg.eigh(between, within)[1].T[::-1][:BITS] * scale
    directions /= np.abs(directions).max(1, keepdims=True)
    return Projection(network, originals.mean(0), directions.astype(np.float32, "C"), reach=0)


def choose_reach(originals: Codes, copies: Codes) -> float:
    """The last of the `originals`, which the projection never saw, have one of the `copies` each."""
    unseen = originals[-len(copies) :]
    to_others = [np.partition(distances(code, originals), 1)[1] for code in unseen]
    bounds = np.quantile(distances(unseen, copies), _COPIES_HELD), np.quantile(to_others, _OTHERS_JOINED)
    print(f"{_COPIES_HELD:.0%} of copies are within {bounds[0]:.3f}; {_OTHERS_JOINED:.1%} of others, {bounds[1]:.3f}.")
    return round(float(np.average(bounds, weights=(2, 1))), 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder with VSD_dataset.csv, split.csv and VOC2012/.")
    data = PaperData(parser.parse_args().data)
    photographs, kinds = [data.refs[row] for row in data.train], list(ALTERATIONS)
    copies = [
        Altered(photograph.id, photograph.path, kind, 2 * at + second)
        for at, photograph in enumerate(photographs[:FITTED_PHOTOGRAPHS])
        for second, kind in enumerate(("three changes", kinds[at % len(kinds)]))
    ]
    originals, network = fast_features(photographs), howhard.load_model("fast").extractors[0].revision
    projection = fit_projection(originals[:FITTED_PHOTOGRAPHS], fast_features(copies), network)
    spare_copies = fast_features(one_copy_each(photographs[FITTED_PHOTOGRAPHS:]))
    reach = choose_reach(projection.codes(originals), projection.codes(spare_copies))
    replace(projection, reach=reach).save(PROJECTION_FILE)
    print(f"Wrote {PROJECTION_FILE}, with a reach of {reach}.")


if __name__ == "__main__":
    main()
