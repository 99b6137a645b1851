"""What `slice_metrics` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

import polars as pl

from howhard.comparison.comparison import Input, sources_of
from howhard.comparison.slicing import report
from howhard.comparison.slicing.mistakes import PREDICTED_CORNERS
from howhard.core.files import StrPath
from howhard.core.results import BULK, Result
from howhard.core.statistics import Estimate
from howhard.data.datasets.dataset import CORNERS
from howhard.data.tables.outputs import save_table, table_kind
from howhard.data.tables.scores import Join
from howhard.document.document import Document, Outcome

LISTED = 20


@dataclass(frozen=True)
class Bucket(Result):
    """One level of difficulty: how many images it holds, and the range of their scores."""

    n: int
    min_score: float
    max_score: float


@dataclass(frozen=True)
class Part(Result):
    """A model's metric on one class, or on one size of object."""

    name: str
    n: int
    """True objects, or images for an accuracy."""
    figure: Estimate
    """One class's AP has no interval."""


@dataclass(frozen=True)
class ModelSlices(Result):
    """One model's figures."""

    name: str
    overall: Estimate
    """The metric on all the images."""
    buckets: tuple[Estimate, ...]
    """The metric in each bucket, easiest first."""
    drop: Estimate
    """The easiest bucket's figure less the hardest's."""
    lead: Estimate | None
    """`overall` less the first model's, paired on the same images. None for the first model."""
    easy_failures: int
    """Images of the easiest bucket with a mistake."""
    mistakes: Mapping[str, int]
    """How many there are of each kind, in all the images."""
    classes: tuple[Part, ...]
    """Each class that the truth holds."""
    sizes: tuple[Part, ...]
    """Those of `small`, `medium` and `large` that the truth holds. Empty for an accuracy."""


@dataclass(frozen=True)
class Mistake(Result):
    """One disagreement between a model and the ground truth."""

    image: str
    model: str
    kind: str
    """`missed`, `false alarm`, `wrong class` or `loose box`."""
    label: str | None
    """The class in the ground truth. None for a false alarm."""
    predicted: str | None
    """The model's class. None for a missed object."""
    confidence: float | None
    """The model's, if it gave one."""
    iou: float | None
    """Between the label and the detection, if there are both."""
    difficulty: float
    """The image's score."""
    suspicion: float
    """From 0 to 1: the higher, the likelier that the label is wrong. It is an order, and not a probability."""

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        return cls(**{each.name: row[each.name] for each in fields(cls)})


@dataclass(frozen=True)
class Failure(Result):
    """One model's mistakes in one image of the easiest bucket, as a line of text."""

    image: str
    score: float
    model: str
    problem: str


FAILURES = table_kind("a table of easy failures", [each.name for each in fields(Failure)])
MISTAKES = table_kind("a table of mistakes", [*(each.name for each in fields(Mistake)), *CORNERS, *PREDICTED_CORNERS])


@dataclass(frozen=True)
class Slices(Outcome):
    """Each model's metric by difficulty, class and size, and its mistakes. `slice_metrics` has an example."""

    metric: str
    """`map`, `map50` or `accuracy`."""
    n: int
    """The images that were measured."""
    buckets: tuple[Bucket, ...]
    """Easiest first."""
    models: tuple[ModelSlices, ...]
    """In the order given."""
    confidence: float
    """Detections below this count for none of the mistakes."""
    suspects: tuple[Mistake, ...]
    """The first 20 rows of `mistakes`."""
    easy_failures: tuple[Failure, ...]
    """The first 20 rows of `failures`."""
    join: Join | None
    """How the scores were matched to the images."""
    inputs: tuple[Input, ...]
    """What was read, and as which format."""
    notes: tuple[str, ...]
    """What was left out, corrected or assumed."""
    mistakes: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    """Every mistake of every model, the likeliest wrong label first: the fields of `Mistake`, and two boxes as
    fractions of the image. `left` to `bottom` are the label's, or for a false alarm the detection's."""
    failures: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    """`image`, `score`, `model` and `problem` for the easiest bucket. Shared failures come first."""
    paths: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    """Each `image` and the `path` of its file, if that was found."""

    def write(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Save `failures` as CSV, JSON Lines or Parquet."""
        # No mistakes is a result too, and must replace the list from before they were mended.
        save_table(self.failures, path, FAILURES, inputs=sources_of(self.inputs), overwrite=overwrite, empty=False)

    def write_mistakes(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Save `mistakes` as CSV, JSON Lines or Parquet."""
        save_table(self.mistakes, path, MISTAKES, inputs=sources_of(self.inputs), overwrite=overwrite, empty=False)

    def document(self) -> Document:
        return report.document(self)
