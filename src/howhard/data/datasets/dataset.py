"""One columnar type for ground truth, predictions and class folders."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import polars as pl

from howhard.core.statistics import Indices

IMAGE_SCHEMA = pl.Schema(
    {
        "image": pl.String,  # Unique. This is the name that score tables join on.
        "path": pl.String,  # The image file; null where only annotations are present.
        "width": pl.Float64,  # Of the upright picture. Null where neither the annotation nor the file says.
        "height": pl.Float64,
        "record": pl.String,  # The format's own id, such as a COCO image id.
        "annotation": pl.String,  # The file that holds this image's annotations.
        "orientation": pl.Int8,  # The file's EXIF orientation, 1 to 8; null where the file was not opened.
    }
)
OBJECT_SCHEMA = pl.Schema(
    {
        "image": pl.String,
        "label": pl.String,
        # Corners as fractions of the upright picture's width and height; null for an image-level label.
        "left": pl.Float64,
        "top": pl.Float64,
        "right": pl.Float64,
        "bottom": pl.Float64,
        # Null where the flag was never recorded.
        "truncated": pl.Boolean,
        "occluded": pl.Boolean,
        "difficult": pl.Boolean,
        "crowd": pl.Boolean,
        "confidence": pl.Float64,  # Null for ground truth.
    }
)
CORNERS = ("left", "top", "right", "bottom")
PAIR_SCHEMA = pl.Schema({"image": pl.String, "label": pl.String})


@dataclass(frozen=True, eq=False)
class Dataset:
    """Images, and the labelled objects in them. `read_dataset` returns one.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("labels.csv").write_text("image,label\\na.jpg,cat\\nb.jpg,dog\\n")
        >>> dataset = howhard.read_dataset("labels.csv")
        >>> len(dataset), dataset.classes, dataset.has_boxes
        (2, ('cat', 'dog'), False)
    """

    format: str
    """A short name for the format, such as `voc`, `coco`, `yolo`, `folders` or `table`."""
    source: Path
    classes: tuple[str, ...]
    class_ids: tuple[int, ...]
    """The format's own number for each class."""
    images: pl.DataFrame
    """`image`, `path`, `width`, `height`, `record`, `annotation` and `orientation`."""
    objects: pl.DataFrame
    """`image`, `label`, the corners, the flags and `confidence`."""
    notes: tuple[str, ...] = ()
    """What the reader repaired or left out, with counts."""
    keypoint_shape: tuple[int, int] | None = None
    """For YOLO pose data: the keypoints of an object, and the numbers of a keypoint."""
    absent: pl.DataFrame | None = None
    """`image` and `label`, where only some classes were looked for in each image (LVIS): those found absent.
    Of a class that is neither here nor among an image's objects, nothing is known. None if all were looked for."""
    incomplete: pl.DataFrame = field(default_factory=PAIR_SCHEMA.to_frame)
    """`image` and `label`, where the image holds more objects of the class than were boxed."""
    recognised: str = ""
    """What the files were taken for, in words, such as `Label Studio JSON`."""
    detects: bool = False
    """Whether the files are of boxes, even if a detector found nothing or no box could be placed on its image."""

    def __len__(self) -> int:
        return self.images.height

    @property
    def has_boxes(self) -> bool:
        return self.objects["left"].is_not_null().any()

    def take(self, positions: Indices) -> Self:
        """The images at `positions`, in that order, with their objects."""
        images = self.images[positions]

        def kept(rows: pl.DataFrame) -> pl.DataFrame:
            return rows.join(images, on="image", how="semi", maintain_order="left")

        absent = None if self.absent is None else kept(self.absent)
        return replace(self, images=images, objects=kept(self.objects), absent=absent, incomplete=kept(self.incomplete))

    def judged(self, found: pl.DataFrame) -> pl.DataFrame:
        """The rows of `found` (with `image` and `label`) that this truth can judge, by LVIS's rules.

        Rows of a class that was not looked for in their image are dropped. The rest get `excused`: if such
        a row matches no object, it is no false alarm, as it may be an object that was not boxed.
        """
        pair = PAIR_SCHEMA.names()
        if self.absent is not None:
            known = pl.concat([self.absent, self.objects.select(pair)])
            found = found.join(known, on=pair, how="semi", maintain_order="left")
        excused = self.incomplete.unique().with_columns(excused=True)
        return found.join(excused, on=pair, how="left", maintain_order="left").with_columns(
            pl.col("excused").fill_null(False)
        )
