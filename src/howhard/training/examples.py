"""Images paired with their human scores and their features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from howhard.core.errors import some_of
from howhard.core.progress import Progress
from howhard.core.statistics import Floats, Indices
from howhard.data.sources.finder import Sources, find_images
from howhard.data.sources.refs import ImageRef
from howhard.data.tables.scores import Join, Scores, read_scores, require_order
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

    @property
    def images(self) -> list[str]:
        return [ref.id for ref in self.refs]

    def take(self, rows: Indices) -> Self:
        return replace(self, refs=[self.refs[at] for at in rows], human=self.human[rows], features=self.features[rows])

    def with_features(self, specs: Sequence[ExtractorSpec], device: str, progress: Progress | None) -> Self:
        """Images that cannot be read are left out and counted."""
        found = extract_features(self.refs, specs, device=device, progress=progress)
        whole = replace(self, features=found.matrix, blocks=found.blocks, failed=len(found.failures))
        if not found.failures:
            return whole
        listed = some_of(f"{self.refs[at].id} ({error.status})" for at, error in found.failures.items())
        note = f"{len(found.failures):,} of the images could not be read, and were left out: {listed}."
        return replace(whole, notes=(*self.notes, note)).take(found.usable)


def pair_with_scores(images: Sources, scores: Scores) -> tuple[Examples, Join]:
    """The images that have a score, as yet without features."""
    table = read_scores(scores)
    refs = list({ref.id: ref for ref in find_images(images)}.values())
    join = table.join([ref.id for ref in refs])
    examples = Examples(refs, join.scores, np.zeros((len(refs), 0)), notes=join.notes).take(join.scored)
    require_order(examples.human, table.source, MIN_IMAGES)
    return examples, join
