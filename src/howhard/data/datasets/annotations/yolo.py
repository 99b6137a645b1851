"""YOLO: a text file of labels for each image, beside it or in a `labels` twin of its `images` folder."""

import os
from pathlib import Path

import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.files import read_text
from howhard.data.datasets import assembly, locating
from howhard.data.datasets.annotations.yolo_config import SUBSETS, Config, nearby, read_config, spellings, usual_name
from howhard.data.datasets.annotations.yolo_labels import is_label_name, read_labels
from howhard.data.datasets.dataset import IMAGE_SCHEMA, OBJECT_SCHEMA, Dataset

# An image's name, its file and its label file; either file may be absent.
_Entry = tuple[str, str | None, str | None]


def read_yolo(source: Path, configuration: Path, images: Path | None, subset: str | None) -> Dataset:
    config = read_config(configuration)
    subset = subset and usual_name(subset)
    if subset and subset not in config.subsets:
        raise locating.unknown_subset(subset, configuration, list(config.subsets))
    written = [entry for name, own in config.subsets.items() if subset in (None, name) for entry in own]
    found = {entry: _entries(entry, config) for entry in dict.fromkeys(written)}
    if not any(found.values()):
        raise HowhardError(f"{configuration}: found no images or labels at {some_of(found)}. Check those paths.")
    rows = [entry for entries in found.values() for entry in entries]
    table = pl.DataFrame(rows, dict.fromkeys(("image", "path", "annotation"), pl.String), orient="row")
    table = table.unique("image", keep="first", maintain_order=True)
    if images:
        paths = pl.Series(
            locating.pair_images(table["image"].to_list(), locating.images_under(images)), dtype=pl.String
        )
        table = table.with_columns(path=pl.coalesce(paths, "path"))
    table = assembly.with_sizes(assembly.completed(table, IMAGE_SCHEMA))
    labelled = table.drop_nulls("annotation").select("image", "annotation")
    names = assembly.told_apart(dict(sorted(config.names.items())))
    objects, place = read_labels(labelled.iter_rows(), names, config.keypoint_shape)
    names = names or {number: str(number) for number in objects["number"].unique().sort()}
    objects, repairs = assembly.checked_boxes(objects, place)
    unlabelled = table.filter(pl.col("annotation").is_null())["image"]
    notes = (
        *assembly.counted([entry for entry in found if not found[entry]], "Subsets that were not found"),
        *assembly.counted(unlabelled, "Images with no label file, taken as background"),
        *repairs,
    )
    objects = assembly.completed(objects, OBJECT_SCHEMA)
    return Dataset("yolo", source, tuple(names.values()), tuple(names), table, objects, notes, config.keypoint_shape)


def subset_members(config: Config) -> dict[str, dict[str, str | None]]:
    """Each subset's images, and their files."""
    return {
        name: {image: path for entry in written for image, path, _ in _entries(entry, config)}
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
            lines = (line.strip() for line in read_text(path).splitlines())
            return [_listed(line, [Path(path).parent, *config.roots]) for line in lines if line]
        if entries := _in_folder(Path(path)):
            return entries
    return []


def label_files_for(image: str) -> tuple[str, str]:
    """Where trainers look for an image's labels."""
    beside = locating.without_ending(image) + ".txt"
    return _labels_twin(beside), beside


def _in_folder(folder: Path) -> list[_Entry]:
    # Each file is kept under the path that it is looked for by, as its own ending may be in capitals.
    labels = {
        locating.inside(home, locating.without_ending(name) + ".txt"): (locating.inside(home, name), name)
        for home in dict.fromkeys([folder, Path(_labels_twin(str(folder)))])
        for name in locating.files_under(home, is_label_name)
    }
    entries: list[_Entry] = [
        (path, path, next((labels[file][0] for file in label_files_for(path) if file in labels), None))
        for path in locating.images_under(folder)
    ]
    used = {label for _, _, label in entries}
    orphans = ((file, locating.without_ending(name)) for file, name in labels.values() if file not in used)
    return entries + [(locating.inside(folder, stem), None, file) for file, stem in orphans if stem not in SUBSETS]


def _listed(written: str, roots: list[Path]) -> _Entry:
    for path in spellings(written, roots):
        label = next(filter(locating.is_file, label_files_for(path)), None)
        if (exists := locating.is_file(path)) or label:
            return path, path if exists else None, label
    raise HowhardError(f"A list in {roots[0]} names {written}, but neither that image nor its labels exist.")
