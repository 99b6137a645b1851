"""The nearest rows of one matrix to each row of another."""

import math

import numpy as np

from howhard.core.statistics import Floats, Indices

MAX_EXACT_PAIRS = 20_000**2
"""Up to this, every pair is compared. It spares most jobs FAISS, whose OpenMP can clash with PyTorch's."""

_PAIRS_AT_ONCE = 1 << 23
_QUERIES_AT_ONCE = 1 << 14
_CELLS_SEARCHED = 12
_SAMPLE_PER_CELL = 40


def nearest(queries: Floats, points: Floats, count: int) -> Indices:
    """For each query, the positions of the `count` nearest points, in no order. Large searches are approximate."""
    count = min(count, len(points))
    search = _exact if len(queries) * len(points) <= MAX_EXACT_PAIRS else _indexed
    return search(queries, points, count)


def _exact(queries: Floats, points: Floats, count: int) -> Indices:
    half_squares, found = np.vecdot(points, points) / 2, []
    for block in np.array_split(queries, 1 + len(queries) * len(points) // _PAIRS_AT_ONCE):
        distances = half_squares - block @ points.T
        found.append(distances.argpartition(count - 1)[:, :count].copy())
    return np.concatenate(found)


def _indexed(queries: Floats, points: Floats, count: int) -> Indices:
    """An inverted file: points are filed by cell, in four bits for each four numbers, and a few cells are searched."""
    import faiss

    cells = max(1, min(math.isqrt(len(points)), len(points) // _SAMPLE_PER_CELL))
    index = faiss.index_factory(points.shape[1], f"IVF{cells},PQ{points.shape[1] // 4}x4fs")
    index.nprobe = _CELLS_SEARCHED
    index.pq.cp.min_points_per_centroid = index.cp.min_points_per_centroid = 1  # Else it prints a warning.
    index.train(points[np.random.default_rng(0).integers(len(points), size=max(cells * _SAMPLE_PER_CELL, 1000))])
    index.add(points)
    starts = range(0, len(queries), _QUERIES_AT_ONCE)
    found = np.concatenate([index.search(queries[at : at + _QUERIES_AT_ONCE], count)[1] for at in starts])
    # Where the cells hold too few points, the places left over are -1.
    return np.where(found < 0, found[:, :1].clip(0), found)
