"""Choose rows that cover a set: the one nearest to each centre of a k-means clustering."""

import numpy as np

from howhard.copies.neighbours import nearest
from howhard.core.statistics import Floats, Indices

CLUSTERED_BITS = 128
"""The first bits of a fingerprint tell most about what an image shows."""

_ROUNDS = 12
_ROWS_PER_CLUSTER = 64
_LEAST_SAMPLE = 10_000


def covering(points: Floats, count: int, seed: int) -> Indices:
    """Exactly `count` positions, or all of them if there are no more."""
    if count >= len(points):
        return np.arange(len(points))
    import scipy.sparse

    order = np.random.default_rng(seed).permutation(len(points))
    sampled = order[: max(_LEAST_SAMPLE, _ROWS_PER_CLUSTER * count)]
    sample = points[sampled]
    centres = sample[:count].copy()
    for _ in range(_ROUNDS):
        clusters = nearest(sample, centres, 1)[:, 0]
        members = scipy.sparse.csr_array(
            (np.ones(len(sample), np.float32), (clusters, np.arange(len(sample)))), (count, len(sample))
        )
        sizes = members.sum(1)
        np.divide(members @ sample, sizes[:, None], out=centres, where=sizes[:, None] > 0)
    inward = np.argsort(np.linalg.norm(sample - centres[clusters], axis=1), kind="stable")
    chosen = sampled[inward[np.unique(clusters[inward], return_index=True)[1]]]
    # A cluster that ends up empty gives its place to a random row.
    return np.concatenate([chosen, order[~np.isin(order, chosen)][: count - len(chosen)]])
