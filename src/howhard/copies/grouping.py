"""From fingerprints to groups of near-copies."""

import numpy as np

from howhard.copies.fingerprint import Codes, points_of
from howhard.copies.neighbours import nearest
from howhard.core.dealing import numbered
from howhard.core.statistics import Floats, Indices

REACH = 0.3
"""How far apart two near-copies may be, as 1 less their likeness. Unrelated photographs are about 1 apart."""

# In a set whose images all look alike, the reach is this share of the usual distance between two of them.
_SHARE_OF_USUAL = 0.45
_LEAST_REACH = 0.03
_ROWS_TO_KNOW_USUAL = 20
# Two groups join only if their members are, on average, within this many reaches. So no chain swallows a set.
_GROUP_WIDTH = 1.7
_NEIGHBOURS = 8
_SAMPLED_PAIRS = 20_000


def group_codes(codes: Codes, reach: float = REACH) -> Indices:
    """Each row's group, numbered from 0 in order of first appearance."""
    if not len(codes):
        return np.zeros(0, np.int64)
    kinds, kind_of = np.unique(np.ascontiguousarray(codes).view(f"V{codes.shape[1]}")[:, 0], return_inverse=True)
    points = points_of(kinds.view(np.uint8).reshape(len(kinds), -1))
    groups = _Groups(points, _reach_within(points, reach))
    rows = np.arange(len(points))
    # The members of a large group have only each other for neighbours, so such groups look again, each as one point.
    while len(rows) > 1 and groups.join_neighbours(rows):
        rows = np.flatnonzero(np.array(groups.sizes) >= _NEIGHBOURS // 2)
    return numbered(groups.roots()[kind_of])


def _reach_within(points: Floats, reach: float) -> float:
    if len(points) < _ROWS_TO_KNOW_USUAL:
        return reach
    first, second = np.random.default_rng(0).integers(len(points), size=(2, _SAMPLED_PAIRS))
    usual = 1 - float(np.median(np.vecdot(points[first], points[second])[first != second]))
    return min(reach, max(_SHARE_OF_USUAL * usual, _LEAST_REACH))


class _Groups:
    """Disjoint sets. A set's root holds its size and the sum of its points; the other members have size 0."""

    def __init__(self, points: Floats, reach: float) -> None:
        self.sizes = [1] * len(points)
        self._sums, self._reach = points, reach
        self._parents = list(range(len(points)))

    def join_neighbours(self, roots: Indices) -> bool:
        """Join those within reach, the closest first. Says whether any were joined."""
        joined = False
        for pair in zip(*(roots[ends].tolist() for ends in self._links(self._sums[roots])), strict=True):
            one, other = map(self._root, pair)
            if one == other:
                continue
            likeness = float(self._sums[one] @ self._sums[other]) / (self.sizes[one] * self.sizes[other])
            if 1 - likeness <= _GROUP_WIDTH * self._reach:
                self._parents[other], joined = one, True
                self._sums[one] += self._sums[other]
                self.sizes[one], self.sizes[other] = self.sizes[one] + self.sizes[other], 0
        return joined

    def roots(self) -> Indices:
        return np.array([self._root(row) for row in range(len(self._parents))])

    def _links(self, points: Floats) -> tuple[Indices, Indices]:
        points /= np.sqrt(np.vecdot(points, points))[:, None]
        neighbours = nearest(points, points, _NEIGHBOURS)
        distances = 1 - np.stack([np.vecdot(points, points[column]) for column in neighbours.T], 1)
        rows, columns = np.nonzero((distances <= self._reach) & (neighbours != np.arange(len(points))[:, None]))
        order = np.argsort(distances[rows, columns], kind="stable")
        return rows[order], neighbours[rows, columns][order]

    def _root(self, row: int) -> int:
        parents = self._parents
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row
