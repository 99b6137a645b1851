"""Which examples may judge a model: none that it, or the network under it, has learned from in any copy."""

from dataclasses import replace

import numpy as np

from howhard.core.dealing import first_of_each
from howhard.core.errors import HowhardError
from howhard.core.statistics import Indices
from howhard.models.folder import load_model
from howhard.training.examples import Examples
from howhard.training.learner import Learner
from howhard.training.splits import HELD_OUT_SHARE, Split, split_rows

MIN_FITTED, MIN_HELD_OUT = 10, 5
_IF_ONLY_ALIKE = "If they only look alike, give `near_copies=False`."


def within_split(examples: Examples, split: Split, by_stem: bool) -> tuple[Examples, set[str]]:
    """The examples that the split uses, and the names of those that it holds out."""
    fit, held_out = split_rows(examples.images, split, by_stem=by_stem)
    used = np.union1d(fit, held_out)
    if unused := len(examples.refs) - len(used):
        note = f"The split puts {unused:,} scored images in neither the training nor the held-out part."
        examples = replace(examples, notes=(*examples.notes, note))
    return examples.take(used), {examples.refs[at].id for at in held_out}


def require_distinct(examples: Examples, described_as: str, at_least: int) -> None:
    if (distinct := len(np.unique(examples.group_numbers))) < min(at_least, len(examples.refs)):
        raise HowhardError(
            f"Too few of {described_as} are distinct: {distinct} of {len(examples.refs):,}, and at least {at_least} "
            f"are needed. The rest are near-copies. {_IF_ONLY_ALIKE}"
        )


def divide(examples: Examples, learner: Learner, named: set[str] | None) -> tuple[Indices, Indices, list[str]]:
    """Rows to fit, rows to judge by, and notes. One row of each group judges: of those that a split `named`, if any."""
    groups, notes = examples.group_numbers, []
    if named is None:
        require_distinct(examples, "these images", MIN_FITTED + MIN_HELD_OUT)
        eligible = np.random.default_rng(learner.seed).permutation(first_of_each(groups, np.arange(len(groups))))
        count = max(round(len(eligible) * HELD_OUT_SHARE), MIN_HELD_OUT)
    else:
        is_named = np.array([image in named for image in examples.images])
        fit = np.flatnonzero(~is_named)
        clean = np.flatnonzero(is_named & ~np.isin(groups, groups[fit]))
        if leaked := int(is_named.sum()) - len(clean):
            notes.append(
                f"{leaked:,} of the split's held-out images are near-copies of training images, and judge nothing."
            )
            if len(clean) < MIN_HELD_OUT:
                raise HowhardError(
                    f"{notes[0]} That leaves {len(clean)}. Splits that select makes keep them together. "
                    f"{_IF_ONLY_ALIKE}"
                )
        eligible = first_of_each(groups, clean)
        count = len(eligible)
    held_out = np.sort(_unseen(examples, learner, eligible, count, notes)[:count])
    return np.flatnonzero(~np.isin(groups, groups[held_out])) if named is None else fit, held_out, notes


def _unseen(examples: Examples, learner: Learner, eligible: Indices, count: int, notes: list[str]) -> Indices:
    """An image that `fast` learned from cannot judge it, nor a model built on it."""
    groups = examples.group_numbers
    is_seen = np.isin(groups, groups[load_model("fast").has_seen(examples.images)])
    if not (flattering := int(is_seen[eligible[:count]].sum())):
        return eligible
    if len(unseen := eligible[~is_seen[eligible]]) >= MIN_HELD_OUT:
        notes.append(
            f"The shipped network learned from {is_seen.sum():,} of these images, so none of those was held out."
        )
        return unseen
    if learner.starts_from_fast:
        raise HowhardError(
            "The shipped network learned from these images' scores, so none can be held out from a model built on it. "
            "Add other images, or use `backbones='accurate'`."
        )
    notes.append(f"The shipped model learned from {flattering:,} of the held-out images, which flatters it.")
    return eligible
