"""YOLO's `save_txt`: a file for each image, with lines of a class number, a shape, and perhaps confidence and track.

The shape is a box, a box and its keypoints, the corners of an oriented box, or a mask's outline. Nothing says which.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
import polars as pl

from howhard.data.datasets import boxes
from howhard.data.datasets.annotations.yolo_labels import lines_of, names_in
from howhard.data.datasets.assembly import finite_number
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.predictions import numberings, text_files
from howhard.data.datasets.predictions.output import Format, Layout, Numbering, Output, confidence_first, layouts_of

_LINE = re.compile(r"\d+(\.0*)?( -?[\d.,][\d.,eE+-]*){4,}")
_OUTLINE = ("outline_left", "outline_top", "outline_right", "outline_bottom")
_COLUMNS = (*boxes.NUMBERS, "confidence", *_OUTLINE, "outline_confidence")
_SAMPLE_FILES, _SAMPLE_LINES = 200, 20


def _claims(path: Evidence, _: Dataset) -> bool:
    files = text_files.text_files(path) if path.is_folder else {}
    lines = text_files.first_lines(files.values())
    return any(map(_LINE.fullmatch, lines)) or bool(files and not lines)


def _read(path: Evidence, truth: Dataset) -> Output:
    files = text_files.text_files(path)
    sample = _sample(files)
    is_tracked = _is_tracked(sample)
    sample = [_without_track(values, is_tracked) for values in sample]
    pose = _pose_length(sample, truth.keypoint_shape)

    def parse(name: str, cells: list[str]) -> tuple[object, ...]:
        number, *values = map(finite_number, cells)
        if len(values) < 4 or not number.is_integer() or number < 0:
            raise ValueError("a line needs a class's number, from 0, and at least 4 coordinates")
        values = _without_track(values, is_tracked)
        own = (pose or 8) if len(values) > 5 else 4
        confidence = values[own] if len(values) == own + 1 else None
        if len(values) <= 5:
            return name, str(int(number)), *values[:4], confidence, *_around(values[:4]), confidence
        xs, ys, last = values[0:-1:2], values[1::2], values[-1] if len(values) % 2 else None
        return name, str(int(number)), *values[:4], confidence, min(xs), min(ys), max(xs), max(ys), last

    rows, place = text_files.parsed(files, parse, _COLUMNS)
    layouts = [Layout(boxes.CENTRED, in_pixels=False)]
    if any(len(values) > 5 for values in sample):
        outline = Layout(boxes.XYXY, False, _OUTLINE, "outline_confidence", "the points of an outline")
        posed = layouts[0]._replace(shape="{}, keypoints")
        layouts = [posed, outline] if pose else [outline, posed]
    else:
        layouts += [*layouts_of(rows), *confidence_first(rows)]
    numbering = numberings.in_order(truth, 0) if truth.format == "yolo" else None
    if names := names_in([text_files.home_of(path), path.path]):
        numbering = Numbering("the folder's own list of classes", {str(number): own for number, own in names.items()})
    keys = pl.Series(list(files), dtype=pl.String)
    return Output(rows, keys, place, layouts, numbering=numbering, first_number=0)


def _sample(files: Mapping[str, str]) -> list[list[float]]:
    """The numbers after the class, from lines all over the folder. A bad line gets its error later."""
    paths = list(files.values())[:: max(1, len(files) // _SAMPLE_FILES)]
    lines = (cells for file in paths for _, cells in islice(lines_of(file), _SAMPLE_LINES))
    return [[float(cell) for cell in cells[1:]] for cells in lines if _are_numbers(cells) and len(cells) > 4]


def _are_numbers(cells: Sequence[str]) -> bool:
    return all(re.fullmatch(r"-?\d+\.?\d*([eE][-+]?\d{1,2})?", cell) for cell in cells)


def _is_tracked(sample: Sequence[list[float]]) -> bool:
    """A track id is a whole number from 1, after fractions. If all are 1, they must follow a confidence."""
    lasts = [values for values in sample if len(values) > 4 and max(values[:4]) <= 2 and _is_id(values[-1])]
    if any(values[-1] > 1 for values in lasts):
        return True
    return bool(lasts) and len(lasts) == len(sample) and all(len(values) > 5 and 0 < values[-2] < 1 for values in lasts)


def _is_id(value: float) -> bool:
    return value >= 1 and value.is_integer()


def _without_track(values: list[float], is_tracked: bool) -> list[float]:
    """Frames in which the tracker has nothing yet have no ids."""
    return values[:-1] if is_tracked and len(values) > 4 and _is_id(values[-1]) else values


def _pose_length(sample: Sequence[list[float]], shape: tuple[int, int] | None) -> int | None:
    """How many numbers a box and its keypoints take, if that is what the lines hold."""
    lengths = {len(values) for values in sample}
    if len(lengths) != 1 or (length := lengths.pop()) <= 5:
        return None
    if shape and length - 4 - shape[0] * shape[1] in (0, 1):
        return 4 + shape[0] * shape[1]
    # Outlines differ in length, but an oriented box always has 8 numbers. Keypoints lie in their box, or at 0, 0.
    lines = np.array(sample)
    shares: dict[int, float] = {}
    for step in (3, 2):
        if (length - 4) % step <= 1 and length - 4 >= step and length not in (8, 9):
            end = length - (length - 4) % step
            points = np.stack([lines[:, 4:end:step], lines[:, 5:end:step]], axis=-1)
            inside = (abs(points - lines[:, None, :2]) <= 0.6 * lines[:, None, 2:4]).all(-1) | ~points.any(-1)
            shares.setdefault(end, inside.mean())
    return max(shares, key=shares.__getitem__, default=None)


def _around(box: Sequence[float]) -> tuple[float, ...]:
    x, y, width, height = box
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


FORMAT = Format("yolo", "YOLO text files", _claims, _read)
