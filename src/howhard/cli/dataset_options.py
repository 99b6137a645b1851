"""Options of the commands that read an annotated dataset."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class MetricName(StrEnum):
    map = "map"
    map50 = "map50"
    accuracy = "accuracy"


class PixelsName(StrEnum):
    upright = "upright"
    stored = "stored"


def _use_boxes_in(context: typer.Context, pixels: PixelsName | None) -> None:
    if pixels:
        from howhard.data.datasets.reader import boxes_drawn_in

        context.with_resource(boxes_drawn_in("upright" if pixels == "upright" else "stored"))


BoxesIn = Annotated[
    PixelsName | None,
    typer.Option(
        callback=_use_boxes_in,
        help="The pixels of EXIF-rotated photographs that boxes are in, if the files do not tell.",
    ),
]
DatasetPath = Annotated[
    Path, typer.Argument(help="COCO, YOLO, VOC, Label Studio, CVAT, LabelMe, a table, or a folder for each class.")
]
Images = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder of images, if it is not found without help.")
]
Subset = Annotated[str | None, typer.Option(metavar="NAME", help="Use one of the dataset's own subsets, such as val.")]
Metric = Annotated[
    MetricName | None, typer.Option(help="Default: map (IoU 0.50 to 0.95) for boxes, accuracy for labels.")
]
