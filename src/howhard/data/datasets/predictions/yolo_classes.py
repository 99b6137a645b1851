"""A YOLO classifier's `save_txt`: a file for each image, with a confidence and a class's name on each line."""

import re

import polars as pl

from howhard.data.datasets.assembly import finite_number
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.predictions import text_files
from howhard.data.datasets.predictions.output import Format, Output

_LINE = re.compile(r"[01]\.\d\d (?!([\d.e-]+ ){3})\S.*")


def _claims(path: Evidence, _: Dataset) -> bool:
    lines = text_files.first_lines(text_files.text_files(path).values()) if path.is_folder else []
    return bool(lines) and all(map(_LINE.fullmatch, lines))


def _parse(name: str, cells: list[str]) -> tuple[object, ...]:
    if len(cells) < 2:
        raise ValueError("a line needs a confidence and a class")
    return name, " ".join(cells[1:]), finite_number(cells[0])


def _read(path: Evidence, _: Dataset) -> Output:
    files = text_files.text_files(path)
    rows, place = text_files.parsed(files, _parse, ["confidence"])
    return Output(rows, pl.Series(list(files), dtype=pl.String), place, has_names=True)


FORMAT = Format("yolo", "a YOLO classifier's text files", _claims, _read)
