"""LabelMe: a JSON file of shapes for each image. AnyLabeling writes the same."""

import math
from collections.abc import Iterator
from pathlib import Path

import msgspec
import polars as pl

from howhard.core.errors import HowhardError
from howhard.data import walking
from howhard.data.datasets import locating
from howhard.data.datasets.annotations.draft import Format, Parts, Request, finished, unknown_subset
from howhard.data.datasets.annotations.drawings import Box, Mark, around, around_ellipse, drawn
from howhard.data.datasets.assembly import counted
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence, first_files
from howhard.data.splits import same_subset

_IS_JSON = walking.ending(".json")
_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_NO_OBJECTS = ("__ignore__", "_background_")
_COLUMNS = dict.fromkeys(("image", "path", "annotation"), pl.String) | dict.fromkeys(("width", "height"), pl.Float64)


class _Shape(msgspec.Struct):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None
    difficult: bool | None = None


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str
    image_width: float | None = None
    image_height: float | None = None
    flags: dict[str, object] | None = None


def _claims(file: Evidence) -> bool:
    return {"shapes", "imagePath"} <= file.keys


def _find(path: Evidence) -> Parts:
    if not path.is_folder:
        return path.claimed(_claims)
    folders = (path.path, *walking.folders_in(path.path))
    return [path] if any(_claims(file) for folder in folders for file in first_files(folder, _IS_JSON)) else []


def _read(parts: Parts, request: Request) -> Dataset:
    source = parts[0].path
    home = source if parts[0].is_folder else source.parent
    names = walking.files_under(home, _IS_JSON) if parts[0].is_folder else [source.name]
    if subset := request.subset:
        folders = sorted({name.partition("/")[0] for name in names if "/" in name})
        if not (names := [name for name in names if "/" in name and same_subset(subset, name.partition("/")[0])]):
            raise unknown_subset(subset, source, folders)
    files, others = {}, []
    for name in names:
        if _claims(file := Evidence(home / name)):
            files[name] = file.json(_File, "LabelMe")
        elif file.problem:
            raise file.problem
        else:
            others.append(name)
    pictures = locating.images_under(request.images or home) if request.images or parts[0].is_folder else []
    # A file is named after its image. `imagePath` is often stale after a renaming.
    stems = [locating.without_ending(name) for name in files]
    rows: dict[str, tuple[object, ...]] = {}
    marks: list[Mark] = []
    for (name, content), stem, path in zip(files.items(), stems, locating.pair_images(stems, pictures), strict=True):
        written = locating.inside((home / name).parent, content.image_path)
        path = path or (written if locating.is_file(written) and written not in rows else None)
        image = path or stem + Path(written).suffix
        rows[image] = (image, path, str(home / name), content.image_width, content.image_height)
        marks += _marks(content, image, str(home / name))
    unannotated = [] if subset or not parts[0].is_folder else [path for path in pictures if path not in rows]
    notes = counted(others, "JSON files that are not LabelMe's, left out")
    notes += counted(unannotated, "Images with no JSON file, left out")
    notes += counted([m.image for m in marks if m.label in _NO_OBJECTS], "Regions to ignore, left out")
    marks = [mark for mark in marks if mark.label not in _NO_OBJECTS]
    return finished(drawn(pl.DataFrame(list(rows.values()), _COLUMNS, orient="row"), marks, notes), request)


def _marks(content: _File, image: str, file: str) -> Iterator[Mark]:
    """Shapes with one label and group are the visible pieces of one object."""
    groups: dict[object, Mark] = {}
    for number, shape in enumerate(content.shapes, 1):
        where = f"{file}, shape {number}"
        try:
            box = _box(shape)
        except ValueError as error:
            raise HowhardError(f"{where}: its points do not make a {shape.shape_type or 'polygon'}.") from error
        key = number if shape.group_id is None or box is None else (shape.label, shape.group_id)
        if box and key in groups and (other := groups[key].box):
            box = around([box[:2], box[2:], other[:2], other[2:]])
        groups[key] = Mark(image, str(shape.label).strip(), box, where, difficult=shape.difficult)
    yield from groups.values()
    yield from (Mark(image, flag, None, file) for flag, is_set in (content.flags or {}).items() if is_set is True)


def _box(shape: _Shape) -> Box | None:
    if shape.shape_type in _WITHOUT_AREA or not shape.points:
        return None
    if shape.shape_type == "circle":
        centre, rim = shape.points
        return around_ellipse(*centre, radius := math.dist(centre, rim), radius)
    return around(shape.points)


FORMAT = Format("labelme", "LabelMe JSON", _find, _read)
