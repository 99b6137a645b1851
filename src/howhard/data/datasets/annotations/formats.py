"""The formats of annotations, and which of them a path is in."""

from pathlib import Path
from typing import NamedTuple

from howhard.core.errors import HowhardError, some_of
from howhard.data import walking
from howhard.data.datasets.annotations import (
    box_table,
    class_folders,
    class_table,
    coco,
    cvat,
    label_studio,
    label_table,
    labelme,
    lookalikes,
    open_images,
    voc,
    yolo,
)
from howhard.data.datasets.annotations.draft import Format, Parts
from howhard.data.datasets.evidence import Evidence

# The first that claims a path reads it, so the more particular come first.
FORMATS = (
    voc.FORMAT,
    yolo.FORMAT,
    coco.FORMAT,
    label_studio.FORMAT,
    cvat.FORMAT,
    labelme.FORMAT,
    open_images.FORMAT,
    box_table.FORMAT,
    class_table.FORMAT,
    class_folders.FORMAT,
    label_table.FORMAT,
)


class Layout(NamedTuple):
    format: Format
    parts: Parts


def find_layout(source: Path) -> Layout:
    path = Evidence(source)
    if layout := _claimed(path):
        return layout
    raise lookalikes.refusal(path, [own.title for own in FORMATS])


def root_layout(root: Path) -> Layout | None:
    """A layout that is unmistakable from a look at the top of a folder."""
    ordered = (voc.FORMAT, coco.FORMAT, yolo.FORMAT)
    return next((Layout(own, parts) for own in ordered if (parts := own.at_root(root))), None)


def _claimed(path: Evidence) -> Layout | None:
    if path.is_folder and (layout := root_layout(path.path)):
        return layout
    for own in FORMATS:
        # A whole dataset a level down counts for more than a file or folders that may only lie beside it.
        if own is coco.FORMAT and (layout := _nested(path.path)):
            return layout
        if parts := own.find(path):
            return Layout(own, parts)
    children = walking.folders_in(path.path)
    is_wrapper = len(children) == 1 and not children[0].is_symlink() and not path.holds_images
    return _claimed(Evidence(children[0])) if is_wrapper else None


def _nested(folder: Path) -> Layout | None:
    """The one dataset a level down, as after unpacking, or the years of a VOCdevkit."""
    children = walking.folders_in(folder)
    years = [year for parent in (folder, *children) for year in walking.folders_in(parent / "VOCdevkit")]
    for roots in (children, years):
        layouts = [layout for root in roots if (layout := root_layout(root))]
        if len(layouts) == 1:
            return layouts[0]
        if layouts and all(layout.format is voc.FORMAT for layout in layouts):
            return Layout(voc.FORMAT, [part for layout in layouts for part in layout.parts])
        if layouts:
            raise HowhardError(
                f"{folder} holds several datasets: {some_of(x.parts[0].path for x in layouts)}. Give one."
            )
    return None
