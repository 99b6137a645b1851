"""Pascal VOC: one XML file for each image."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.file_names import table_name
from howhard.core.text import read_text
from howhard.data import walking
from howhard.data.datasets import assembly, locating
from howhard.data.datasets.annotations.draft import Draft, Format, Parts, Request, finished, unknown_subset
from howhard.data.datasets.annotations.xml_files import read_xml, xml_text
from howhard.data.datasets.assembly import finite_number, flag_from
from howhard.data.datasets.dataset import CORNERS, IMAGE_SCHEMA, OBJECT_SCHEMA, Dataset
from howhard.data.datasets.evidence import Evidence, first_files
from howhard.data.datasets.orientation import Habit
from howhard.data.splits import same_subset, split_of
from howhard.data.tables.join import match_names

Value = TypeVar("Value")

_IS_XML = walking.ending(".xml")
_IMAGE_FOLDERS = ("jpegimages", "images", "image", "imgs", "img")
_CORNER_TAGS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = ("truncated", "occluded", "difficult")
_OBJECT_COLUMNS = {name: OBJECT_SCHEMA[name] for name in ("image", "label", *CORNERS, *_FLAGS)}


def _holds_voc(folder: Path, *, or_below: bool = False) -> bool:
    if any(file.xml_tag == "annotation" for file in first_files(folder, _IS_XML)):
        return True
    return or_below and any(map(_holds_voc, walking.folders_in(folder)))


def _at_root(root: Path) -> Parts:
    return [Evidence(root / name) for name in ("Annotations", "annotations") if _holds_voc(root / name)][:1]


def _find(path: Evidence) -> Parts:
    """The folder under which the XML files lie."""
    if _holds_voc(path.path):
        return [path]
    # Subsets that are each a whole VOC set are found one by one.
    children = [folder for folder in walking.folders_in(path.path) if not _at_root(folder)]
    below = [folder for folder in children if _holds_voc(folder, or_below=_may_be_divided(folder))]
    if len(below) == 1 and not (split_of(below[0].name) or path.path.name.lower() == "annotations"):
        return [Evidence(below[0])]
    return [path] if below else []


def _may_be_divided(folder: Path) -> bool:
    return folder.name.lower() == "annotations" or bool(split_of(folder.name))


def _read(folders: Parts, request: Request) -> Dataset:
    """`folders` hold the XML files: one, or one for each year of a VOCdevkit."""
    subset, roots = request.subset, [own.path for own in folders]
    if subset and (chosen := [folder for folder in roots if same_subset(subset, folder.parent.name)]):
        subset, roots = None, chosen
    listed = [_list_images(folder, request.images, subset, qualified=len(folders) > 1) for folder in roots]
    table = pl.concat(frame for frame, _ in listed)
    sizes, rows, places = [], [], []
    for image, file in table.select("image", "annotation").iter_rows():
        size, found = _read_file(file)
        sizes.append(size)
        rows += [(image, *values) for values in found]
        places += [(file, number) for number in range(len(found))]
    table = table.with_columns(pl.DataFrame(sizes, {"width": pl.Float64, "height": pl.Float64}, orient="row"))
    draft = Draft(
        table,
        pl.DataFrame(rows, _OBJECT_COLUMNS, orient="row"),
        lambda row: _place(*places[row]),
        notes=[note for _, notes in listed for note in notes],
        # LabelImg showed the stored pixels until 2020, and the upright ones since.
        habit=Habit(records_what_it_shows=True),
        first_number=1,
    )
    return finished(draft, request)


def _list_images(
    folder: Path, images: Path | None, subset: str | None, *, qualified: bool
) -> tuple[pl.DataFrame, list[str]]:
    files = walking.files_under(folder, _IS_XML)
    ids = [table_name(locating.without_ending(file)) for file in files]
    found = locating.images_under(images or _image_folder(folder))
    # By the file's own name: <filename> is often stale after a renaming.
    paths = locating.pair_images(ids, found)
    prefix = f"{folder.parent.name}/JPEGImages/" if qualified else ""
    table = pl.DataFrame(
        {
            "image": [_name(prefix + name, path) for name, path in zip(ids, paths, strict=True)],
            "path": pl.Series(paths, dtype=pl.String),
            "record": ids,
            "annotation": [locating.inside(folder, file) for file in files],
        }
    )
    table = assembly.completed(table, IMAGE_SCHEMA)
    if subset and (homes := [own.name for own in walking.folders_in(folder) if same_subset(subset, own.name)]):
        return table.filter(pl.col("record").str.split("/").list.first().is_in(homes)), []
    if subset:
        wanted = _subset_ids(folder.parent, subset)
        at = match_names(wanted, ids)
        absent = [name for name, row in zip(wanted, at, strict=True) if row < 0]
        notes = assembly.counted(absent, f"Images of {subset!r} with no XML file, left out")
        return table[np.unique(at[at >= 0])], notes
    return table, assembly.counted(sorted(set(found) - set(paths)), "Images with no XML file, left out")


def _name(record: str, path: str | None) -> str:
    """The XML file's own, unless that would put the image in another folder than it is in."""
    is_elsewhere = path and "/" in record and not Path(locating.without_ending(path)).as_posix().endswith(record)
    return path if path and is_elsewhere else record


