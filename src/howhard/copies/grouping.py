"""From fingerprints to groups of near-copies.

Distinct images of one narrow subject can be as close as two copies of a photograph are. So where a whole set looks
alike, or a crowd within it does, only much closer pairs count.
"""

from typing import NamedTuple

import numpy as np

from howhard.copies.fingerprint import BITS, Codes, distances, points_of, shipped_projection
from howhard.copies.neighbours import nearest
from howhard.core.dealing import connected, numbered
from howhard.core.statistics import Floats, Indices

LOOK_ALIKES_NOTE = "Many of these images look alike. Among those, only close copies can be told, and not altered ones."

# Neighbours are looked for by the steadiest bits, and then compared by all.
_SEARCHED_BITS, _NEIGHBOURS = 128, 16
# The reach is whole where two of a set's images usually differ in 45% of their bits, and least where in 30%.
_USUAL_DISTANCES, _LEAST_REACH = (0.3, 0.45), 0.1
_ROWS_TO_KNOW_USUAL, _SAMPLED_PAIRS = 20, 20_000
_NOTABLY_SHORT = 0.75
# Groups join only if their leaders are within this many reaches. So no chain of small steps swallows a set.
_GROUP_WIDTH = 1.25
# More members than this, which are neither close copies nor frames in order, are taken for look-alikes.
_CROWD = 32
_STEP_OF_A_SEQUENCE = 0.8


class _Links(NamedTuple):
    first: Indices
    second: Indices
    distances: Floats


def group_codes(codes: Codes, notes: list[str] | None = None) -> Indices:
    """Each row's group, numbered from 0 in order of first appearance. What may have been missed goes in `notes`."""
    if not len(codes):
        return np.zeros(0, np.int64)
    kind_of = numbered(np.ascontiguousarray(codes).view(f"V{BITS // 8}")[:, 0])
    codes = codes[np.unique(kind_of, return_index=True)[1]]
    reach = whole_reach = shipped_projection().reach
    if len(codes) >= _ROWS_TO_KNOW_USUAL:
        reach = float(np.interp(_usual_distance(codes), _USUAL_DISTANCES, (_LEAST_REACH, whole_reach)))
    links = _links(codes, np.arange(len(codes)), reach)
    groups = _joined(codes, links, reach)
    thinned = _without_crowds(codes, groups, links)
    if notes is not None and (reach < _NOTABLY_SHORT * whole_reach or (thinned != groups).any()):
        notes.append(LOOK_ALIKES_NOTE)
    return numbered(thinned[kind_of])


def _usual_distance(codes: Codes) -> float:
    pairs = min(_SAMPLED_PAIRS, 20 * len(codes))
    first, second = np.random.default_rng(0).integers(len(codes), size=(2, pairs))
    return float(np.median(distances(codes[first], codes[second])[first != second]))


def _links(codes: Codes, rows: Indices, reach: float) -> _Links:
    """Pairs of `rows` that are within reach, the closest first."""
    codes = codes[rows]
    points = points_of(codes, _SEARCHED_BITS)
    neighbours = nearest(points, points, _NEIGHBOURS)
    apart = np.stack([distances(codes, codes[column]) for column in neighbours.T], 1)
    first, column = np.nonzero((apart > 0) & (apart <= reach))
    order = np.argsort(apart[first, column], kind="stable")
    first, column = first[order], column[order]
    return _Links(rows[first], rows[neighbours[first, column]], apart[first, column])


def _joined(codes: Codes, links: _Links, reach: float) -> Indices:
    """Each row's leader."""
    sets = _DisjointSets(codes, _GROUP_WIDTH * reach)
    # The members of a large group have only each other for neighbours, so the leaders of such groups look again.
    while sets.join(links) and len(large := np.flatnonzero(np.array(sets.sizes) >= _NEIGHBOURS // 2)) > 1:
        links = _links(codes, large, reach)
    return np.array(list(map(sets.leader, range(len(codes)))))


def _without_crowds(codes: Codes, groups: Indices, links: _Links) -> Indices:
    """A crowd of look-alikes falls apart into its close copies."""
    sizes = np.bincount(groups)
    if sizes.max() <= _CROWD:
        return groups
    is_close = (links.distances <= _LEAST_REACH) & (groups[links.first] == groups[links.second])
    close_copies = connected(links.first[is_close], links.second[is_close], len(groups))
    thinned, order, ends = groups.copy(), np.argsort(groups, kind="stable"), sizes.cumsum()
    for group in np.flatnonzero(sizes > _CROWD):
        rows = order[ends[group] - sizes[group] : ends[group]]
        if len(np.unique(close_copies[rows])) > _CROWD and not _is_sequence(codes[rows]):
            thinned[rows] = len(groups) + close_copies[rows]
    return thinned


def _is_sequence(codes: Codes) -> bool:
    """Whether each is nearer to the next than to the others, as a video's frames are."""
    return bool(np.quantile(distances(codes[1:], codes[:-1]), 0.75) < _STEP_OF_A_SEQUENCE * _usual_distance(codes))


class _DisjointSets:
    """A set's leader holds its size; the other members have size 0."""

    def __init__(self, codes: Codes, width: float) -> None:
        self.sizes = [1] * len(codes)
        self._parents = list(range(len(codes)))
        self._numbers, self._bits = list(map(int.from_bytes, codes)), width * BITS

    def join(self, links: _Links) -> bool:
        """Says whether any sets were joined."""
        joined = False
        for pair in zip(links.first.data, links.second.data, strict=True):
            one, other = map(self.leader, pair)
            if one != other and (self._numbers[one] ^ self._numbers[other]).bit_count() <= self._bits:
                if self.sizes[one] < self.sizes[other]:
                    one, other = other, one
                self._parents[other], joined = one, True
                self.sizes[one], self.sizes[other] = self.sizes[one] + self.sizes[other], 0
        return joined

    def leader(self, row: int) -> int:
        while self._parents[row] != row:
            row = self._parents[row]
        return row
