"""What both applications start from: image files, image-level labels and difficulty."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howhard.core.errors import HowhardError, ImageError, UsageError, require_choice
from howhard.core.progress import Progress
from howhard.core.regression import principal_axes
from howhard.core.statistics import Floats, Indices
from howhard.data.datasets.assembly import counted
from howhard.data.datasets.dataset import Dataset
from howhard.data.sources.refs import FileRef, ImageRef
from howhard.data.tables.scores import ScoreTable

Flags = NDArray[np.bool_]

DEFAULT_BACKBONE = "facebook/dinov2-small"
PAPER_CNN = "timm/mobilenetv3_large_100.ra_in1k"
"""An ImageNet CNN that, like the paper's, ends in a hidden layer, and is quick enough to run on every window."""


def backbone_for(preset: str | None, backbone: str | None) -> str:
    if preset is not None:
        require_choice("preset", preset, ["paper"])
    return backbone or (PAPER_CNN if preset else DEFAULT_BACKBONE)


def files_of(*given: object) -> tuple[object, ...]:
    """What some datasets, score tables and paths were read from, which no output may replace."""
    return tuple(each.source if isinstance(each, Dataset) else each for each in given)


def principal_components(sample: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """The sample's centre, up to `count` axes as columns, and the variance along each."""
    centred = sample - (centre := sample.mean(0))
    axes = principal_axes(centred, min(count, *sample.shape))
    return centre, axes, (centred @ axes).var(0)


def require_count(setting: str, value: int, most: int) -> None:
    if not 1 <= value <= most:
        raise UsageError(f"`{setting}=` must be from 1 to {most:,}, not {value}.")


def with_files(dataset: Dataset) -> tuple[Dataset, list[str]]:
    """The images whose files were found, and notes on the dataset."""
    found = dataset.images["path"].is_not_null()
    if not found.any():
        raise HowhardError(f"None of the image files of {dataset.source} was found. Name their folder with `images=`.")
    absent = counted(dataset.images["image"].filter(~found), f"Images of {dataset.source} with no file, left out")
    return dataset.take(found.arg_true().to_numpy()), [*dataset.notes, *absent]


def refs_of(dataset: Dataset) -> list[ImageRef]:
    return [FileRef(image, path) for image, path in dataset.images.select("image", "path").iter_rows()]


def failure_notes(refs: Sequence[ImageRef], failures: Mapping[int, ImageError]) -> list[str]:
    reasons = [f"{refs[at].id} ({error.status})" for at, error in sorted(failures.items())]
    return counted(reasons, "Images that cannot be read, left out")


def numbered_objects(dataset: Dataset, classes: Sequence[str]) -> pl.DataFrame:
    """The objects of `classes`, with their image's position `at` and their class's `number`."""
    numbers = pl.DataFrame({"label": classes}, {"label": pl.String}).with_row_index("number")
    positions = dataset.images.select("image").with_row_index("at")
    return dataset.objects.join(positions, on="image").join(numbers, on="label")


def label_matrix(dataset: Dataset, classes: Sequence[str]) -> Flags:
    """Images × classes. Nothing else of the annotations reaches a learner."""
    objects, labels = numbered_objects(dataset, classes), np.zeros((len(dataset), len(classes)), bool)
    labels[objects["at"].to_numpy(), objects["number"].to_numpy()] = True
    return labels


def covering(groups: Iterable[Flags], least: int, queue: Indices) -> Flags:
    """Images from the front of `queue`, until each group, smallest first, has the `least` that it needs or runs out."""
    kept = np.zeros(len(queue), bool)
    for group in sorted(groups, key=np.count_nonzero):
        kept[queue[(group & ~kept)[queue]][: max(0, least - np.count_nonzero(group & kept))]] = True
    return kept


def learnable_classes(dataset: Dataset) -> tuple[list[str], list[str]]:
    """The classes that some images have and some lack, and notes on the rest."""
    counts = dict(dataset.objects.group_by("label").agg(pl.col("image").n_unique()).iter_rows())
    learnable = [name for name in dataset.classes if 0 < counts.get(name, 0) < len(dataset)]
    notes = counted([name for name in dataset.classes if name not in counts], "Classes that no image has, left out")
    notes += counted(
        [name for name, count in sorted(counts.items()) if count == len(dataset)],
        "Classes that every image has, left out for want of negatives",
    )
    if not learnable:
        advice = "Learning a class takes images with it and images without it."
        raise HowhardError(" ".join([f"No class of {dataset.source} can be learned.", *notes, advice]))
    return learnable, notes


def difficulty_of(
    refs: Sequence[ImageRef], scores: ScoreTable | None, described_as: str, progress: Progress | None
) -> tuple[Floats, list[str]]:
    """Each image's score from the table, or else from the default model. One with none counts as the hardest."""
    if scores is None:
        from howhard.scoring.api import score

        values, notes = score(refs, progress=progress).scores, []
    else:
        files = [ref.path if isinstance(ref, FileRef) else None for ref in refs]
        join = scores.join([ref.id for ref in refs], described_as, files=files)
        values, notes = join.scores, list(join.notes)
    if (unscored := np.isnan(values)).any():
        notes.append(f"Images with no score, which count as the hardest: {unscored.sum():,}.")
    return np.where(unscored, np.inf, values), notes
