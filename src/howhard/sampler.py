"""Easy-to-hard pacing for any training loop."""

import inspect
import math
import os
import sys
import traceback
import warnings
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from howhard.core.errors import HowhardError, UsageError, require_choice, some_of
from howhard.core.files import StrPath
from howhard.core.statistics import Floats, Indices
from howhard.data.datasets.rarest import rarest_labels
from howhard.data.tables.scores import Scores, is_scores, read_scores

# Trainers split any sampler among their ranks, unless it is a DistributedSampler, which has done so itself.
if TYPE_CHECKING:
    DistributedSampler = object
else:
    try:
        from torch.utils.data import DistributedSampler
    except ImportError:
        DistributedSampler = object

PACINGS: dict[str, Callable[[float, float], float]] = {
    "linear": lambda start, done: start + (1 - start) * done,
    "root": lambda start, done: math.sqrt(start**2 + (1 - start**2) * done),
    "geometric": lambda start, done: math.pow(start, 1 - done),
    "step": lambda start, done: start + (1 - start) * math.floor(2 * done) / 2,
}
"""The share of the data in use, from the share at the start and the part of the ramp that has passed."""


class CurriculumSampler(DistributedSampler):
    """Yields dataset indices: the easiest `start` of them in epoch 0, and all from epoch `ramp_epochs` on.

    Pass it to a PyTorch `DataLoader` as `sampler`, and call `set_epoch` before each epoch, as Lightning does by
    itself. It warns if a run ends before it has reached all the data.

    Args:
        scores: A score table, or one number for each of the dataset's items.
        images: With a score table, the names of the dataset's items in order.
        ramp_epochs: The first epoch that draws from everything.
        start: The share of the data that epoch 0 draws from.
        pacing: How the share grows: `linear`, `root`, `geometric` or `step`.
        labels: A label, or several, for each item. Each class is then paced by itself.
        equal_classes: Also draw each class equally often.
        full_epochs: Repeat items so that every epoch has the dataset's length.
        shuffle: If false, each epoch runs from easy to hard.
        missing: An item with no score is an `error`, or with `last` counts as the hardest.
        seed: With the epoch, it fixes the order. Every rank needs the same one.
        num_replicas: The number of ranks. By default, that of the process group when an epoch begins.
        rank: This process's place among them.
        drop_last: Cut an epoch to a multiple of the ranks, rather than pad it.

    Example:
        >>> sampler = howhard.CurriculumSampler([3.9, 2.8, 4.5, 3.1], start=0.5)
        >>> for epoch in range(3):
        ...     sampler.set_epoch(epoch)
        ...     print(sorted(set(sampler)))
        [1, 3]
        [0, 1, 3]
        [0, 1, 2, 3]
    """

    def __init__(
        self,
        scores: Scores | Sequence[float] | Floats,
        images: Iterable[StrPath] | None = None,
        *,
        ramp_epochs: int = 2,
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
        self.drop_last, self.epoch, self._place = drop_last, 0, (num_replicas, rank)
        self._passes_unpaced: int | None = 0
        self._shares_drawn: set[float] = set()
        _place_among_ranks(*self._place)
        weakref.finalize(self, _warn_if_unfinished, self._shares_drawn, ramp_epochs)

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

    @property
    def num_replicas(self) -> int:
        """Looked up on each use, since a trainer starts its process group after the loader is made."""
        return _place_among_ranks(*self._place)[0]

    @property
    def rank(self) -> int:
        return _place_among_ranks(*self._place)[1]

    def __len__(self) -> int:
        if not self.full_epochs and _lightning_is_asking():
            raise TypeError("Epochs that grow have no one length.")
        whole, rest = divmod(self._epoch_size(), self.num_replicas)
        return whole if self.drop_last else whole + (rest > 0)

    def __iter__(self) -> Iterator[int]:
        self._warn_if_stuck()
        epoch, order, at = self.epoch, self._order(), 0
        while at < len(order):
            yield order[at]
            at += 1
            if self.epoch != epoch:  # Resuming from a checkpoint, Lightning fetches batches before it sets the epoch.
                epoch, order = self.epoch, self._order()

    def _order(self) -> list[int]:
        self._shares_drawn.add(self.share)
        generator, groups, size = np.random.default_rng([self.seed, self.epoch]), self._in_use(), self._epoch_size()
        if not self.equal_classes:
            groups = [np.concatenate(groups)]
        counts = np.bincount(np.resize(generator.permutation(len(groups)), size), minlength=len(groups))
        # Cycling through a permutation uses every item once before any is used again.
        order = np.concatenate(
            [np.resize(generator.permutation(group), count) for group, count in zip(groups, counts, strict=True)]
        )
        order = generator.permutation(order) if self.shuffle else order[np.argsort(self._ranks[order])]
        own: list[int] = np.resize(order, len(self) * self.num_replicas)[self.rank :: self.num_replicas].tolist()
        return own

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


def _warn_if_unfinished(shares_drawn: set[float], ramp_epochs: int) -> None:
    if (share := max(shares_drawn, default=1)) < 1:
        warnings.warn(
            f"CurriculumSampler only ever drew from the easiest {share:.0%} of the data. "
            f"With ramp_epochs={ramp_epochs}, a run needs {ramp_epochs + 1} epochs to see it all.",
            stacklevel=2,
        )


def _lightning_is_asking() -> bool:
    """Lightning asks for a loader's length once, and cuts every epoch to it. Given none, it runs each to its end."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(inspect.currentframe()))
    asker = next((name for name in modules if name != __name__ and not name.startswith("torch.")), "")
    return asker in ("lightning.fabric.utilities.data", "lightning_fabric.utilities.data")


def _item_scores(
    scores: Scores | Sequence[float] | Floats, images: Iterable[StrPath] | None, missing: str
) -> tuple[Floats, tuple[str, ...]]:
    names = None if images is None else [os.fspath(image) for image in images]
    notes: tuple[str, ...] = ()
    if is_scores(scores):
        if names is None:
            raise UsageError("With a score table, pass `images`: the names of the dataset's items, in order.")
        join = read_scores(scores).join(names, "the dataset's images", files=names)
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
            "Score them, or pass `missing='last'` to treat them as the hardest."
        )
    return values, notes


def _by_class(easiest_first: Indices, labels: Iterable[Any]) -> list[Indices]:
    """An item with several labels goes with the rarest. Items with none make a class of their own."""
    if getattr(labels, "ndim", 1) == 2 and (flags := np.asarray(labels)).shape[1] > 1 and np.isin(flags, (0, 1)).all():
        labels = map(np.flatnonzero, flags)  # A column for each class.
    rarest = rarest_labels(map(_as_labels, labels))
    if len(rarest) != len(easiest_first):
        raise UsageError(f"There are labels for {len(rarest):,} items and scores for {len(easiest_first):,}.")
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for at in easiest_first.tolist():
        groups[rarest[at]].append(at)
    return [np.array(group) for group in groups.values()]


def _as_labels(item: Any) -> frozenset[Hashable]:
    item = item.tolist() if hasattr(item, "tolist") else item  # Tensors hash by identity.
    return frozenset(item if isinstance(item, (list, tuple, set, frozenset)) else [item])


def _place_among_ranks(num_replicas: int | None, rank: int | None) -> tuple[int, int]:
    # A process group can exist only if the caller has imported PyTorch already.
    group = sys.modules.get("torch.distributed")
    if group and group.is_available() and group.is_initialized():
        num_replicas = group.get_world_size() if num_replicas is None else num_replicas
        rank = group.get_rank() if rank is None and num_replicas > 1 else rank
    num_replicas = 1 if num_replicas is None else num_replicas
    if rank is None and num_replicas > 1:
        raise UsageError("With num_replicas and no process group, pass this process's rank too.")
    if not 0 <= (rank or 0) < num_replicas:
        raise UsageError(f"rank must be from 0 to num_replicas - 1, and is {rank} of {num_replicas}.")
    return num_replicas, rank or 0
