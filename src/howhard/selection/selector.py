"""Choose images by their score: the extremes, a set that covers the rest, buckets, stages or even splits."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from howhard.copies.fingerprint import points_of
from howhard.core.dealing import first_of_each, merged, ranked
from howhard.core.errors import HowhardError, UsageError, some_of
from howhard.core.files import StrPath
from howhard.core.progress import Progress
from howhard.core.statistics import Floats, Indices
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.export.subsets import without_validation
from howhard.data.datasets.reader import read_dataset
from howhard.data.tables.scores import Scores, read_scores
from howhard.selection import parts
from howhard.selection.candidates import Candidates, gather
from howhard.selection.diversity import CLUSTERED_BITS
from howhard.selection.near_copies import NearCopies, count_copies, fingerprints_of, repeats_among
from howhard.selection.parts import Amount
from howhard.selection.result import DISTRUST, Selection, SelectionPart


def select(
    scores: Scores,
    *,
    easiest: Amount | None = None,
    hardest: Amount | None = None,
    diverse: Amount | None = None,
    buckets: int | None = None,
    stages: int | None = None,
    splits: str | Sequence[float] | None = None,
    distinct: bool = False,
    near_copies: bool = True,
    dataset: StrPath | Dataset | None = None,
    images: StrPath | None = None,
    subset: str | None = None,
    balance: bool = False,
    group: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Selection:
    """Choose or divide scored images. Give one of the first six settings, or `distinct` alone.

    Args:
        scores: A score table, human or predicted.
        easiest: How many of the easiest to keep: a count, or a percentage such as `"10%"`.
        hardest: Likewise, of the hardest.
        diverse: Likewise, of images that cover the set, whatever their scores. It implies `distinct`.
        buckets: The number of equal parts, easiest first.
        stages: The same, but each stage holds the easier ones too.
        splits: Shares such as `"80/10/10"`, for `train`, `val` and `test` of the same difficulty.
        distinct: First take one of each group of near-copies: its hardest or easiest if those are wanted, or else
            its first.
        near_copies: Keep near-copies in one split, and warn of them among the easiest or hardest.
        dataset: Annotations, for classes and for writing a subset.
        images: The folder of the images, if the table's names do not lead to them.
        subset: One of the dataset's own subsets, such as `train`.
        balance: Rank within each class. A count is shared equally; anything else takes its share of each.
        group: Rank within each `"folder"`, or each value of a column. No group straddles splits.
        seed: For `splits` and `diverse`.
        progress: Called while images are read for a table with no fingerprints.

    Returns:
        The chosen rows, which `write` saves.

    Example:
        >>> howhard.select({"a.jpg": 3.1, "b.jpg": 4.2, "c.jpg": 2.7}, hardest=2).images
        ['b.jpg', 'a.jpg']
    """
    amounts = {"easiest": easiest, "hardest": hardest, "diverse": diverse}
    kind = _kind_of({**amounts, "buckets": buckets, "stages": stages, "splits": splits}, distinct)
    shares = None if splits is None else parts.read_shares(splits)
    if (amount := amounts.get(kind)) is not None:
        parts.read_amount(amount, 1)  # A mistyped one fails before any image is read.
    candidates, notes = _candidates(scores, dataset, images, subset, for_stages=kind == "stages")
    order = candidates.rows["score"].to_numpy() * {"easiest": 1, "hardest": -1}.get(kind, 0)
    copies, distinct = None, distinct or kind == "diverse"
    if distinct or (kind == "splits" and near_copies):
        fingerprints = fingerprints_of(candidates, progress, notes, needed=distinct)
        copies = count_copies(candidates, fingerprints, notes)
        if distinct:
            kept = _one_of_each(copies, order, notes)
            kept = kept[fingerprints.is_known[kept]] if kind == "diverse" else kept
            candidates, order, codes = candidates.take(kept), order[kept], fingerprints.codes[kept]

    values = candidates.rows["score"].to_numpy()
    classes = candidates.classes() if balance else None
    groups = candidates.groups(group) if group else None
    strata = parts.crossed(classes, groups)
    if shares is not None:
        whole = _kept_whole(groups, None if distinct else copies, len(shares), notes)
        members = parts.splits(values, shares, classes, whole, seed, notes)
    elif diverse is not None:
        members = {kind: parts.diverse(points_of(codes, CLUSTERED_BITS), diverse, strata, seed, notes)}
    elif amount is not None:
        members = {kind: parts.lowest(order, amount, strata, notes)}
        notes += repeats_among(candidates, members[kind]) if near_copies and not distinct else []
    elif kind == "distinct":
        members = {kind: np.arange(len(values))}
    else:
        members = parts.buckets(values, buckets or stages or 0, strata, cumulative=kind == "stages")
    chosen = candidates.rows if len(members) > 1 else candidates.rows[next(iter(members.values()))]
    described = tuple(SelectionPart.of(name, values[rows]) for name, rows in members.items())
    notes += _distrusted(chosen)
    return Selection(kind, chosen.height, described, candidates.join, copies, tuple(notes), candidates, members)


def _kind_of(requests: dict[str, object], distinct: bool) -> str:
    kinds = [name for name, value in requests.items() if value is not None] or ["distinct"] * distinct
    if len(kinds) != 1:
        raise UsageError(
            f"Give exactly one of {', '.join(f'`{name}=`' for name in requests)}, or `distinct=True` alone."
        )
    return kinds[0]


def _candidates(
    scores: Scores, dataset: StrPath | Dataset | None, images: StrPath | None, subset: str | None, *, for_stages: bool
) -> tuple[Candidates, list[str]]:
    if subset and dataset is None:
        raise UsageError("`subset=` names a part of `dataset=`, which was not given.")
    annotated = None if dataset is None else read_dataset(dataset, images=images, subset=subset)
    if annotated and for_stages and not subset:
        annotated = without_validation(annotated)
    candidates = gather(read_scores(scores), annotated, images)
    return candidates, [*(annotated.notes if annotated else ()), *candidates.join.notes]


def _one_of_each(copies: NearCopies, order: Floats, notes: list[str]) -> Indices:
    """Each group's lowest row by `order`, in table order."""
    rows = ranked(order)
    kept = first_of_each(copies.table["group"].to_numpy(), rows)
    if left_out := len(rows) - len(kept):
        notes.append(f"Near-copies of other images, left out: {left_out:,} of {len(rows):,}.")
    return kept


def _kept_whole(groups: Indices | None, copies: NearCopies | None, count: int, notes: list[str]) -> Indices | None:
    """The groups that may not straddle `count` splits."""
    if copies is None or not copies.groups:
        return groups
    if copies.largest_group == copies.table.height:
        notes.append("These images are all near-copies of one another, so no split is independent of the others.")
        return groups
    whole = copies.table["group"].to_numpy()
    whole = whole if groups is None else merged(groups, whole)
    if (units := int(whole.max()) + 1) < count:
        raise HowhardError(
            f"With near-copies kept together, {units} groups cannot fill {count} splits. "
            "If these images only look alike, give `near_copies=False`."
        )
    notes.append(
        f"{copies.images_in_groups:,} images are near-copies, in {copies.groups:,} groups. Each group is in one split."
    )
    return whole


def _distrusted(rows: pl.DataFrame) -> list[str]:
    if "note" not in rows.columns or (doubtful := rows.filter(DISTRUST)).is_empty():
        return []
    return [
        f"{doubtful.height:,} of the selected images have a warning: {some_of(doubtful['image'])}. "
        f"The first says: {doubtful['note'][0]}"
    ]
