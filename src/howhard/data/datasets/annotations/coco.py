"""COCO: JSON files of images, categories and annotations."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TypeVar, cast

import msgspec
import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.files import StrPath, read_text
from howhard.data.datasets import assembly, locating
from howhard.data.datasets.dataset import IMAGE_SCHEMA, OBJECT_SCHEMA, PAIR_SCHEMA, Dataset
from howhard.data.tables.json_text import nan_as_null
from howhard.data.tables.spelling import tidy

Id = int | str
Shape = TypeVar("Shape")


class _Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str = ""
    coco_url: str | None = None
    width: float | None = None
    height: float | None = None
    neg_category_ids: list[Id] | None = None
    not_exhaustive_category_ids: list[Id] | None = None


class _Category(msgspec.Struct, gc=False):
    id: Id
    name: Id | None = None


class _Flags(msgspec.Struct, gc=False):
    truncated: object = None
    occluded: object = None
    difficult: object = None


class Annotation(_Flags, gc=False, kw_only=True):
    """A true object or a detection. Masks are most of a file, and are left unparsed."""

    image_id: Id
    category_id: Id
    id: Id | None = None
    bbox: tuple[float, ...] | None = None
    segmentation: msgspec.Raw = msgspec.Raw(b"null")
    iscrowd: bool | float | None = None
    score: float | None = None
    attributes: _Flags | list[object] | str | None = None

    def flag(self, name: str) -> bool | None:
        """COCO has no such flags, but exporters add them, here or among the attributes, in any form."""
        if (value := getattr(self.attributes, name, None)) is None and (value := getattr(self, name)) is None:
            return None
        with suppress(ValueError):
            return assembly.flag_from(str(value))
        return None


class Document(msgspec.Struct):
    images: list[_Image]
    annotations: list[Annotation] = []
    categories: list[_Category] = []

    def file_names(self) -> list[str]:
        # LVIS has only an address, which ends in the folder and the name.
        return [i.file_name or "/".join((i.coco_url or str(i.id)).split("/")[-2:]) for i in self.images]

    def labels(self) -> dict[str, str]:
        names = {str(c.id): tidy(str(c.id if c.name in (None, "") else c.name)) for c in self.categories}
        # Roboflow adds an unused parent category, which often has the name of a real one.
        used = {str(a.category_id) for a in self.annotations}
        last = {name: key for key, name in names.items()}
        taken = {names.get(key) for key in used}
        kept = {key: name for key, name in names.items() if key in used or (name not in taken and last[name] == key)}
        return assembly.told_apart(kept)


def read_json(file: StrPath, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(nan_as_null(read_text(file)), type=shape, strict=False)
    except msgspec.ValidationError as error:
        raise HowhardError(f"{file} is not in the COCO format: {error}.") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise HowhardError(f"{file} is not readable JSON: {error}.") from error


def read_detections(file: StrPath) -> list[Annotation] | Document:
    """A bare list of results, or a whole COCO file whose annotations have scores."""
    return read_json(file, cast("type[list[Annotation] | Document]", list[Annotation] | Document))


def subset_name(file: Path) -> str:
    """`val2017` for `instances_val2017.json`; `valid` for `valid/_annotations.coco.json`."""
    return file.resolve().parent.name if file.name.startswith("_") else file.stem.rpartition("_")[2]


def read_coco(source: Path, files: Sequence[Path], images: Path | None, subset: str | None) -> Dataset:
    if subset:
        names = [subset_name(file) for file in files]
        if not (files := [f for f in files if subset in (name := subset_name(f), name.rstrip("0123456789"))]):
            raise locating.unknown_subset(subset, source, names)
    parts = [_read_file(file, images, qualified=len(files) > 1) for file in files]
    table = pl.concat(part.images for part in parts)
    if (repeated := table["image"].is_duplicated()).any():
        twice = some_of(table["image"].filter(repeated).unique(maintain_order=True))
        raise HowhardError(f"{source} lists {twice} more than once. Give a file that names each once.")
    numbers = _class_numbers(parts)
    objects = pl.concat(part.objects for part in parts)
    notes = tuple(note for part in parts for note in part.notes)
    absent = [part.absent for part in parts if part.absent is not None]
    incomplete = pl.concat(part.incomplete for part in parts)
    return Dataset(
        "coco",
        source,
        tuple(numbers),
        tuple(numbers.values()),
        table,
        objects,
        notes,
        None,
        pl.concat(absent) if absent else None,
        incomplete,
    )


def _class_numbers(parts: Sequence[Dataset]) -> dict[str, int]:
    """Each class keeps its number, unless an earlier file gave that to another class."""
    numbers: dict[str, int] = {}
    taken: set[int] = set()
    for part in parts:
        for label, number in zip(part.classes, part.class_ids, strict=True):
            if label not in numbers:
                numbers[label] = next(free for free in count(number) if free not in taken)
                taken.add(numbers[label])
    return numbers


def annotation_frame(annotations: Sequence[Annotation], file: StrPath) -> pl.DataFrame:
    """One row for each annotation, with its image's and category's ids as text and its corners in pixels."""
    boxes = [_box(annotation, file) for annotation in annotations]
    x, y, width, height = (pl.Series([box and box[at] for box in boxes], dtype=pl.Float64) for at in range(4))
    return pl.DataFrame(
        {
            "record": pl.Series([str(a.image_id) for a in annotations], dtype=pl.String),
            "category": pl.Series([str(a.category_id) for a in annotations], dtype=pl.String),
            "left": x,
            "top": y,
            "right": x + width,
            "bottom": y + height,
            **{n: pl.Series([a.flag(n) for a in annotations], dtype=pl.Boolean) for n in _Flags.__struct_fields__},
            "crowd": pl.Series([bool(a.iscrowd) for a in annotations], dtype=pl.Boolean),
            "confidence": pl.Series([a.score for a in annotations], dtype=pl.Float64),
        }
    )


def place(annotation: Annotation, file: StrPath) -> str:
    named = "an annotation" if annotation.id is None else f"annotation {annotation.id}"
    return f"{file}, {named} of image {annotation.image_id}"


def _box(annotation: Annotation, file: StrPath) -> tuple[float, ...] | None:
    if annotation.bbox:
        if len(annotation.bbox) != 4 or not math.isfinite(sum(annotation.bbox)):
            raise HowhardError(f"{place(annotation, file)}: bbox must be [x, y, width, height].")
        return annotation.bbox
    try:
        polygons = msgspec.json.decode(annotation.segmentation, type=list[list[float]])
    except msgspec.ValidationError:
        return None
    xs, ys = ([value for polygon in polygons for value in polygon[start::2]] for start in (0, 1))
    return (min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)) if ys else None


def _read_file(file: Path, images: Path | None, *, qualified: bool) -> Dataset:
    document = read_json(file, Document)
    table = _image_table(document, file, images, qualified=qualified)
    objects = annotation_frame(document.annotations, file).with_row_index()
    used = objects["category"].unique().sort().to_list()
    labels = document.labels() or dict(zip(used, used, strict=True))
    if unknown := [category for category in used if category not in labels]:
        raise HowhardError(f"{file}: annotations use category {some_of(unknown)}, which `categories` lacks.")
    orphans = objects.join(table, on="record", how="anti")["record"]
    objects = objects.join(table.select("record", "image"), on="record", maintain_order="left")
    objects = objects.with_columns(label=pl.col("category").replace(labels))
    objects, repairs = assembly.checked_boxes(
        assembly.as_fractions(objects, table),
        lambda row: place(document.annotations[objects["index"][row]], file),
    )
    notes = assembly.counted(orphans, f"Annotations in {file.name} of image ids that it does not list, left out")
    numbered = sorted((int(key) if key.isdecimal() else at, label) for at, (key, label) in enumerate(labels.items(), 1))
    classes, class_ids = tuple(label for _, label in numbered), tuple(number for number, _ in numbered)
    notes += [*assembly.unsized_note(table), *repairs]
    absent, incomplete = (
        pl.DataFrame(
            [
                (name, labels[str(key)])
                for name, image in zip(table["image"], document.images, strict=True)
                for key in getattr(image, field) or ()
                if str(key) in labels
            ],
            PAIR_SCHEMA,
            orient="row",
        )
        for field in ("neg_category_ids", "not_exhaustive_category_ids")
    )
    is_federated = any(image.neg_category_ids is not None for image in document.images)
    return Dataset(
        "coco",
        file,
        classes,
        class_ids,
        table,
        assembly.completed(objects, OBJECT_SCHEMA),
        tuple(notes),
        None,
        absent if is_federated else None,
        incomplete,
    )


def _image_table(document: Document, file: Path, images: Path | None, *, qualified: bool) -> pl.DataFrame:
    names, subset = document.file_names(), subset_name(file)
    roots = [images] if images else [file.parent, Path(locating.inside(file.parent, ".."))]
    folders = [root / name for name in (f"images/{subset}", subset, "images", "", "data") for root in roots]
    paths = locating.locate_images(names, folders, images)
    prefix = f"{subset}/" if qualified else ""
    rows = [
        (path or prefix + name, path, image.width, image.height, str(image.id), str(file))
        for image, name, path in zip(document.images, names, paths, strict=True)
    ]
    table = pl.DataFrame(rows, IMAGE_SCHEMA, orient="row")
    if (repeated := table["record"].is_duplicated()).any():
        ids = some_of(table["record"].filter(repeated).unique(maintain_order=True))
        raise HowhardError(f"{file}: more than one image has the id {ids}. Give each image its own.")
    return assembly.with_sizes(table)
