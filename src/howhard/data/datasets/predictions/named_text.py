"""A text file for each image, whose lines are a class's name, a confidence and corners, as mAP scripts take them."""

import re

import polars as pl

from howhard.data.datasets.assembly import finite_number
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.predictions import text_files
from howhard.data.datasets.predictions.output import Format, Output, confidence_first, layouts_of

_LINE = re.compile(r"[^\W\d]\S*( [^\W\d]\S*)*( -?[\d.][\d.eE+-]*){5}")


def _claims(path: Evidence, _: Dataset) -> bool:
    return path.is_folder and any(map(_LINE.fullmatch, text_files.first_lines(text_files.text_files(path).values())))


def _parse(name: str, cells: list[str]) -> tuple[object, ...]:
    if len(cells) < 6:
        raise ValueError("a line needs a class, a confidence and 4 coordinates")
    return name, " ".join(cells[:-5]), *map(finite_number, cells[-5:])


def _read(path: Evidence, _: Dataset) -> Output:
    files = text_files.text_files(path)
    rows, place = text_files.parsed(files, _parse)
    layouts = [*confidence_first(rows), *layouts_of(rows)]
    return Output(rows, pl.Series(list(files), dtype=pl.String), place, layouts, has_names=True)


FORMAT = Format("text", "text files of class, confidence and corners", _claims, _read)
