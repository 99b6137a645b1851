"""The three sets of self-training as rows of one feature matrix, with no image in two of them."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from howhard.core.errors import HowhardError, UsageError
from howhard.core.progress import Progress
from howhard.core.regression import unit_rows
from howhard.core.statistics import Floats, Indices
from howhard.data.datasets.assembly import counted
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.reader import is_annotated_dataset, read_dataset
from howhard.data.sources.finder import Sources, find_images
from howhard.data.sources.refs import ImageRef
from howhard.data.tables.writer import TABLE_ENDINGS
from howhard.networks.extraction import extract_features
from howhard.networks.spec import ExtractorSpec
from howhard.training import labelled as inputs
from howhard.training.labelled import Flags

DIMENSIONS = 192
LEAST_EXAMPLES = 2
"""A drawn labelled set has this many images with each class, and as many without, where there are so many."""

_BASIS_IMAGES = 20_000


@dataclass(frozen=True, eq=False)
class Sets:
    """`labelled`, `pool` and `test` are positions in `refs` and `features`."""

    refs: list[ImageRef]
    features: Floats
    labelled: Indices
    pool: Indices
    test: Indices
    classes: list[str]
    labels: Flags
    """Labelled images × classes."""
    test_labels: Flags
    failed_images: int
    notes: list[str]


def pool_refs(pool: Sources | Dataset | None) -> tuple[list[ImageRef], list[str]]:
    """Of an annotated dataset, only the list of images is kept."""
    if isinstance(pool, str | os.PathLike):
        if not Path(pool).exists() and "://" not in str(pool):
            raise HowhardError(f"{pool} does not exist.")
        if is_annotated_dataset(pool) or Path(pool).suffix.lower() in TABLE_ENDINGS:
            pool = read_dataset(pool)
    if isinstance(pool, Dataset):
        pool, notes = inputs.with_files(pool)
        return inputs.refs_of(pool), notes
    return ([] if pool is None else list({ref.id: ref for ref in find_images(pool)}.values())), []


def gather_sets(
    labelled: Dataset,
    pool: Sequence[ImageRef],
    test: Dataset | None,
    spec: ExtractorSpec,
    device: str,
    progress: Progress | None,
) -> Sets:
    refs = [*inputs.refs_of(labelled), *pool, *([] if test is None else inputs.refs_of(test))]
    found = extract_features(refs, [spec], device=device, progress=progress)
    pool_start, test_start = len(labelled), len(labelled) + len(pool)
    known, unknown, held_out = np.split(found.usable, np.searchsorted(found.usable, [pool_start, test_start]))

    # Equal features mean the same picture, under whatever name.
    digests = np.array([hashlib.sha256(row.tobytes()).hexdigest() for row in found.matrix])
    is_leak = np.isin(digests[held_out], digests[known])
    is_repeat = np.isin(digests[unknown], digests[np.concatenate([known, held_out])])
    notes = inputs.failure_notes(refs, found.failures)
    notes += counted([refs[at].id for at in held_out[is_leak]], "Test images that are labelled images, left out")
    notes += counted(
        [refs[at].id for at in unknown[is_repeat]], "Pool images that are labelled or test images, left out"
    )
    unknown, held_out = unknown[~is_repeat], held_out[~is_leak]

    labelled = labelled.take(known)
    classes, class_notes = inputs.learnable_classes(labelled)
    test_labels = np.zeros((0, len(classes)), bool)
    if test is not None:
        test_labels = inputs.label_matrix(test.take(held_out - test_start), classes)
        class_notes += _test_notes(test, classes, test_labels, notes)
    features = _reduced(found.matrix, np.concatenate([known, unknown]))
    labels = inputs.label_matrix(labelled, classes)
    return Sets(
        refs, features, known, unknown, held_out, classes, labels, test_labels, len(found.failures), notes + class_notes
    )


def draw_labelled(labels: Flags, count: int, generator: np.random.Generator) -> Flags:
    """Which images keep their labels: the least that each class needs, rarest first, and the rest at random."""
    queue = generator.permutation(len(labels))
    kept = inputs.covering([*labels.T, *~labels.T], LEAST_EXAMPLES, queue)
    if kept.sum() > count:
        raise UsageError(
            f"Keeping {count} labelled images is too few for {LEAST_EXAMPLES} of each of {labels.shape[1]} "
            f"classes. Keep {LEAST_EXAMPLES * max(2, labels.shape[1])} or more."
        )
    kept[queue[~kept[queue]][: count - kept.sum()]] = True
    return kept


def _test_notes(test: Dataset, classes: Sequence[str], test_labels: Flags, left_out: Sequence[str]) -> list[str]:
    if not test_labels.any():
        problem = f"No usable image of {test.source} has a class that was learned, so it can measure nothing."
        raise HowhardError(" ".join([problem, *left_out]))
    absent = [name for name, column in zip(classes, test_labels.T, strict=True) if not column.any()]
    unlearned = sorted(set(test.objects["label"]) - set(classes))
    notes = counted(absent, "Classes that no test image has, left out of mAP")
    return notes + counted(unlearned, "Test classes that were not learned, left out of mAP")


def _reduced(matrix: Floats, fit_rows: Indices) -> Floats:
    """Principal components at unit length. The test images have no say in the axes."""
    sample = matrix[np.random.default_rng(0).permutation(fit_rows)[:_BASIS_IMAGES]]
    centre, axes, _ = inputs.principal_components(sample, DIMENSIONS)
    return unit_rows(matrix @ axes - centre @ axes).astype(float)
