"""The nearest rows of one matrix to each row of another."""

import math

import numpy as np

from howhard.core.errors import require_extra
from howhard.core.statistics import Floats, Indices

MAX_EXACT_PAIRS = 50_000**2
"""Up to this, every pair is compared. Most jobs are spared FAISS, whose OpenMP can clash with PyTorch's."""

_PAIRS_AT_ONCE = 1 << 23
_QUERIES_AT_ONCE = 1 << 14
_FILED_BY, _CELLS_SEARCHED = 24, 36
_SAMPLE_PER_CELL, _LEAST_SAMPLE = 40, 4000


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
    """An inverted file. Points are filed by their first coordinates, which differ least between copies."""
    require_extra("index", f"Comparing {len(queries):,} images by their fingerprints", "faiss")
    import faiss

    width, cells = points.shape[1], max(1, min(2 * math.isqrt(len(points)), len(points) // _SAMPLE_PER_CELL))
    sample = points[np.random.default_rng(0).integers(len(points), size=max(cells * _SAMPLE_PER_CELL, _LEAST_SAMPLE))]
    centres = faiss.Kmeans(_FILED_BY, cells, niter=8)
    centres.train(sample[:, :_FILED_BY].copy())
    filer = faiss.IndexPreTransform(faiss.RemapDimensionsTransform(width, _FILED_BY, False), centres.index)
    index = faiss.IndexIVFPQFastScan(filer, width, cells, width // 4, 4)
    index.nprobe, index.by_residual = _CELLS_SEARCHED, False
    index.train(sample[:_LEAST_SAMPLE])
    index.add(points)
    starts = range(0, len(queries), _QUERIES_AT_ONCE)
    found = np.concatenate([index.search(queries[at : at + _QUERIES_AT_ONCE], count)[1] for at in starts])
    # Where the cells hold too few points, the places left over are -1.
    return np.where(found < 0, found[:, :1].clip(0), found)
