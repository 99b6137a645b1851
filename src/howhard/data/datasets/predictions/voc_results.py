"""Pascal VOC results: a file for each class, whose lines are an image, a confidence and, for detections, corners."""

import re
from collections.abc import Mapping

from howhard.data.datasets import boxes, locating
from howhard.data.datasets.assembly import finite_number
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.everyday import everyday_key
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.predictions import pairings, text_files
from howhard.data.datasets.predictions.output import Format, Output, layouts_of

# As in comp4_det_test_cat. Faster R-CNN adds a random id after the competition's number.
_PREFIX = re.compile(r"(comp\d+[\w-]*?_)?(det|cls)_[^_]+_")


def _classes(path: Evidence, truth: Dataset) -> dict[str, str]:
    """The class of each file that is named after one."""
    known, found = set(map(everyday_key, truth.classes)), {}
    for name in text_files.text_files(path):
        stem = locating.base_name(name)
        if prefix := _PREFIX.match(stem):
            found[name] = stem[prefix.end() :]
        elif everyday_key(stem) in known and not stem.isdecimal():
            found[name] = stem
    return found


def _claims(path: Evidence, truth: Dataset) -> bool:
    files, classes = text_files.text_files(path), _classes(path, truth)
    lines = text_files.first_lines(files[name] for name in classes)
    # An image may be called cat.jpg too, and then its lines start with a class.
    starts = {everyday_key(line.split()[0]) for line in lines}
    are_images = starts.isdisjoint(map(everyday_key, (*truth.classes, *map(str, range(len(truth.classes) + 1)))))
    is_named = any(_PREFIX.match(locating.base_name(name)) for name in classes)
    return is_named or (bool(lines) and 2 * len(classes) > len(files) and are_images)


def _read(path: Evidence, truth: Dataset) -> Output:
    classes = _classes(path, truth)
    files = {name: file for name, file in text_files.text_files(path).items() if name in classes}
    detections: Mapping[str, str] = {name: file for name, file in files.items() if "cls_" not in name}
    count = 5 if detections else 1

    def parse(name: str, cells: list[str]) -> tuple[object, ...]:
        if len(cells) <= count:
            raise ValueError(f"a line needs an image and {count} numbers")
        return " ".join(cells[:-count]), classes[name], *map(finite_number, cells[-count:])

    rows, place = text_files.parsed(detections or files, parse, ("confidence", *boxes.NUMBERS)[:count])
    keys = rows["key"].unique(maintain_order=True)
    layouts = layouts_of(rows, boxes.XYXY) if detections else ()
    return Output(rows, keys, place, layouts, pairings.by_id(keys, truth), has_names=True)


FORMAT = Format("voc", "Pascal VOC results", _claims, _read)
