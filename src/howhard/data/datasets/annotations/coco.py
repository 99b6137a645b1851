"""COCO: JSON files of images, categories and annotations."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.files import StrPath
from howhard.data import walking
from howhard.data.datasets import assembly, boxes
from howhard.data.datasets.annotations.draft import Draft, Parts, Request, file_format
from howhard.data.datasets.dataset import PAIR_SCHEMA
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.orientation import Habit
from howhard.data.splits import split_of
from howhard.data.tables.spelling import tidy

Id = int | str

_ROBOFLOW_FILE = "_annotations.coco.json"
_IMAGE_COLUMNS = {"image": pl.String, "width": pl.Float64, "height": pl.Float64, "record": pl.String}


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
    supercategory: object = None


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
    info: object = None

    def file_names(self) -> list[str]:
        # LVIS has only an address, which ends in the folder and the name.
        return [i.file_name or "/".join((i.coco_url or str(i.id)).split("/")[-2:]) for i in self.images]

    def labels(self) -> dict[str, str]:
        names = {str(c.id): tidy(str(c.id if c.name in (None, "") else c.name)) for c in self.categories}
        # Roboflow adds an unused parent category, which often has the name of a real one.
        used = {str(a.category_id) for a in self.annotations}
        if "0" not in used and any(str(c.supercategory) == names.get("0") for c in self.categories if str(c.id) != "0"):
            del names["0"]
        last = {name: key for key, name in names.items()}
        taken = {names.get(key) for key in used}
        kept = {key: name for key, name in names.items() if key in used or (name not in taken and last[name] == key)}
        return assembly.told_apart(kept)


def annotation_frame(annotations: Sequence[Annotation], file: StrPath) -> pl.DataFrame:
    """One row for each annotation, with its image's and category's ids as text and its box's four numbers."""
    found = [_box(annotation, file) for annotation in annotations]
    return pl.DataFrame(
        {
            "record": pl.Series([str(a.image_id) for a in annotations], dtype=pl.String),
            "category": pl.Series([str(a.category_id) for a in annotations], dtype=pl.String),
            **{
                n: pl.Series([box and box[at] for box in found], dtype=pl.Float64) for at, n in enumerate(boxes.NUMBERS)
            },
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


def _claims(file: Evidence) -> bool:
    return {"images", "annotations"} <= file.keys or {"id", "file_name"} <= file.first("images").keys()


def _at_root(root: Path) -> Parts:
    """By their names alone, since these files can take seconds to read."""
    for folder in (root / "annotations", root / "Annotations"):
        if files := walking.files_in(folder, lambda name: name.startswith("instances") and name.endswith(".json")):
            return [Evidence(file) for file in files]
    homes = (root, *(folder for folder in walking.folders_in(root) if split_of(folder.name)))
    if files := [home / _ROBOFLOW_FILE for home in homes if (home / _ROBOFLOW_FILE).is_file()]:
        return [Evidence(file) for file in files]
    return Evidence(root / "annotations").claimed(_claims) if (root / "annotations").is_dir() else []


def _read(file: Evidence, _: Request) -> Draft:
    try:
        document = file.json(Document, "COCO")
    except HowhardError as error:
        if kind := next((key for key in ("segments_info", "caption") if key in file.first("annotations")), None):
            what = "captions" if kind == "caption" else "panoptic segments"
            raise HowhardError(f"{file.path} holds COCO's {what}. Give the set's instances_….json.") from error
        raise
    rows = [
        (name, i.width, i.height, str(i.id)) for name, i in zip(document.file_names(), document.images, strict=True)
    ]
    images = pl.DataFrame(rows, _IMAGE_COLUMNS, orient="row")
    if (repeated := images["record"].is_duplicated()).any():
        ids = some_of(images["record"].filter(repeated).unique(maintain_order=True))
        raise HowhardError(f"{file.path}: more than one image has the id {ids}. Give each image its own.")
    objects = annotation_frame(document.annotations, file.path).with_columns(boxes.corners(boxes.XYWH))
    used = objects["category"].unique().sort().to_list()
    labels = document.labels() or dict(zip(used, used, strict=True))
    if unknown := [category for category in used if category not in labels]:
        raise HowhardError(f"{file.path}: annotations use category {some_of(unknown)}, which `categories` lacks.")
    objects = objects.join(images.select("record", "image"), on="record", how="left", maintain_order="left")
    orphans = objects.filter(pl.col("image").is_null())["record"]
    numbered = sorted((_number(key, at), label) for at, (key, label) in enumerate(labels.items(), 1))
    # The format has pixels, but converters from YOLO often keep its fractions.
    are_fractions = 0 < (objects.select(pl.max_horizontal(boxes.NUMBERS).max()).item() or 0) <= 1
    are_fractions = are_fractions and (objects["c"] < 1).any()
    is_federated = any(image.neg_category_ids is not None for image in document.images)
    return Draft(
        images,
        objects.with_columns(label=pl.col("category").replace(labels)),
        lambda row: place(document.annotations[row], file.path),
        {label: number for number, label in numbered},
        assembly.counted(orphans, f"Annotations in {file.path.name} of image ids that it does not list, left out"),
        in_pixels=not are_fractions,
        habit=_habit(document, file.path),
        absent=_pairs(document, labels, "neg_category_ids") if is_federated else None,
        incomplete=_pairs(document, labels, "not_exhaustive_category_ids"),
    )


def _number(key: str, position: int) -> int:
    return int(key) if key.isdecimal() and len(key) < 19 else position


def _pairs(document: Document, labels: dict[str, str], field: str) -> pl.DataFrame:
    """LVIS lists, with each image, the classes that it lacks and those that were not all boxed."""
    named = zip(document.file_names(), document.images, strict=True)
    pairs = ((name, labels.get(str(key))) for name, image in named for key in getattr(image, field) or ())
    return pl.DataFrame([pair for pair in pairs if pair[1]], PAIR_SCHEMA, orient="row")


def _habit(document: Document, file: Path) -> Habit:
    """Label Studio records a photograph's stored size, but its boxes are drawn in a browser, which shows it upright."""
    is_its_layout = file.name == "result.json" and all("images" in name for name in document.file_names())
    if "Label Studio" in str(document.info) or (is_its_layout and not document.info):
        return Habit("upright")
    return Habit("stored" if "cocodataset.org" in str(document.info) else None)


FORMAT = replace(file_format("coco", "COCO JSON", _claims, _read), at_root=_at_root)
