"""YOLO: a text file of labels for each image, beside it or in a `labels` twin of its `images` folder."""

import os
from dataclasses import replace
from pathlib import Path

import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.file_names import is_image_name
from howhard.core.text import read_text
from howhard.data import walking
from howhard.data.datasets import assembly, locating
from howhard.data.datasets.annotations.draft import Draft, Format, Parts, Request, finished, unknown_subset
from howhard.data.datasets.annotations.yolo_config import (
    ENDINGS,
    Config,
    is_configuration,
    nearby,
    read_config,
    spellings,
)
from howhard.data.datasets.annotations.yolo_labels import are_labels, is_label_name, read_labels
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.orientation import Habit
from howhard.data.splits import split_of

# An image's name, its file and its label file; either file may be absent.
_Entry = tuple[str, str | None, str | None]


def _at_root(root: Path) -> Parts:
    files = [file for file in walking.files_in(root, walking.ending(*ENDINGS)) if is_configuration(file)]
    usual = [file for file in files if file.stem in ("data", "dataset", "obj")]
    if len(files) > 1 and not usual:
        raise HowhardError(f"{root} holds several YOLO configurations: {some_of(files)}. Give one.")
    return [Evidence(file) for file in (usual or files)[:1]]


def _find(path: Evidence) -> Parts:
    """The configuration; or with none, the folder that holds label files where a trainer would look for them."""
    if not path.is_folder:
        return [path] if path.ending in ENDINGS else []
    homes = [path.path, *(folder for folder in walking.folders_in(path.path) if split_of(folder.name))]
    folders = [own for home in homes for own in (home, home / "labels", *walking.folders_in(home / "labels"))]
    return [path] if any(are_labels(walking.files_in(folder, is_label_name)) for folder in folders) else []


def _read(parts: Parts, request: Request) -> Dataset:
    configuration, config = parts[0].path, read_config(parts[0].path)
    subset = request.subset and (split_of(request.subset) or request.subset)
    if subset and subset not in config.subsets:
        raise unknown_subset(subset, configuration, list(config.subsets))
    written = [entry for name, own in config.subsets.items() if subset in (None, name) for entry in own]
    listed = {entry: _entries(entry, config) for entry in dict.fromkeys(written)}
    found = {entry: [own for own in entries if own[1] or own[2]] for entry, entries in listed.items()}
    if not any(found.values()):
        raise HowhardError(f"{configuration}: found no images or labels at {some_of(found)}. Check those paths.")
    rows = [entry for entries in found.values() for entry in entries]
    table = pl.DataFrame(rows, dict.fromkeys(("image", "path", "annotation"), pl.String), orient="row")
    table = table.unique("image", keep="first", maintain_order=True)
    if request.images:
        paths = locating.pair_images(table["image"].to_list(), locating.images_under(request.images))
        table = table.with_columns(path=pl.coalesce(pl.Series(paths, dtype=pl.String), "path"))
    labelled = table.drop_nulls("annotation").select("image", "annotation")
    names = assembly.told_apart(dict(sorted(config.names.items())))
    objects, place = read_labels(labelled.iter_rows(), names, config.keypoint_shape)
    names = names or {number: str(number) for number in objects["number"].unique().sort()}
    lost = [own[0] for entry in found if found[entry] for own in listed[entry] if not (own[1] or own[2])]
    unlabelled = table.filter(pl.col("annotation").is_null())["image"]
    notes = (
        *assembly.counted([entry for entry in found if not found[entry]], "Subsets that were not found"),
        *assembly.counted(lost, "Listed images that have neither a file nor labels, left out"),
        *assembly.counted(unlabelled, "Images with no label file, taken as background"),
    )
    # Trainers load a photograph upright, through OpenCV.
    classes = {name: number for number, name in names.items()}
    draft = Draft(table, objects, place, classes, notes, in_pixels=False, habit=Habit("upright"))
    return replace(finished(draft, request), keypoint_shape=config.keypoint_shape)


def subset_members(config: Config) -> dict[str, dict[str, tuple[str | None, ...]]]:
    """Each subset's images, each with its file and its label file."""
    return {
        name: {image: (path, labels) for entry in written for image, path, labels in _entries(entry, config)}
        for name, written in config.subsets.items()
    }


def _labels_twin(path: str) -> str:
    """The same path with its last `images` folder called `labels`, as Ultralytics and Darknet look for it."""
    parts = path.split(os.sep)  # noqa: PTH206 - Path is too slow to make for each of a million files.
    for at in reversed(range(len(parts))):
        if parts[at] in ("images", "JPEGImages"):
            return os.sep.join([*parts[:at], "labels", *parts[at + 1 :]])  # noqa: PTH118
    return path


def _entries(written: str, config: Config) -> list[_Entry]:
    for path in nearby(written, config.roots):
        if locating.is_file(path):
            roots = list(dict.fromkeys([Path(path).parent, *config.roots]))
            lines = (line.strip() for line in read_text(path).splitlines())
            return [_listed(line, roots) for line in lines if is_image_name(line)]
        if entries := _in_folder(Path(path)):
            return entries
    return []


def _label_files_for(image: str) -> tuple[str, str]:
    """Where trainers look for an image's labels."""
    beside = locating.without_ending(image) + ".txt"
    return _labels_twin(beside), beside


def _in_folder(folder: Path) -> list[_Entry]:
    # Each file is kept under the path that it is looked for by, as its own ending may be in capitals.
    labels = {
        locating.inside(home, locating.without_ending(name) + ".txt"): (locating.inside(home, name), name)
        for home in dict.fromkeys([folder, Path(_labels_twin(str(folder)))])
        for name in walking.files_under(home, is_label_name)
    }
    entries: list[_Entry] = [
        (path, path, next((labels[file][0] for file in _label_files_for(path) if file in labels), None))
        for path in locating.images_under(folder)
    ]
    used = {label for _, _, label in entries}
    orphans = ((file, locating.without_ending(name)) for file, name in labels.values() if file not in used)
    return entries + [(locating.inside(folder, stem), None, file) for file, stem in orphans if not split_of(stem)]


def _listed(written: str, roots: list[Path]) -> _Entry:
    for path in spellings(written, roots):
        label = next(filter(locating.is_file, _label_files_for(path)), None)
        if (exists := locating.is_file(path)) or label:
            return path, path if exists else None, label
    return written, None, None


FORMAT = Format("yolo", "YOLO", _find, _read, _at_root)
