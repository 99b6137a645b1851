"""What `localize` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from howhard.core.files import StrPath
from howhard.core.results import BULK
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.export.coco_writer import write_coco
from howhard.document.document import Document, Outcome
from howhard.localization import report
from howhard.localization.corloc import CorLoc


@dataclass(frozen=True)
class Localization(Outcome):
    """Boxes found from image-level labels and, if there are true boxes, how good they are."""

    dataset: str
    """Where the images and labels came from."""
    backbone: str
    """The network that gave the features."""
    preset: str | None
    """`paper`, or None for the default method."""
    order: str
    """The order whose first repeat gave the boxes."""
    iterations: int
    """How many times the SVMs were fitted."""
    batches: int
    """How many batches the images joined in, unless the order is standard."""
    repeats: int
    """How many seeds CorLoc is averaged over."""
    n: int
    """The number of images."""
    classes: Mapping[str, int]
    """The number of boxes of each class that was learned."""
    corloc: CorLoc | None
    """None where the dataset has no true boxes."""
    failed_images: int
    """Image files that could not be read."""
    notes: tuple[str, ...]
    """What was left out, and why."""
    boxes: Dataset = field(metadata=BULK, repr=False, compare=False)
    """The images and their boxes, as a dataset."""
    table: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    """The same boxes as rows, with `iou` and `counted` where there is a true box to compare with."""
    inputs: tuple[object, ...] = field(metadata=BULK, repr=False, compare=False)
    """The files that `write` never replaces."""

    @property
    def failed(self) -> int:
        return self.failed_images

    def write(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Save the boxes as COCO JSON."""
        write_coco(self.boxes, path, inputs=self.inputs, overwrite=overwrite)

    def document(self) -> Document:
        return report.document(self)
