"""The paper's data: PASCAL VOC 2012 and the published difficulty scores."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError
from howhard.core.progress import Progress
from howhard.core.statistics import Floats, Indices
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.reader import read_dataset
from howhard.data.sources.refs import FileRef
from howhard.data.tables.scores import ScoreTable, read_scores
from howhard.training.examples import Examples
from howhard.training.folds import out_of_fold
from howhard.training.labelled import covering, label_matrix
from howhard.training.splits import read_split

SCORES_FILE, SPLIT_FILE = "VSD_dataset.csv", "split.csv"


@dataclass(frozen=True)
class PaperData:
    """Everything loads on first use, so a table costs only what it needs."""

    folder: Path
    device: str = "auto"
    progress: Progress | None = None
    vgg_f: Path | None = None
    vgg_16: Path | None = None
    photographs: int | None = None

    @cached_property
    def scores(self) -> ScoreTable:
        if not (self.folder / SCORES_FILE).is_file():
            raise HowhardError(f"{self.folder} has no {SCORES_FILE}. docs/results.md says where to get the data.")
        return read_scores(self.folder / SCORES_FILE)

    @cached_property
    def annotated(self) -> Dataset:
        """Every image that has a score, whether or not its photograph is here."""
        scores, dataset = self.scores, read_dataset(self.folder)
        return dataset.take(scores.join(dataset.images["image"]).scored)

    @cached_property
    def dataset(self) -> Dataset:
        """The photographs that are here."""
        present = self.annotated.images["path"].is_not_null()
        if not present.any():
            raise HowhardError(f"{self.folder} has annotations but no photographs, and this table needs them.")
        rows = np.random.default_rng(0).permutation(present.arg_true().to_numpy())
        return self.annotated.take(np.sort(rows[: self.photographs]))

    @cached_property
    def human(self) -> Floats:
        """The score of each image in `dataset`."""
        return self.scores.join(self.dataset.images["image"]).scores

    @cached_property
    def refs(self) -> list[FileRef]:
        return [FileRef(image, path) for image, path in self.dataset.images.select("image", "path").rows()]

    @cached_property
    def split(self) -> pl.DataFrame:
        """The folder's own split, or else a seeded one in the paper's proportions."""
        images = self.annotated.images["image"]
        if (self.folder / SPLIT_FILE).is_file():
            parts = pl.Series(read_split(images, self.folder / SPLIT_FILE).tolist())
        else:
            parts = pl.Series(["train", "train", "val", "test"] * len(images))[: len(images)].shuffle(seed=0)
        return pl.DataFrame({"image": images, "split": parts}).filter(parts != "")

    @cached_property
    def train(self) -> Indices:
        """Positions in `dataset`."""
        return self._rows("train")

    @cached_property
    def val(self) -> Indices:
        return self._rows("val")

    @cached_property
    def out_of_fold(self) -> ScoreTable:
        """For each photograph, the prediction of the `accurate` recipe fitted without it."""
        return out_of_fold(self.refs, self.scores, backbones=["accurate"], device=self.device, progress=self.progress)

    def sample(self, of_each_class: int) -> Indices:
        """Positions of a seeded sample in which no class is scarce."""
        labels = label_matrix(self.dataset, self.dataset.classes)
        return np.flatnonzero(covering(labels.T, of_each_class, np.random.default_rng(0).permutation(len(labels))))

    def examples(self, rows: Indices) -> Examples:
        """Those photographs with their scores, as yet without features."""
        return Examples([self.refs[at] for at in rows], self.human[rows], np.zeros((len(rows), 0)))

    def _rows(self, part: str) -> Indices:
        wanted = self.split.filter(split=part)["image"]
        return self.dataset.images["image"].is_in(wanted.implode()).arg_true().to_numpy()
