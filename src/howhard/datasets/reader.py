"""Recognise a dataset from its path, and read it."""

from dataclasses import dataclass
from pathlib import Path

from howhard.datasets import listing
from howhard.datasets.coco import read_coco
from howhard.datasets.dataset import Dataset
from howhard.datasets.labels import read_class_folders, read_label_table
from howhard.datasets.voc import read_voc
from howhard.datasets.yolo import read_yolo
from howhard.datasets.yolo_config import SUBSETS
from howhard.datasets.yolo_labels import is_label_name
from howhard.errors import HowhardError, UsageError, some_of
from howhard.files import StrPath, is_image_name, read_text

_FILE_FORMATS = {".json": "coco", ".yaml": "yolo", ".yml": "yolo", ".data": "yolo"}
_ROBOFLOW_COCO = "_annotations.coco.json"


@dataclass(frozen=True)
class _Layout:
    format: str
    parts: list[Path]
    """VOC's folders of XML, COCO's files, or YOLO's one configuration or root."""


def read_dataset(
    path: StrPath | Dataset, *, images: StrPath | None = None, subset: str | None = None
) -> Dataset:
    """Read Pascal VOC, COCO, YOLO, a folder for each class, or a table of `image,label`.

    `images` is the folder of images, where the annotations do not lead to it; without any images, the
    annotations are still read. `subset` keeps one of the dataset's own divisions, such as `val`.
    """
    if isinstance(path, Dataset):
        return path
    source, folder = Path(path), None if images is None else Path(images)
    if not source.exists():
        raise HowhardError(f"{source} does not exist.")
    if folder and not folder.is_dir():
        raise HowhardError(f"{folder} is not a folder of images.")
    dataset = _read(source, folder, subset)
    if not len(dataset):
        raise HowhardError(f"{source} lists no images.")
    if folder and dataset.images["path"].is_null().all():
        names = some_of(dataset.images["image"].head(2))
        raise HowhardError(f"{folder} holds none of the images of {source}, which are named like {names}.")
    return dataset


def is_annotated_dataset(path: StrPath) -> bool:
    """Whether this is an annotation file, or the very root of a VOC, COCO or YOLO set. No labels are read."""
    try:
        source = Path(path)
        if source.is_file():
            return source.suffix.lower() in _FILE_FORMATS
        return _root_layout(source) is not None
    except (OSError, ValueError, HowhardError):
        return False


def _read(source: Path, images: Path | None, subset: str | None) -> Dataset:
    layout = _folder_layout(source) if source.is_dir() else _file_layout(source)
    match layout.format:
        case "voc":
            return read_voc(source, layout.parts, images, subset)
        case "coco":
            return read_coco(source, layout.parts, images, subset)
        case "yolo":
            return read_yolo(source, layout.parts[0], images, subset)
        case "table":
            return read_label_table(source, images, subset)
    return read_class_folders(source, subset)


def _file_layout(file: Path) -> _Layout:
    if file.suffix.lower() == ".xml" or is_image_name(file.name):
        raise UsageError(f"{file} is one file of a dataset. Give the dataset's folder.")
    return _Layout(_FILE_FORMATS.get(file.suffix.lower(), "table"), [file])


def _folder_layout(folder: Path) -> _Layout:
    if layout := _root_layout(folder) or _loose_layout(folder):
        return layout
    children = listing.folders_in(folder)
    for level in (children, [child / "VOCdevkit" for child in [folder, *children]]):
        roots = level if level is children else [year for kit in level for year in listing.folders_in(kit)]
        layouts = [layout for root in roots if (layout := _root_layout(root))]
        if len(layouts) == 1:
            return layouts[0]
        if layouts and all(layout.format == "voc" for layout in layouts):
            return _Layout("voc", [part for layout in layouts for part in layout.parts])
        if layouts:
            raise HowhardError(
                f"{folder} holds several datasets: {some_of(x.parts[0] for x in layouts)}. Give one."
            )
    if annotated := [child for child in children if _holds(child, ".xml")]:
        return _Layout("voc", annotated if len(annotated) == 1 else [folder])
    return _Layout("folders", [folder])


def _root_layout(root: Path) -> _Layout | None:
    """Layouts that are unmistakable from a look at the top of a folder."""
    annotations = [folder for name in ("Annotations", "annotations") if (folder := root / name).is_dir()]
    for folder in annotations:
        if _holds(folder, ".xml"):
            return _Layout("voc", [folder])
    if files := [
        file for folder in annotations[:1] for file in listing.files_in(folder, listing.ending(".json"))
    ]:
        return _Layout("coco", [file for file in files if file.name.startswith("instances")] or files)
    if files := [file for name in ("", *SUBSETS) if (file := root / name / _ROBOFLOW_COCO).is_file()]:
        return _Layout("coco", files)
    files = listing.files_in(root, listing.ending(".yaml", ".yml", ".data"))
    if files := [file for file in files if _is_yolo_configuration(file)]:
        usual = [file for file in files if file.stem in ("data", "dataset", "obj")]
        if len(files) > 1 and not usual:
            raise HowhardError(f"{root} holds several YOLO configurations: {some_of(files)}. Give one.")
        return _Layout("yolo", (usual or files)[:1])
    return None


def _loose_layout(folder: Path) -> _Layout | None:
    if _holds(folder, ".xml") or (folder.name.lower() == "annotations" and _holds_deeper(folder, ".xml")):
        return _Layout("voc", [folder])
    if _holds_deeper(folder / "Annotations", ".xml"):
        return _Layout("voc", [folder / "Annotations"])
    if any(_holds_deeper(folder / name / "labels", ".txt") for name in ("", *SUBSETS)):
        return _Layout("yolo", [folder])
    stems = {file.stem for file in listing.files_in(folder, is_label_name)}
    pictures = {file.stem for file in listing.files_in(folder, is_image_name)}
    if stems & pictures or (stems and not pictures and not listing.folders_in(folder)):
        return _Layout("yolo", [folder])
    files = listing.files_in(folder, listing.ending(".json"))
    files = [file for file in files if file.name.startswith(("instances", "annotations", "labels", "result"))]
    return _Layout("coco", files) if files else None


def _holds(folder: Path, ending: str) -> bool:
    return any(entry.name.lower().endswith(ending) for entry in listing.entries(folder))


def _holds_deeper(folder: Path, ending: str) -> bool:
    return _holds(folder, ending) or any(_holds(child, ending) for child in listing.folders_in(folder))


def _is_yolo_configuration(file: Path) -> bool:
    if file.stat().st_size > 1 << 20:
        return False
    keys = {line.replace("=", ":").partition(":")[0].strip("\"' ") for line in read_text(file).splitlines()}
    return bool(keys & set(SUBSETS) and keys & {"names", "nc", "classes"})
