"""Read any annotated dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import get_args

from howhard.core.errors import HowhardError, require_choice, some_of
from howhard.core.files import StrPath
from howhard.core.text import decoding
from howhard.data.datasets.annotations import cvat, yolo_config
from howhard.data.datasets.annotations.draft import Request
from howhard.data.datasets.annotations.formats import find_layout, root_layout
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.orientation import Pixels

_BOXES_IN: ContextVar[Pixels | None] = ContextVar("boxes_in", default=None)


def read_dataset(
    path: StrPath | Dataset,
    *,
    images: StrPath | None = None,
    subset: str | None = None,
    boxes_in: Pixels | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read annotations in any format that `docs/datasets.md` lists. The format is told from the files.

    Args:
        path: The annotation file, or the dataset's folder. A `Dataset` is returned as it is.
        images: The folder of images, where the annotations do not lead to it. Without any images, the annotations
            are still read.
        subset: One of the dataset's own divisions, such as `val`.
        boxes_in: `upright` or `stored`: which pixels of an EXIF-rotated photograph the boxes were drawn on, where
            the files do not tell.
        encoding: That of any text that is not Unicode, such as `cp1252`.

    Returns:
        The images and their objects. `recognised` names the format, and `notes` what was repaired or left out.

    Example:
        >>> with open("boxes.csv", "w") as file:
        ...     _ = file.write("image,width,height,label,xmin,ymin,xmax,ymax\\na.jpg,80,40,cat,20,10,60,40")
        >>> dataset = howhard.read_dataset("boxes.csv")
        >>> dataset.recognised, dataset.objects.select("label", "left", "right").rows()
        ('a table of boxes', [('cat', 0.25, 0.75)])
    """
    if isinstance(path, Dataset):
        return path
    source, folder = Path(path), None if images is None else Path(images)
    if not source.exists():
        raise HowhardError(f"{source} does not exist.")
    if folder and not folder.is_dir():
        raise HowhardError(f"{folder} is not a folder of images.")
    if boxes_in is not None:
        require_choice("kind of pixels", boxes_in, get_args(Pixels))
    with decoding(encoding) as code_pages:
        own, parts = find_layout(source)
        dataset = own.read(parts, Request(source, folder, subset, boxes_in or _BOXES_IN.get()))
    if not len(dataset):
        raise HowhardError(f"{source} lists no images{f' in {subset!r}' if subset else ''}.")
    if folder and dataset.images["path"].is_null().all():
        names = some_of(dataset.images["image"].head(2))
        raise HowhardError(f"{folder} holds none of the images of {source}, which are named like {names}.")
    notes = (*dataset.notes, *(note for part in parts for note in part.notes), *code_pages)
    return replace(dataset, format=own.name, recognised=own.title, notes=notes)


@contextmanager
def boxes_drawn_in(pixels: Pixels | None) -> Iterator[None]:
    """Within the block, `boxes_in` for every dataset that is read. A command's option works so."""
    token = _BOXES_IN.set(pixels)
    try:
        yield
    finally:
        _BOXES_IN.reset(token)


def is_annotated_dataset(path: StrPath) -> bool:
    """Whether this is an annotation file, or the very root of a VOC, COCO or YOLO set. No labels are read."""
    try:
        source = Path(path)
        if not source.is_file():
            return root_layout(source) is not None
        ending = source.suffix.lower()
        return ending in (".json", *yolo_config.ENDINGS) or (
            ending == ".xml" and bool(cvat.FORMAT.find(Evidence(source)))
        )
    except (OSError, ValueError, HowhardError):
        return False
