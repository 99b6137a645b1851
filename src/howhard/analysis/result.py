"""What `analyze` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from howhard.analysis import report
from howhard.analysis.baselines import BASELINES
from howhard.analysis.classes import ClassScore
from howhard.analysis.measures import Measure
from howhard.analysis.properties import PROPERTIES
from howhard.core.files import StrPath
from howhard.core.results import BULK
from howhard.core.statistics import Estimate
from howhard.data.tables.outputs import save_table, table_kind
from howhard.data.tables.scores import Join
from howhard.document.document import Document, Outcome

IMAGE_VALUES = table_kind("a table from an analysis", ("image", "score", "split", *PROPERTIES), BASELINES)


@dataclass(frozen=True)
class Analysis(Outcome):
    """How far each property of the images, each class and each baseline goes with the scores.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("labels.csv").write_text("image,label\\na.jpg,cat\\nb.jpg,chair\\n")
        >>> howhard.analyze("labels.csv", {"a.jpg": 2.9, "b.jpg": 3.6}, baselines=False).write("values.csv")
    """

    dataset: str
    """Where the annotations were read from."""
    format: str
    """The format that they were recognised as."""
    scores: str
    """The score table's name."""
    n: int
    """Images that have both annotations and a score."""
    properties: Mapping[str, Measure]
    """The seven properties, then `combined` and `constant`."""
    classes: tuple[ClassScore, ...]
    """Easiest first."""
    class_ap_tau: Estimate | None
    """Between the classes' scores and a model's AP. It is negative where both find the same classes hard."""
    baselines: Mapping[str, Measure]
    """`random`, the five baselines, then `combined` and `constant`. Empty if they were not computed."""
    failed_images: int
    """Image files that the baselines could not read."""
    join: Join
    """How the scores lined up with the images."""
    notes: tuple[str, ...]
    """What the reader should know about the inputs."""
    table: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    """For each image: its score, its `split` (`fit`, `held_out` or null), properties and baselines."""
    inputs: tuple[object, ...] = field(default=(), metadata=BULK, repr=False, compare=False)
    """What was read. `write` never replaces these."""

    @property
    def failed(self) -> int:
        return self.failed_images

    def write(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Save `table` as CSV, JSON Lines or Parquet."""
        save_table(self.table, path, IMAGE_VALUES, inputs=self.inputs, overwrite=overwrite)

    def document(self) -> Document:
        return report.document(self)
