"""Pascal VOC: one XML file for each image."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.files import read_text
from howhard.data.datasets import assembly, locating
from howhard.data.datasets.assembly import finite_number, flag_from
from howhard.data.datasets.dataset import CORNERS, IMAGE_SCHEMA, OBJECT_SCHEMA, Dataset
from howhard.data.tables.join import match_names

Value = TypeVar("Value")

_IMAGE_FOLDERS = ("JPEGImages", "images", "Images")
_CORNER_TAGS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = ("truncated", "occluded", "difficult")
_OBJECT_COLUMNS = {name: OBJECT_SCHEMA[name] for name in ("image", "label", *CORNERS, *_FLAGS)}


def read_voc(source: Path, folders: Sequence[Path], images: Path | None, subset: str | None) -> Dataset:
    """`folders` hold the XML files: one, or one for each year of a VOCdevkit."""
    listed = [_list_images(folder, images, subset, qualified=len(folders) > 1) for folder in folders]
    table = pl.concat(frame for frame, _ in listed)
    sizes, rows, places = [], [], []
    for image, file in table.select("image", "annotation").iter_rows():
        size, found = _read_file(file)
        sizes.append(size)
        rows += [(image, *values) for values in found]
        places += [(file, number) for number in range(len(found))]
    table = table.with_columns(pl.DataFrame(sizes, {"width": pl.Float64, "height": pl.Float64}, orient="row"))
    table = assembly.with_sizes(table)
    objects = assembly.as_fractions(pl.DataFrame(rows, _OBJECT_COLUMNS, orient="row"), table)
    objects, repairs = assembly.checked_boxes(objects, lambda row: _place(*places[row]))
    objects, merges = assembly.with_merged_labels(objects)
    classes = tuple(objects["label"].unique().sort())
    notes = (*(note for _, notes in listed for note in notes), *assembly.unsized_note(table), *repairs, *merges)
    class_ids = tuple(range(1, len(classes) + 1))
    return Dataset("voc", source, classes, class_ids, table, assembly.completed(objects, OBJECT_SCHEMA), notes)


def _list_images(
    folder: Path, images: Path | None, subset: str | None, *, qualified: bool
) -> tuple[pl.DataFrame, list[str]]:
    files = locating.files_under(folder, locating.ending(".xml"))
    ids = [locating.without_ending(file) for file in files]
    found = locating.images_under(images or _image_folder(folder))
    # By the file's own name: <filename> is often stale after a renaming.
    paths = locating.pair_images(ids, found)
    prefix = f"{folder.parent.name}/JPEGImages/" if qualified else ""
    table = pl.DataFrame(
        {
            "image": [prefix + name for name in ids],
            "path": pl.Series(paths, dtype=pl.String),
            "record": ids,
            "annotation": [locating.inside(folder, file) for file in files],
        }
    )
    table = assembly.completed(table, IMAGE_SCHEMA)
    if subset and (folder / subset).is_dir():
        return table.filter(pl.col("record").str.starts_with(f"{subset}/")), []
    if subset:
        wanted = _subset_ids(folder.parent, subset)
        at = match_names(wanted, ids)
        absent = [name for name, row in zip(wanted, at, strict=True) if row < 0]
        notes = assembly.counted(absent, f"Images of {subset!r} with no XML file, left out")
        return table[np.unique(at[at >= 0])], notes
    return table, assembly.counted(sorted(set(found) - set(paths)), "Images with no XML file, left out")


def _image_folder(annotations: Path) -> Path:
    beside = locating.inside(annotations, "..")
    if annotations.resolve().name.lower().startswith(("annot", "label", "xml")):
        return next((f for name in _IMAGE_FOLDERS if (f := Path(beside, name)).is_dir()), annotations)
    return annotations


def _subset_ids(root: Path, subset: str) -> list[str]:
    lists = {file.stem: file for file in locating.files_in(root / "ImageSets" / "Main", locating.ending(".txt"))}
    if subset not in lists:
        raise locating.unknown_subset(subset, root, sorted(lists, key=lambda name: ("_" in name, name)))
    lines = sorted({line.strip() for line in read_text(lists[subset]).splitlines()} - {""})
    # A class's own list marks each image 1, 0 (only difficult objects) or -1 (absent).
    marked = [found for line in lines if (found := re.fullmatch(r"(.*\S)\s+(-1|0|1)", line))]
    return [found[1] for found in marked if found[2] != "-1"] if len(marked) == len(lines) else lines


def _read_file(file: str) -> tuple[tuple[float | None, float | None], list[tuple[Any, ...]]]:
    try:
        root = ElementTree.fromstring(read_text(file).strip())
    except ElementTree.ParseError as error:
        raise HowhardError(f"{file} is not well-formed XML ({error}). Repair or remove it.") from error
    if root.tag != "annotation":
        tags = some_of(dict.fromkeys(child.tag for child in root))
        raise HowhardError(f"{file} is not a VOC annotation: it has <{root.tag}> ({tags}), not <annotation>.")
    objects = []
    for number, element in enumerate(root.findall("object")):
        try:
            objects.append(_read_object(element))
        except ValueError as error:
            raise HowhardError(f"{_place(file, number)}: {error}.") from error
    size = root.find("size")
    try:
        if size is None or not (size.findtext("width") or "").strip():
            return (None, None), objects
        return (_value(size, "width", finite_number), _value(size, "height", finite_number)), objects
    except ValueError as error:
        raise HowhardError(f"{file}: {error}.") from error


def _read_object(element: ElementTree.Element) -> tuple[Any, ...]:
    """Direct children only: a <part> has a name and a box of its own."""
    if not (label := (element.findtext("name") or "").strip()):
        raise ValueError("the object has no <name>")
    box = element.find("bndbox")
    corners = [None if box is None else _value(box, tag, finite_number) for tag in _CORNER_TAGS]
    return label, *corners, *(_value(element, tag, flag_from) for tag in _FLAGS)


def _value(parent: ElementTree.Element, tag: str, parse: Callable[[str], Value]) -> Value:
    try:
        return parse(parent.findtext(tag) or "")
    except ValueError as error:
        raise ValueError(f"in <{tag}>, {error}") from None


def _place(file: str, number: int) -> str:
    """ElementTree keeps no line numbers, so the line is found only once an error needs it."""
    text = re.sub(r"(?s)<!--.*?-->", lambda comment: "\n" * comment[0].count("\n"), read_text(file))
    start = [match.start() for match in re.finditer(r"<object[\s>/]", text)][number]
    line = text.count("\n", 0, start) + 1
    return f"{file}, line {line}"
