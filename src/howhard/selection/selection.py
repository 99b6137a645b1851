"""Choose images by their score: the extremes, buckets, stages of a curriculum, or even splits."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from howhard.core.dealing import cut_buckets, deal_splits, ranked
from howhard.core.errors import UsageError
from howhard.core.files import StrPath
from howhard.core.results import BULK, Result
from howhard.core.statistics import Floats, Indices
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.export.subsets import without_validation
from howhard.data.datasets.reader import read_dataset
from howhard.data.tables.scores import Join, Scores, read_scores
from howhard.selection import export
from howhard.selection.candidates import Candidates, gather

Amount = int | str
"""A count, or a percentage such as `"10%"`."""

MAX_PARTS = 1000
_SPLIT_NAMES = ("train", "val", "test")
_NOTABLE_SHARE_ERROR = 0.05


@dataclass(frozen=True)
class Part(Result):
    name: str
    n: int
    mean_score: float
    min_score: float
    max_score: float


@dataclass(frozen=True)
class Selection(Result):
    kind: str
    """`easiest`, `hardest`, `buckets`, `stages` or `splits`."""
    n: int
    """Images selected."""
    parts: tuple[Part, ...]
    join: Join
    """What could be chosen from. Failed rows are its `images_without_score`."""
    notes: tuple[str, ...]
    candidates: Candidates = field(metadata=BULK, repr=False, compare=False)
    members: Mapping[str, Indices] = field(metadata=BULK, repr=False, compare=False)

    @property
    def table(self) -> pl.DataFrame:
        """The selected rows of the score table, part by part, with a `bucket`, `stage` or `split` column."""
        return export.selected_rows(self.kind, self.candidates, self.members)

    @property
    def images(self) -> list[str]:
        return self.table["image"].to_list()

    def write(self, path: StrPath, *, copy: bool = False, images_only: bool = False) -> list[str]:
        """Write a new list (`.txt`), table (`.csv`, `.jsonl`, `.parquet`) or folder; nothing is overwritten.

        A folder gets a subset in the dataset's own format, or else the images, as links unless `copy`.
        Returns the images that could not be put in it.
        """
        return export.write(self.kind, self.candidates, self.members, path, copy=copy, images_only=images_only)


def select(
    scores: Scores,
    *,
    easiest: Amount | None = None,
    hardest: Amount | None = None,
    buckets: int | None = None,
    stages: int | None = None,
    splits: str | Sequence[float] | None = None,
    dataset: StrPath | Dataset | None = None,
    images: StrPath | None = None,
    subset: str | None = None,
    balance: bool = False,
    group: str | None = None,
    seed: int = 0,
) -> Selection:
    """Give one of `easiest`, `hardest`, `buckets`, `stages` and `splits` (such as `"80/10/10"`).

    `balance` ranks images within their class, and `group` within their `"folder"` or a column's value. A
    count is then shared equally; percentages and buckets take their share of each. Splits get their share of
    each class, and no group straddles them.
    """
    requests = {"easiest": easiest, "hardest": hardest, "buckets": buckets, "stages": stages, "splits": splits}
    if len(kinds := [name for name, value in requests.items() if value is not None]) != 1:
        raise UsageError("Give exactly one of --easiest, --hardest, --buckets, --stages and --splits.")
    if subset and dataset is None:
        raise UsageError("--subset names a part of --dataset, which was not given.")
    annotated = None if dataset is None else read_dataset(dataset, images=images, subset=subset)
    notes = list(annotated.notes) if annotated else []
    if stages is not None and annotated and not subset:
        annotated = without_validation(annotated)
        notes += [note for note in annotated.notes if note not in notes]
    candidates = gather(read_scores(scores), annotated, images)
    notes += candidates.join.notes
    values = candidates.rows["score"].to_numpy()
    classes = candidates.classes() if balance else None
    groups = candidates.groups(group) if group else None

    if splits is not None:
        members = _splits(values, _shares(splits), classes, groups, seed, notes)
    elif (amount := hardest if easiest is None else easiest) is not None:
        signed = values if hardest is None else -values
        members = {kinds[0]: _lowest(signed, amount, _strata(classes, groups), notes)}
    else:
        members = _buckets(values, buckets or stages or 0, _strata(classes, groups), cumulative=buckets is None)
    parts = tuple(_describe(name, values[rows]) for name, rows in members.items())
    total = len(values) if len(parts) > 1 else parts[0].n
    return Selection(kinds[0], total, parts, candidates.join, tuple(notes), candidates, members)


def _strata(classes: Indices | None, groups: Indices | None) -> Indices | None:
    if classes is None or groups is None:
        return groups if classes is None else classes
    return groups * (int(classes.max()) + 1) + classes


def _lowest(scores: Floats, amount: Amount, strata: Indices | None, notes: list[str]) -> Indices:
    text = str(amount).strip()
    percent = re.fullmatch(r"(\d*\.?\d+) ?%", text)
    if percent and 0 < float(percent[1]) <= 100:
        count = max(1, math.floor(len(scores) * float(percent[1]) / 100 + 0.5))
    elif re.fullmatch(r"[1-9]\d{0,17}", text):
        count = int(text)
    else:
        raise UsageError(f"{amount!r} is neither a count, such as 500, nor a percentage up to 100, such as 10%.")
    if count > len(scores):
        notes.append(f"{count:,} images were asked for, but only {len(scores):,} have a score.")
    chosen = ranked(scores, strata, in_turns=not percent)[:count]
    return chosen[ranked(scores[chosen])]


def _buckets(scores: Floats, count: int, strata: Indices | None, *, cumulative: bool) -> dict[str, Indices]:
    word = "stage" if cumulative else "bucket"
    if not 1 <= count <= MAX_PARTS:
        raise UsageError(f"The number of {word}s must be from 1 to {MAX_PARTS:,}.")
    order = ranked(scores, strata)
    parts = cut_buckets(order, count)
    if cumulative:
        parts = [order[:end] for end in np.cumsum([len(part) for part in parts])]
    return {f"{word}-{number:0{len(str(count))}}": part for number, part in enumerate(parts, 1)}


def _shares(splits: str | Sequence[float]) -> Floats:
    try:
        cells = re.split(r"[/,: ]+", splits.replace("%", "").strip()) if isinstance(splits, str) else splits
        shares = np.array(cells, dtype=float)
    except ValueError:
        shares = np.empty(0)
    if len(shares) not in (2, 3) or not (np.isfinite(shares) & (shares > 0)).all():
        raise UsageError(f"Splits are two or three shares above 0, such as 80/20 or 80/10/10, not {splits!r}.")
    return np.asarray(shares / shares.sum())


def _splits(
    scores: Floats,
    shares: Floats,
    classes: Indices | None,
    groups: Indices | None,
    seed: int,
    notes: list[str],
) -> dict[str, Indices]:
    dealt = deal_splits(scores, shares, classes, groups, seed)
    reached = np.bincount(dealt) / len(dealt)
    if groups is not None and np.abs(reached - shares).max() > _NOTABLE_SHARE_ERROR:
        sizes = "/".join(f"{100 * share:.0f}" for share in reached)
        notes.append(f"The groups are too few or too large for the shares asked for: the splits are {sizes}.")
    return {name: np.flatnonzero(dealt == at) for at, name in enumerate(_SPLIT_NAMES[: len(shares)])}


def _describe(name: str, scores: Floats) -> Part:
    return Part(name, len(scores), float(scores.mean()), float(scores.min()), float(scores.max()))
