"""Each way to choose or divide rows. A part is a name and the positions of its rows."""

import math
import re
from collections.abc import Sequence

import numpy as np

from howhard.core.dealing import cut_buckets, deal_splits, ranked
from howhard.core.errors import UsageError
from howhard.core.statistics import Floats, Indices
from howhard.data.splits import SPLITS
from howhard.selection.diversity import covering

Amount = int | str
"""A count, or a percentage such as `"10%"`."""
Members = dict[str, Indices]

MAX_PARTS = 1000
_NOTABLE_SHARE_ERROR = 0.05


def read_amount(amount: Amount, total: int) -> tuple[int, bool]:
    """How many of `total` that is, and whether it was given as a count."""
    text = str(amount).strip()
    if (percent := re.fullmatch(r"(\d*\.?\d+) ?%", text)) and 0 < float(percent[1]) <= 100:
        return max(1, math.floor(total * float(percent[1]) / 100 + 0.5)), False
    if re.fullmatch(r"[1-9]\d{0,17}", text):
        return int(text), True
    raise UsageError(f"{amount!r} is neither a count, such as 500, nor a percentage up to 100, such as 10%.")


def read_shares(splits: str | Sequence[float]) -> Floats:
    try:
        cells = re.split(r"[/,: ]+", splits.replace("%", "").strip()) if isinstance(splits, str) else splits
        shares = np.array(cells, dtype=float)
    except ValueError:
        shares = np.empty(0)
    if len(shares) not in (2, 3) or not (np.isfinite(shares) & (shares > 0)).all():
        raise UsageError(f"Splits are two or three shares above 0, such as 80/20 or 80/10/10, not {splits!r}.")
    return np.asarray(shares / shares.sum())


def crossed(classes: Indices | None, groups: Indices | None) -> Indices | None:
    """A stratum for each class within each group."""
    if classes is None or groups is None:
        return groups if classes is None else classes
    return groups * (int(classes.max()) + 1) + classes


def lowest(scores: Floats, amount: Amount, strata: Indices | None, notes: list[str]) -> Indices:
    count, is_count = read_amount(amount, len(scores))
    if count > len(scores):
        notes.append(f"{count:,} images were asked for, but there are only {len(scores):,} to choose from.")
    chosen = ranked(scores, strata, in_turns=is_count)[:count]
    return chosen[ranked(scores[chosen])]


def diverse(points: Floats, amount: Amount, strata: Indices | None, seed: int, notes: list[str]) -> Indices:
    """Each stratum gets as many places as it would of the easiest images, and is covered by itself."""
    places = lowest(np.zeros(len(points)), amount, strata, notes)
    strata = np.zeros(len(points), np.int64) if strata is None else strata
    order = np.argsort(strata, kind="stable")
    names, counts = np.unique(strata[places], return_counts=True)
    starts, ends = (strata[order].searchsorted(names, side) for side in ("left", "right"))
    members = (order[start:end] for start, end in zip(starts, ends, strict=True))
    chosen = [rows[covering(points[rows], count, seed)] for rows, count in zip(members, counts, strict=True)]
    return np.sort(np.concatenate(chosen))


def buckets(scores: Floats, count: int, strata: Indices | None, *, cumulative: bool) -> Members:
    word = "stage" if cumulative else "bucket"
    if not 1 <= count <= MAX_PARTS:
        raise UsageError(f"The number of {word}s must be from 1 to {MAX_PARTS:,}.")
    order = ranked(scores, strata)
    parts = cut_buckets(order, count)
    if cumulative:
        parts = [order[:end] for end in np.cumsum([len(part) for part in parts])]
    return {f"{word}-{number:0{len(str(count))}}": part for number, part in enumerate(parts, 1)}


def splits(
    scores: Floats, shares: Floats, classes: Indices | None, groups: Indices | None, seed: int, notes: list[str]
) -> Members:
    dealt = deal_splits(scores, shares, classes, groups, seed)
    reached = np.bincount(dealt) / len(dealt)
    if groups is not None and np.abs(reached - shares).max() > _NOTABLE_SHARE_ERROR:
        sizes = "/".join(f"{100 * share:.0f}" for share in reached)
        notes.append(f"The groups are too few or too large for the shares asked for: the splits are {sizes}.")
    return {name: np.flatnonzero(dealt == at) for at, name in enumerate(SPLITS[: len(shares)])}
