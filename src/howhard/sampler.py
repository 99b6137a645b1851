"""Easy-to-hard pacing for any training loop."""

import math
import os
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, UsageError, require_choice, some_of
from howhard.core.files import StrPath
from howhard.core.statistics import Floats, Indices
from howhard.data.tables.scores import Scores, ScoreTable, read_scores

PACINGS: dict[str, Callable[[float, float], float]] = {
    "linear": lambda start, done: start + (1 - start) * done,
    "root": lambda start, done: math.sqrt(start**2 + (1 - start**2) * done),
    "geometric": lambda start, done: math.pow(start, 1 - done),
    "step": lambda start, done: start + (1 - start) * math.floor(2 * done) / 2,
}
"""The share of the data in use, from the share at the start and the part of the ramp that has passed."""


class CurriculumSampler:
    """Yields dataset indices: the easiest `start` of them in epoch 0, and all from epoch `ramp_epochs` on.

    Pass it to a PyTorch `DataLoader` as `sampler`, and call `set_epoch` before each epoch.

    `scores` is a score table, with `images` naming the dataset's items in order, or one number for each item.
    With `labels` (a label, or several, for each item) every class is paced by itself, so a hard class is
    there from the start; `equal_classes` also draws each class equally often. Epochs keep the dataset's
    length, by repeating items, unless `full_epochs` is false. An item with no score is an error, or with
    `missing="last"` counts as the hardest. `num_replicas`, `rank` and `drop_last` work as they do in
    `DistributedSampler`.
    """

    def __init__(
        self,
        scores: Scores | Sequence[float] | Floats,
        images: Iterable[StrPath] | None = None,
        *,
        ramp_epochs: int = 10,
        start: float = 0.25,
        pacing: str = "linear",
        labels: Iterable[Any] | None = None,
        equal_classes: bool = False,
        full_epochs: bool = True,
        shuffle: bool = True,
        missing: str = "error",
        seed: int = 0,
        num_replicas: int | None = None,
        rank: int | None = None,
        drop_last: bool = False,
    ) -> None:
        require_choice("pacing", pacing, PACINGS)
        require_choice("missing", missing, ("error", "last"))
        if not 0 < start <= 1:
            raise UsageError(f"start is a share of the data, above 0 and at most 1, not {start}.")
        if ramp_epochs < 0 or seed < 0:
            raise UsageError("ramp_epochs and seed cannot be negative.")
        if equal_classes and labels is None:
            raise UsageError("equal_classes needs labels.")
        self.ramp_epochs, self.start, self.pacing, self.seed = ramp_epochs, start, pacing, seed
        self.equal_classes, self.full_epochs, self.shuffle = equal_classes, full_epochs, shuffle
        self.num_replicas, self.rank = _place_among_ranks(num_replicas, rank)
        self.drop_last, self.epoch = drop_last, 0
        self._passes_unpaced: int | None = 0

        difficulty, self.notes = _item_scores(scores, images, missing)
        # Ties are broken at random, since datasets are often sorted by class. NaN sorts last.
        easiest_first = np.lexsort((np.random.default_rng(seed).random(len(difficulty)), difficulty))
        self._ranks = np.argsort(easiest_first)
        self._groups = [easiest_first] if labels is None else _by_class(easiest_first, labels)

    def set_epoch(self, epoch: int) -> None:
        if epoch < 0:
            raise UsageError(f"The epoch cannot be negative, and is {epoch}.")
        self.epoch, self._passes_unpaced = epoch, None

    @property
    def share(self) -> float:
        """The part of the data that this epoch draws from."""
        if self.epoch >= self.ramp_epochs:
            return 1.0
        return PACINGS[self.pacing](self.start, self.epoch / self.ramp_epochs)

    def __len__(self) -> int:
        whole, rest = divmod(self._epoch_size(), self.num_replicas)
        return whole if self.drop_last else whole + (rest > 0)

    def __iter__(self) -> Iterator[int]:
        self._warn_if_stuck()
        generator, groups, size = np.random.default_rng([self.seed, self.epoch]), self._in_use(), self._epoch_size()
        if not self.equal_classes:
            groups = [np.concatenate(groups)]
        counts = np.bincount(np.resize(generator.permutation(len(groups)), size), minlength=len(groups))
        # Cycling through a permutation uses every item once before any is used again.
        order = np.concatenate(
            [np.resize(generator.permutation(group), count) for group, count in zip(groups, counts, strict=True)]
        )
        order = generator.permutation(order) if self.shuffle else order[np.argsort(self._ranks[order])]
        yield from np.resize(order, len(self) * self.num_replicas)[self.rank :: self.num_replicas].tolist()

    def _in_use(self) -> list[Indices]:
        share = self.share
        return [group[: max(1, round(share * len(group)))] for group in self._groups]

    def _epoch_size(self) -> int:
        return len(self._ranks) if self.full_epochs else sum(map(len, self._in_use()))

    def _warn_if_stuck(self) -> None:
        if self._passes_unpaced is None or self.share == 1:
            return
        self._passes_unpaced += 1
        if self._passes_unpaced == 2:
            warnings.warn(
                f"set_epoch was never called, so training sees only the easiest {self.start:.0%} of the data.",
                stacklevel=3,
            )