def _image_folder(annotations: Path) -> Path:
    """The annotations' own folder, unless the images have one beside it."""
    beside = Path(locating.inside(annotations, ".."))
    name = annotations.resolve().name.lower()
    if re.fullmatch(r"annot\w*|labels?|xmls?", name) or (
        re.search("ann|label|xml", name) and not any(walking.walk(annotations))
    ):
        folders = {folder.name.lower(): folder for folder in walking.folders_in(beside)}
        return next((folders[own] for own in _IMAGE_FOLDERS if own in folders), annotations)
    return annotations


def _subset_ids(root: Path, subset: str) -> list[str]:
    lists = {file.stem: file for file in walking.files_in(root / "ImageSets" / "Main", walking.ending(".txt"))}
    if not (name := next((name for name in (subset, *lists) if name in lists and same_subset(subset, name)), None)):
        raise unknown_subset(subset, root, sorted(lists, key=lambda name: ("_" in name, name)))
    lines = sorted({line.strip() for line in read_text(lists[name]).splitlines()} - {""})
    # A class's own list marks each image 1, 0 (only difficult objects) or -1 (absent).
    marked = [found for line in lines if (found := re.fullmatch(r"(.*\S)\s+(-1|0|1)", line))]
    return [found[1] for found in marked if found[2] != "-1"] if len(marked) == len(lines) else lines


def _read_file(file: str) -> tuple[tuple[float | None, float | None], list[tuple[Any, ...]]]:
    root = read_xml(file)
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
    if (box := element.find("bndbox")) is None and (other := _other_shape(element)):
        raise ValueError(f"the object has {other} and no <bndbox>. Convert the set to COCO JSON or plain VOC")
    corners = [None if box is None else _value(box, tag, finite_number) for tag in _CORNER_TAGS]
    return label, *corners, *(_value(element, tag, flag_from) for tag in _FLAGS)


def _other_shape(element: ElementTree.Element) -> str | None:
    shapes = {"polygon": "a <polygon>, as LabelMe's web tool writes,", "robndbox": "roLabelImg's <robndbox>"}
    return next((what for tag, what in shapes.items() if element.find(tag) is not None), None)


def _value(parent: ElementTree.Element, tag: str, parse: Callable[[str], Value]) -> Value:
    try:
        return parse(parent.findtext(tag) or "")
    except ValueError as error:
        raise ValueError(f"in <{tag}>, {error}") from None


def _place(file: str, number: int) -> str:
    """ElementTree keeps no line numbers, so the line is found only once an error needs it."""
    text = re.sub(r"(?s)<!--.*?-->", lambda comment: "\n" * comment[0].count("\n"), xml_text(file))
    starts = [match.start() for match in re.finditer(r"<object[\s>/]", text)]
    line = text.count("\n", 0, starts[number]) + 1 if number < len(starts) else 1
    return f"{file}, line {line}"


FORMAT = Format("voc", "Pascal VOC XML", _find, _read, _at_root)
