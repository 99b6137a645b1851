"""Divide rows by score: into buckets of rising difficulty, or into splits of the same difficulty."""

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError
from howhard.core.statistics import Floats, Indices

_DIFFICULTY_BANDS = 10
# The largest groups are placed one by one. The rest are small enough to deal like single rows.
_CAREFULLY_PLACED_GROUPS = 2000


def ranked(scores: Floats, strata: Indices | None = None, *, in_turns: bool = False) -> Indices:
    """Positions, lowest score first; equal scores keep their order.

    With `strata`, every start of the order holds the lowest scores of each stratum: equally many of each if
    `in_turns`, and otherwise the same share of each.
    """
    rows = pl.DataFrame({"score": scores}).with_row_index().sort("score", maintain_order=True)
    if strata is not None:
        rows = rows.with_columns(stratum=strata[rows["index"].to_numpy()])
        rank = pl.col("index").cum_count().over("stratum")
        rows = rows.sort(rank if in_turns else (rank - 0.5) / pl.len().over("stratum"), maintain_order=True)
    return rows["index"].to_numpy().astype(np.int64)


def cut_buckets(order: Indices, count: int) -> list[Indices]:
    """Sizes differ by one at most."""
    if count > len(order):
        raise HowhardError(f"{len(order):,} images cannot fill {count:,} buckets. Ask for fewer.")
    return list(np.array_split(order, count))


def numbered(groups: Indices) -> Indices:
    """The same groups, numbered from 0 in order of first appearance."""
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(firsts.argsort().argsort()[members])


def first_of_each(groups: Indices, rows: Indices) -> Indices:
    """Of `rows`, the first that each group has, in table order."""
    return np.sort(rows[np.unique(groups[rows], return_index=True)[1]])


def connected(first: Indices, second: Indices, count: int) -> Indices:
    """A number for each of `count` things, which is shared by those that the pairs link, directly or not."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    return np.asarray(csgraph.connected_components(links, directed=False)[1])


def merged(first: Indices, second: Indices) -> Indices:
    """The smallest groups that keep both kinds of group whole. All numbers are below the number of rows."""
    return numbered(connected(first, len(first) + second, 2 * len(first))[first])


def deal_folds(groups: Indices, count: int, seed: int) -> Indices:
    """Each row's fold, from 0. No group straddles two; with fewer groups than `count`, there are fewer folds."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    by_size = np.lexsort((np.random.default_rng(seed).random(len(sizes)), -sizes))
    return np.asarray((by_size.argsort() % count)[members])


def deal_splits(scores: Floats, shares: Floats, classes: Indices | None, groups: Indices | None, seed: int) -> Indices:
    """Each row's split. Every split gets its share of each level of difficulty, and of each class."""
    generator = np.random.default_rng(seed)
    units = len(scores) if groups is None else int(groups.max()) + 1
    if units < len(shares):
        raise HowhardError(f"{units} {'images' if groups is None else 'groups'} cannot fill {len(shares)} splits.")
    classes = np.zeros(len(scores), dtype=np.int64) if classes is None else classes
    if groups is None:
        return _deal(scores, classes, shares, generator)
    return _deal_groups(scores, classes, groups, shares, generator)[groups]


def _deal(scores: Floats, classes: Indices, shares: Floats, generator: np.random.Generator) -> Indices:
    """Sort the rows, and let each split take one at random from each of its equal stretches."""
    counts = _whole_counts(shares, len(scores))
    places = np.concatenate([(np.arange(count) + generator.random(count)) / max(count, 1) for count in counts])
    order = ranked(scores)
    order = order[np.argsort(classes[order], kind="stable")]
    splits = np.empty(len(scores), dtype=np.int64)
    splits[order] = np.repeat(np.arange(len(shares)), counts)[np.argsort(places, kind="stable")]
    return splits


def _whole_counts(shares: Floats, total: int) -> Indices:
    """Largest remainders; no split is empty if there are rows enough."""
    counts: Indices = np.floor(shares * total).astype(np.int64)
    counts[np.argsort(counts - shares * total, kind="stable")[: total - counts.sum()]] += 1
    for empty in np.flatnonzero(counts == 0) if total >= len(shares) else ():
        counts[counts.argmax()] -= 1
        counts[empty] = 1
    return counts


def _deal_groups(
    scores: Floats, classes: Indices, groups: Indices, shares: Floats, generator: np.random.Generator
) -> Indices:
    sizes = np.bincount(groups)
    by_size = np.lexsort((generator.random(len(sizes)), -sizes))
    large, small = by_size[:_CAREFULLY_PLACED_GROUPS], by_size[_CAREFULLY_PLACED_GROUPS:]
    group_classes = np.empty(len(sizes), dtype=np.int64)
    group_classes[groups] = classes
    splits = np.full(len(sizes), -1)
    splits[small] = _deal((np.bincount(groups, scores) / sizes)[small], group_classes[small], shares, generator)

    # A profile counts rows in each band of difficulty, and in each class.
    bands = np.empty(len(scores), dtype=np.int64)
    bands[ranked(scores)] = np.arange(len(scores)) * _DIFFICULTY_BANDS // len(scores)
    owners = splits.copy()
    owners[large] = len(shares) + np.arange(len(large))
    profiles = np.zeros((len(shares) + len(large), _DIFFICULTY_BANDS + int(classes.max()) + 1))
    for cells in (bands, _DIFFICULTY_BANDS + classes):
        np.add.at(profiles, (owners[groups], cells), 1)
    held = profiles[: len(shares)]
    for done, (group, profile) in enumerate(zip(large, profiles[len(shares) :], strict=True)):
        # The growth in squared distance from each split's fair profile, less what is the same for all.
        cost = (2 * held + profile) @ profile / shares
        if (is_empty := ~held.any(axis=1)).sum() >= len(large) - done:
            cost[~is_empty] = np.inf
        splits[group] = cost.argmin()
        held[splits[group]] += profile
    return splits