def _item_scores(
    scores: Scores | Sequence[float] | Floats, images: Iterable[StrPath] | None, missing: str
) -> tuple[Floats, tuple[str, ...]]:
    names = None if images is None else [os.fspath(image) for image in images]
    notes: tuple[str, ...] = ()
    if isinstance(scores, ScoreTable | str | os.PathLike | pl.DataFrame | Mapping):
        if names is None:
            raise UsageError("With a score table, pass `images`: the names of the dataset's items, in order.")
        join = read_scores(scores).join(names, "the dataset's images")
        values, notes = join.scores, join.notes
    else:
        values = np.asarray(scores, dtype=float)
    if values.ndim != 1 or not len(values) or (names is not None and len(names) != len(values)):
        raise UsageError("There must be one score for each of the dataset's items, and at least one item.")
    unscored = np.flatnonzero(np.isnan(values))
    if len(unscored) and missing == "error":
        listed = some_of(names[at] if names else f"item {at}" for at in unscored)
        raise HowhardError(
            f"{len(unscored):,} of {len(values):,} images have no score: {listed}. "
            'Score them, or pass missing="last" to treat them as the hardest.'
        )
    return values, notes


def _by_class(easiest_first: Indices, labels: Iterable[Any]) -> list[Indices]:
    """An item with several labels goes with the rarest. Items with none make a class of their own."""
    if getattr(labels, "ndim", 1) == 2 and (flags := np.asarray(labels)).shape[1] > 1 and np.isin(flags, (0, 1)).all():
        labels = map(np.flatnonzero, flags)  # A column for each class.
    kinds: dict[frozenset[Hashable], int] = {}
    kind_of = np.array([kinds.setdefault(_as_labels(item), len(kinds)) for item in labels], dtype=np.int64)
    if len(kind_of) != len(easiest_first):
        raise UsageError(f"There are labels for {len(kind_of):,} items and scores for {len(easiest_first):,}.")
    counts: Counter[Hashable] = Counter()
    for held, items in zip(kinds, np.bincount(kind_of).tolist(), strict=True):
        counts.update(dict.fromkeys(held, items))
    # A set's order differs between processes, and every rank must make the same choice.
    rarest = [min(held, key=lambda label: (counts[label], str(label)), default=None) for held in kinds]
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for at, kind in zip(easiest_first.tolist(), kind_of[easiest_first].tolist(), strict=True):
        groups[rarest[kind]].append(at)
    return [np.array(group) for group in groups.values()]


def _as_labels(item: Any) -> frozenset[Hashable]:
    item = item.tolist() if hasattr(item, "tolist") else item  # Tensors hash by identity.
    return frozenset(item if isinstance(item, (list, tuple, set, frozenset)) else [item])


def _place_among_ranks(num_replicas: int | None, rank: int | None) -> tuple[int, int]:
    # A process group can exist only if the caller has imported PyTorch already.
    group = sys.modules.get("torch.distributed")
    if group and group.is_available() and group.is_initialized():
        num_replicas = group.get_world_size() if num_replicas is None else num_replicas
        rank = group.get_rank() if rank is None else rank
    num_replicas = 1 if num_replicas is None else num_replicas
    if rank is None and num_replicas > 1:
        raise UsageError("With num_replicas and no process group, pass this process's rank too.")
    if not 0 <= (rank or 0) < num_replicas:
        raise UsageError(f"rank must be from 0 to num_replicas - 1, and is {rank} of {num_replicas}.")
    return num_replicas, rank or 0
