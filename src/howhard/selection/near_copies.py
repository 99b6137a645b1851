"""Which of a selection's candidates are near-copies, and what to tell the user about it."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from howhard.copies.finding import Fingerprints, find_fingerprints
from howhard.copies.fingerprint import read_fingerprints
from howhard.core.errors import HowhardError, some_of
from howhard.core.progress import Progress
from howhard.core.results import BULK, Result
from howhard.core.statistics import Indices
from howhard.data.sources.finder import ref_from_id
from howhard.selection.candidates import Candidates

_HOW_TO_TELL = "Give `images=`, or run this from the folder where they were scored."
# A plain selection is worth a warning about its near-copies, but not a long wait for one.
_MAX_ROWS_TO_WARN_OF = 10_000


@dataclass(frozen=True)
class NearCopies(Result):
    """What `select` found among the images that it could choose from.

    Example:
        >>> howhard.select(howhard.score("photos"), distinct=True).near_copies.unchecked
        0
    """

    checked: int
    """Images that had a fingerprint, from the table or from their file."""
    unchecked: int
    """Images with neither. Each counts as a group of its own."""
    groups: int
    """Groups of two or more near-copies."""
    images_in_groups: int
    """The images in those groups."""
    largest_group: int
    """The images in the largest."""
    table: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    """Every `image`, its `file`, and the number of its `group`."""


def fingerprints_of(
    candidates: Candidates, progress: Progress | None, notes: list[str], *, needed: bool
) -> Fingerprints:
    """If they are `needed`, it is an error that no row has one."""
    texts, files = candidates.column("fingerprint"), candidates.names["file"]
    texts = files.clear(len(files)) if texts is None else texts
    found = find_fingerprints(texts, lambda row: ref_from_id(files[row]), progress)
    unknown = candidates.rows["image"].filter(~found.is_known)
    lack = f"{candidates.source} has no fingerprints that this release reads"
    if found.computed:
        notes.append(f"{lack} for {found.computed:,} images, so those were read to find near-copies.")
    if not found.is_known.any():
        problem = f"Near-copies cannot be told: {lack}, and its images cannot be read. {_HOW_TO_TELL}"
        if needed:
            raise HowhardError(problem)
        notes.append(f"{problem} Until then, copies of one image may fall in different splits.")
    elif len(unknown):
        notes.append(
            f"Near-copies cannot be told for {len(unknown):,} images, which have no fingerprint and cannot be read: "
            f"{some_of(unknown)}. {_HOW_TO_TELL}"
        )
    return found


def count_copies(candidates: Candidates, fingerprints: Fingerprints, notes: list[str]) -> NearCopies:
    groups, checked = fingerprints.groups(candidates.rows["image"], notes), int(fingerprints.is_known.sum())
    sizes = np.bincount(groups)
    table = pl.DataFrame({"image": candidates.rows["image"], "file": candidates.names["file"], "group": groups})
    several = sizes[sizes > 1]
    return NearCopies(checked, len(groups) - checked, len(several), int(several.sum()), int(sizes.max()), table)


def repeats_among(candidates: Candidates, chosen: Indices) -> list[str]:
    """A warning, if the table itself shows that chosen rows repeat each other."""
    if (texts := candidates.column("fingerprint")) is None or len(chosen) > _MAX_ROWS_TO_WARN_OF:
        return []
    groups = Fingerprints(*read_fingerprints(texts.gather(chosen))).groups(candidates.rows["image"].gather(chosen))
    distinct = int(groups.max()) + 1
    if distinct == len(chosen):
        return []
    return [
        f"The {len(chosen):,} selected images include near-copies: only about {distinct:,} differ. "
        "`distinct=True` takes one of each group."
    ]
