"""Tell a dataset's format from its path."""

from dataclasses import dataclass
from pathlib import Path

from howhard.core.errors import HowhardError, UsageError, some_of
from howhard.core.files import is_image_name, read_text
from howhard.data.datasets import locating
from howhard.data.datasets.annotations.yolo_config import SUBSETS
from howhard.data.datasets.annotations.yolo_labels import is_label_name

FILE_FORMATS = {".json": "coco", ".yaml": "yolo", ".yml": "yolo", ".data": "yolo"}

_ROBOFLOW_COCO = "_annotations.coco.json"


@dataclass(frozen=True)
class Layout:
    format: str
    parts: list[Path]
    """VOC's folders of XML, COCO's files, or YOLO's one configuration or root."""


def find_layout(source: Path) -> Layout:
    return _folder_layout(source) if source.is_dir() else _file_layout(source)


def _file_layout(file: Path) -> Layout:
    if file.suffix.lower() == ".xml" or is_image_name(file.name):
        raise UsageError(f"{file} is one file of a dataset. Give the dataset's folder.")
    return Layout(FILE_FORMATS.get(file.suffix.lower(), "table"), [file])


def _folder_layout(folder: Path) -> Layout:
    if layout := root_layout(folder) or _loose_layout(folder):
        return layout
    children = locating.folders_in(folder)
    years = [year for parent in (folder, *children) for year in locating.folders_in(parent / "VOCdevkit")]
    for roots in (children, years):
        layouts = [layout for root in roots if (layout := root_layout(root))]
        if len(layouts) == 1:
            return layouts[0]
        if layouts and all(layout.format == "voc" for layout in layouts):
            return Layout("voc", [part for layout in layouts for part in layout.parts])
        if layouts:
            raise HowhardError(f"{folder} holds several datasets: {some_of(x.parts[0] for x in layouts)}. Give one.")
    if annotated := [child for child in children if _holds(child, ".xml")]:
        return Layout("voc", annotated if len(annotated) == 1 else [folder])
    return Layout("folders", [folder])


def root_layout(root: Path) -> Layout | None:
    """Layouts that are unmistakable from a look at the top of a folder."""
    annotations = [folder for name in ("Annotations", "annotations") if (folder := root / name).is_dir()]
    for folder in annotations:
        if _holds(folder, ".xml"):
            return Layout("voc", [folder])
    if files := [file for folder in annotations[:1] for file in locating.files_in(folder, locating.ending(".json"))]:
        return Layout("coco", [file for file in files if file.name.startswith("instances")] or files)
    if files := [file for name in ("", *SUBSETS) if (file := root / name / _ROBOFLOW_COCO).is_file()]:
        return Layout("coco", files)
    files = locating.files_in(root, locating.ending(".yaml", ".yml", ".data"))
    if files := [file for file in files if _is_yolo_configuration(file)]:
        usual = [file for file in files if file.stem in ("data", "dataset", "obj")]
        if len(files) > 1 and not usual:
            raise HowhardError(f"{root} holds several YOLO configurations: {some_of(files)}. Give one.")
        return Layout("yolo", (usual or files)[:1])
    return None


def _loose_layout(folder: Path) -> Layout | None:
    if _holds(folder, ".xml") or (folder.name.lower() == "annotations" and _holds_deeper(folder, ".xml")):
        return Layout("voc", [folder])
    if _holds_deeper(folder / "Annotations", ".xml"):
        return Layout("voc", [folder / "Annotations"])
    if any(_holds_deeper(folder / name / "labels", ".txt") for name in ("", *SUBSETS)):
        return Layout("yolo", [folder])
    stems = {file.stem for file in locating.files_in(folder, is_label_name)}
    pictures = {file.stem for file in locating.files_in(folder, is_image_name)}
    if stems & pictures or (stems and not pictures and not locating.folders_in(folder)):
        return Layout("yolo", [folder])
    files = locating.files_in(folder, locating.ending(".json"))
    files = [file for file in files if file.name.startswith(("instances", "annotations", "labels", "result"))]
    return Layout("coco", files) if files else None


def _holds(folder: Path, ending: str) -> bool:
    return any(entry.name.lower().endswith(ending) for entry in locating.entries(folder))


def _holds_deeper(folder: Path, ending: str) -> bool:
    return _holds(folder, ending) or any(_holds(child, ending) for child in locating.folders_in(folder))


def _is_yolo_configuration(file: Path) -> bool:
    if file.stat().st_size > 1 << 20:
        return False
    keys = {line.replace("=", ":").partition(":")[0].strip("\"' ") for line in read_text(file).splitlines()}
    return bool(keys & set(SUBSETS) and keys & {"names", "nc", "classes"})
