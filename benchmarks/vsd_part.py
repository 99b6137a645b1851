"""The photographs of one part of the published split."""

import numpy as np

from howhard.datasets.dataset import Dataset
from howhard.training.splits import read_split


def photographs(dataset: Dataset, part: str, limit: int | None = None) -> Dataset:
    """`dataset` was read from the folder that holds `split.csv`."""
    in_part = read_split(dataset.images["image"], dataset.source / "split.csv") == part
    return dataset.take(np.flatnonzero(in_part & dataset.images["path"].is_not_null().to_numpy())[:limit])
