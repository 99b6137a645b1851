"""From fingerprints to groups of near-copies."""

import numpy as np

from howhard.copies.fingerprint import BITS, Codes, distances, points_of, shipped_projection
from howhard.copies.neighbours import nearest
from howhard.core.dealing import numbered
from howhard.core.statistics import Indices

# Neighbours are looked for by the steadiest bits, and then compared by all.
_SEARCHED_BITS, _NEIGHBOURS = 128, 16
_ROWS_TO_KNOW_USUAL = 20
_SAMPLED_PAIRS = 20_000
# The reach is whole where two of a set's images usually differ in 44% of their bits, and least where in 27%.
_USUAL_DISTANCES, _LEAST_REACH = (0.27, 0.44), 0.065
_NOTABLY_SHORT = 0.75
# Groups join only if their leaders are within this many reaches. So no chain of small steps swallows a set.
_GROUP_WIDTH = 1.25


def group_codes(codes: Codes) -> Indices:
    """Each row's group, numbered from 0 in order of first appearance."""
    if not len(codes):
        return np.zeros(0, np.int64)
    distinct, kind_of = _distinct(codes)
    groups, rows = _Groups(distinct, _reach_within(distinct)), np.arange(len(distinct))
    # The members of a large group have only each other for neighbours, so the leaders of such groups look again.
    while len(rows) > 1 and groups.join_neighbours(rows):
        rows = np.flatnonzero(np.array(groups.sizes) >= _NEIGHBOURS // 2)
    return numbered(groups.leaders()[kind_of])


def notes_on_likeness(codes: Codes) -> list[str]:
    sample = _distinct(codes[:: 1 + len(codes) // _SAMPLED_PAIRS])[0]
    if _reach_within(sample) >= _NOTABLY_SHORT * shipped_projection().reach:
        return []
    return ["These images all look alike, so only close copies can be told. Cropped or turned ones may be missed."]


def _distinct(codes: Codes) -> tuple[Codes, Indices]:
    kinds, kind_of = np.unique(np.ascontiguousarray(codes).view(f"V{BITS // 8}")[:, 0], return_inverse=True)
    return kinds.view(np.uint8).reshape(-1, BITS // 8), kind_of


def _reach_within(codes: Codes) -> float:
    """Where all the images look alike, the reach shrinks with the usual distance between two of them."""
    reach = shipped_projection().reach
    if len(codes) < _ROWS_TO_KNOW_USUAL:
        return reach
    first, second = np.random.default_rng(0).integers(len(codes), size=(2, _SAMPLED_PAIRS))
    usual = float(np.median(distances(codes[first], codes[second])[first != second]))
    return float(np.interp(usual, _USUAL_DISTANCES, (_LEAST_REACH, reach)))


class _Groups:
    """Disjoint sets. A set's leader holds its size; the other members have size 0."""

    def __init__(self, codes: Codes, reach: float) -> None:
        self.sizes = [1] * len(codes)
        self._codes, self._reach = codes, reach
        self._numbers = list(map(int.from_bytes, codes))
        self._parents = list(range(len(codes)))

    def join_neighbours(self, rows: Indices) -> bool:
        """Join those within reach, the closest first. Says whether any were joined."""
        joined, width = False, _GROUP_WIDTH * self._reach * BITS
        for pair in zip(*(rows[ends].tolist() for ends in self._links(self._codes[rows])), strict=True):
            one, other = map(self._leader, pair)
            if one != other and (self._numbers[one] ^ self._numbers[other]).bit_count() <= width:
                if self.sizes[one] < self.sizes[other]:
                    one, other = other, one
                self._parents[other], joined = one, True
                self.sizes[one], self.sizes[other] = self.sizes[one] + self.sizes[other], 0
        return joined

    def leaders(self) -> Indices:
        return np.array(list(map(self._leader, range(len(self._parents)))))

    def _links(self, codes: Codes) -> tuple[Indices, Indices]:
        points = points_of(codes, _SEARCHED_BITS)
        neighbours = nearest(points, points, _NEIGHBOURS)
        apart = np.stack([distances(codes, codes[column]) for column in neighbours.T], 1)
        rows, columns = np.nonzero((apart > 0) & (apart <= self._reach))
        order = np.argsort(apart[rows, columns], kind="stable")
        return rows[order], neighbours[rows, columns][order]

    def _leader(self, row: int) -> int:
        while self._parents[row] != row:
            row = self._parents[row]
        return row
