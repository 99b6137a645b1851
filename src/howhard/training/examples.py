"""Images paired with their human scores and their features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from howhard.copies.finding import Fingerprints
from howhard.copies.fingerprint import shipped_projection
from howhard.core.dealing import numbered
from howhard.core.errors import some_of
from howhard.core.progress import Progress
from howhard.core.statistics import Floats, Indices
from howhard.data.sources.finder import Sources, find_images
from howhard.data.sources.refs import FileRef, ImageRef
from howhard.data.tables.scores import Join, Scores, read_scores, require_order
from howhard.models.folder import load_model
from howhard.networks.extraction import extract_features
from howhard.networks.spec import ExtractorSpec

MIN_IMAGES = 20


@dataclass(frozen=True)
class Examples:
    refs: list[ImageRef]
    human: Floats
    features: Floats
    blocks: tuple[int, ...] = ()
    failed: int = 0
    notes: tuple[str, ...] = ()
    groups: Indices | None = None
    """Near-copies share a number, and stay on one side of every split and fold. None if they were not looked for."""

    @property
    def group_numbers(self) -> Indices:
        """From 0, with no gaps."""
        return np.arange(len(self.human)) if self.groups is None else numbered(self.groups)

    @property
    def images(self) -> list[str]:
        return [ref.id for ref in self.refs]

    def take(self, rows: Indices) -> Self:
        refs, groups = [self.refs[at] for at in rows], None if self.groups is None else self.groups[rows]
        return replace(self, refs=refs, human=self.human[rows], features=self.features[rows], groups=groups)

    def with_features(self, specs: Sequence[ExtractorSpec], device: str, progress: Progress | None) -> Self:
        """Images that cannot be read are left out and counted."""
        found = extract_features(self.refs, specs, device=device, progress=progress)
        whole = replace(self, features=found.matrix, blocks=found.blocks, failed=len(found.failures))
        if not found.failures:
            return whole
        listed = some_of(f"{self.refs[at].id} ({error.status})" for at, error in found.failures.items())
        note = f"{len(found.failures):,} of the images could not be read, and were left out: {listed}."
        return replace(whole, notes=(*self.notes, note)).take(found.usable)

    def shipped_features(self, specs: Sequence[ExtractorSpec], progress: Progress | None) -> Floats:
        """The `fast` model's features, where `features` are those of `specs`."""
        shipped = load_model("fast").extractors
        return (
            self.features if tuple(specs) == shipped else extract_features(self.refs, shipped, progress=progress).matrix
        )

    def with_groups(self, shipped_features: Floats) -> Self:
        codes, notes = shipped_projection().codes(shipped_features), list(self.notes)
        groups = Fingerprints(codes, np.ones(len(codes), bool)).groups(pl.Series(self.images), notes)
        if len(sizes := np.bincount(groups)) < len(groups):
            notes.append(
                f"{sizes[sizes > 1].sum():,} of the images are near-copies, so {len(sizes):,} of {len(groups):,} are "
                "distinct. Copies stay on one side of every split and fold, and count once in the figures."
            )
        return replace(self, groups=groups, notes=tuple(notes))


def pair_with_scores(images: Sources, scores: Scores) -> tuple[Examples, Join]:
    """The images that have a score, as yet without features."""
    table = read_scores(scores)
    refs = list({ref.id: ref for ref in find_images(images)}.values())
    join = table.join([ref.id for ref in refs], files=[r.path if isinstance(r, FileRef) else None for r in refs])
    examples = Examples(refs, join.scores, np.zeros((len(refs), 0)), notes=join.notes).take(join.scored)
    require_order(examples.human, table.source, MIN_IMAGES)
    return examples, join
