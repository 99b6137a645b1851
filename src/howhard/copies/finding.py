"""Fingerprints and groups for callers that hold features, or a table and perhaps its images."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howhard.copies.fingerprint import Codes, read_fingerprints, shipped_projection
from howhard.copies.grouping import group_codes
from howhard.copies.namesakes import first_namesakes
from howhard.core.dealing import merged, numbered
from howhard.core.errors import ImageError
from howhard.core.progress import Progress
from howhard.core.statistics import Floats, Indices
from howhard.data.sources.refs import ImageRef
from howhard.models.folder import load_model
from howhard.networks.extraction import iter_arrays
from howhard.networks.extractor import vectors

# If none of so many rows, spread over the table, has an image that can be read, the rest are not tried.
_ROWS_TRIED = 1000


def groups_of_features(features: Floats) -> Indices:
    """Each row's group of near-copies, numbered from 0. `features` are the shipped `fast` model's."""
    return group_codes(shipped_projection().codes(features))


@dataclass(frozen=True)
class Fingerprints:
    codes: Codes
    is_known: NDArray[np.bool_]
    computed: int = 0
    """How many came from the images, since the table had none for them."""

    def groups(self, names: pl.Series, notes: list[str] | None = None) -> Indices:
        """Numbered from 0. A row with no fingerprint is a group of its own, unless its name tells."""
        groups = -1 - np.arange(len(self.codes))
        groups[self.is_known] = group_codes(self.codes[self.is_known], notes)
        namesakes = first_namesakes(names, self.codes, self.is_known)
        return numbered(groups) if (groups[namesakes] == groups).all() else merged(numbered(groups), namesakes)


def find_fingerprints(texts: pl.Series, ref_of: Callable[[int], ImageRef], progress: Progress | None) -> Fingerprints:
    """From a table's `fingerprint` cells, and where those cannot tell, from each row's image."""
    codes, is_known = read_fingerprints(texts)
    stored, lacking = int(is_known.sum()), np.flatnonzero(~is_known).tolist()
    if any(_can_load(ref_of(row)) for row in lacking[:: 1 + len(lacking) // _ROWS_TRIED]):
        (network,) = load_model("fast").extractors
        found = iter_arrays([ref_of(row) for row in lacking], network, progress=progress)
        for row, arrays in zip(lacking, found, strict=True):
            if not isinstance(arrays, ImageError):
                codes[row], is_known[row] = shipped_projection().codes(np.concatenate(vectors(arrays))[None])[0], True
    return Fingerprints(codes, is_known, int(is_known.sum()) - stored)


def _can_load(ref: ImageRef) -> bool:
    try:
        ref.load()
    except ImageError:
        return False
    return True
