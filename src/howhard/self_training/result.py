"""What `self_train` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from howhard.core.files import StrPath
from howhard.core.results import BULK
from howhard.data.tables.outputs import save_table, table_kind
from howhard.document.document import Document, Outcome
from howhard.self_training import report
from howhard.self_training.ranking import HeuristicMap

POOL_LABELS = table_kind("a table of a pool's labels", ("image", "label", "confidence", "round"))


@dataclass(frozen=True)
class SelfTraining(Outcome):
    """The pool's labels and, if there was a test set, what the pool added."""

    dataset: str
    """Where the labelled images came from."""
    backbone: str
    """The network that gave the features."""
    preset: str | None
    """`paper`, or None for the default method."""
    heuristic: str
    """The heuristic whose first repeat labelled the pool."""
    labelled: int
    """The number of labelled images."""
    pool: int
    """The number of pool images."""
    test: int
    """The number of test images."""
    per_round: int
    """How many images a round took."""
    rounds: int
    """How many rounds were run."""
    candidates: float
    """The combined heuristic's shortlist."""
    centring: float
    """How far each SVM's threshold was moved. Only the paper's preset has SVMs."""
    difficulty_prior: bool
    """Whether difficulty bore on the number of classes in an image."""
    repeats: int
    """How many labelled sets were drawn."""
    classes: Mapping[str, int]
    """How many pool images are predicted to have each class."""
    heuristics: Mapping[str, HeuristicMap]
    """Each one's mAP, with the baseline's under `none`. Empty without a test set."""
    failed_images: int
    """Image files that could not be read."""
    notes: tuple[str, ...]
    """What was left out, and why."""
    table: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    """`image`, `label`, `confidence` and `round` for each predicted label, which is null if there is none."""
    inputs: tuple[object, ...] = field(metadata=BULK, repr=False, compare=False)
    """The files that `write` never replaces."""

    @property
    def failed(self) -> int:
        return self.failed_images

    def write(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Save the pool's labels as CSV, JSON Lines or Parquet."""
        save_table(self.table, path, POOL_LABELS, inputs=self.inputs, overwrite=overwrite)

    def document(self) -> Document:
        return report.document(self)
