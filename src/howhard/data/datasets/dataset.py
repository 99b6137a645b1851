"""One columnar type for ground truth, predictions and class folders."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from howhard.core.statistics import Indices

IMAGE_SCHEMA = pl.Schema(
    {
        "image": pl.String,  # Unique. This is the name that score tables join on.
        "path": pl.String,  # The image file; null where only annotations are present.
        "width": pl.Float64,  # Null where neither the annotation nor the file says.
        "height": pl.Float64,
        "record": pl.String,  # The format's own id, such as a COCO image id.
        "annotation": pl.String,  # The file that holds this image's annotations.
    }
)
OBJECT_SCHEMA = pl.Schema(
    {
        "image": pl.String,
        "label": pl.String,
        # Corners as fractions of the image's width and height; null for an image-level label.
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


@dataclass(frozen=True, eq=False)
class Dataset:
    """Images, and the labelled objects in them."""

    format: str
    """`voc`, `coco`, `yolo`, `folders` or `table`."""
    source: Path
    classes: tuple[str, ...]
    class_ids: tuple[int, ...]
    """The format's own number for each class."""
    images: pl.DataFrame
    objects: pl.DataFrame
    notes: tuple[str, ...] = ()
    """What the reader repaired or left out, with counts."""
    keypoint_shape: tuple[int, int] | None = None
    """For YOLO pose data: the keypoints of an object, and the numbers of a keypoint."""

    def __len__(self) -> int:
        return self.images.height

    @property
    def has_boxes(self) -> bool:
        return self.objects["left"].is_not_null().any()

    def take(self, positions: Indices) -> Self:
        """The images at `positions`, in that order, with their objects."""
        images = self.images[positions]
        objects = self.objects.join(images, on="image", how="semi", maintain_order="left")
        return replace(self, images=images, objects=objects)
