"""YOLO label files: a line for each box, polygon, oriented box or pose, with or without a confidence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.core.file_names import file_path
from howhard.core.text import read_text
from howhard.data import walking
from howhard.data.datasets.assembly import Place, finite_number
from howhard.data.datasets.dataset import CORNERS
from howhard.data.datasets.evidence import Evidence
from howhard.data.tables.spelling import tidy

_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
MAX_CLASS_NUMBER = 1_000_000_000
_LINE = re.compile(r"(?m)^\d+(\.0*)?([ \t]+-?[\d.,][\d.,eE+-]*){4,}\s*$")
_COLUMNS = pl.Schema(
    {"image": pl.String, "number": pl.Int64}
    | dict.fromkeys((*CORNERS, "confidence"), pl.Float64)
    | {"file": pl.String, "line": pl.Int64}
)


def is_label_name(name: str) -> bool:
    name = name.lower()
    return name.endswith(".txt") and name not in _NAME_FILES and not name.startswith("readme")


def are_labels(files: Iterable[Path]) -> bool:
    """Whether one of the first few that hold anything has a line of a class's number and four or more others."""
    filled = list(islice(filter(None, (Evidence(file).head for file in files)), 8))
    return any(_LINE.search(head) for head in filled)


def lines_of(file: str) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and words, without blank lines and comments."""
    lines = enumerate((text.split() for text in read_text(file_path(file)).split("\n")), 1)
    return ((line, cells) for line, cells in lines if cells and not cells[0].startswith("#"))


def class_names(numbered: Iterable[tuple[int | str, str]]) -> dict[int, str]:
    """A class whose name is blank is called by its number."""
    return {int(number): tidy(name) or str(number) for number, name in numbered}


def read_names(file: Path) -> dict[int, str]:
    return class_names(enumerate(read_text(file).strip().splitlines()))


def names_in(folders: Iterable[Path]) -> dict[int, str]:
    """Class names from the first of the usual files that is there; empty if none is."""
    for folder in folders:
        if files := walking.files_in(folder, lambda name: name.lower() in _NAME_FILES):
            return read_names(min(files, key=lambda file: _NAME_FILES.index(file.name.lower())))
    return {}


def read_labels(
    files: Iterable[tuple[str, str]], names: dict[int, str], keypoint_shape: tuple[int, int] | None
) -> tuple[pl.DataFrame, Place]:
    """The objects in each (image, label file). With no `names`, a class is called by its number."""
    rows = []
    for image, file in files:
        for line, cells in lines_of(file):
            try:
                number, *values = map(finite_number, cells)
                rows.append((image, _class_number(number, names), *_box(values, keypoint_shape), file, line))
            except ValueError as error:
                raise HowhardError(f"{file}, line {line}: {error}.") from error
    frame = pl.DataFrame(rows, _COLUMNS, orient="row")
    labels = frame["number"].cast(pl.String).replace({str(number): name for number, name in names.items()})
    return frame.with_columns(label=labels), lambda row: f"{frame['file'][row]}, line {frame['line'][row]}"


def _class_number(number: float, names: dict[int, str]) -> int:
    if not (number.is_integer() and 0 <= number <= MAX_CLASS_NUMBER):
        raise ValueError(f"a line starts with its class's number, from 0, not with {number:g}")
    if names and int(number) not in names:
        raise ValueError(f"class {number:g} has no name; the classes with one are {some_of(names, 6)}")
    return int(number)


def _box(values: Sequence[float], keypoint_shape: tuple[int, int] | None) -> tuple[float | None, ...]:
    """Left, top, right, bottom and confidence."""
    if len(values) < 4:
        raise ValueError(f"a line needs a class and at least 4 coordinates, but has {len(values)}")
    length = 4
    if len(values) > 5 and keypoint_shape:
        length += keypoint_shape[0] * keypoint_shape[1]
        if len(values) - length not in (0, 1):
            raise ValueError(f"kpt_shape calls for {length} numbers after the class, not {len(values)}")
    elif len(values) > 5 and has_visibility_flags(values):
        length = len(values)
    elif len(values) > 5:
        xs, ys = values[0:-1:2], values[1::2]
        return min(xs), min(ys), max(xs), max(ys), values[-1] if len(values) % 2 else None
    x, y, width, height = values[:4]
    confidence = values[length] if len(values) > length else None
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2, confidence


def has_visibility_flags(values: Sequence[float]) -> bool:
    """Tell a pose from a polygon with no `kpt_shape`. A few 0s and 1s may be corners on the image's edge."""
    flags = values[6::3]
    return len(values) % 3 == 1 and set(flags) <= {0, 1, 2} and (2 in flags or len(flags) > 4)
