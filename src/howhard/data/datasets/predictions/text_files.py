"""Predictions in a folder of text files: one for each image, or for each class."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import polars as pl

from howhard.core.errors import HowhardError
from howhard.core.file_names import table_name
from howhard.data import walking
from howhard.data.datasets import boxes, locating
from howhard.data.datasets.annotations.yolo_labels import is_label_name, lines_of
from howhard.data.datasets.assembly import Place
from howhard.data.datasets.evidence import Evidence

Parse = Callable[[str, list[str]], tuple[object, ...]]
"""From a file's name and a line's words: `key`, `label`, and the numbers."""


def home_of(path: Evidence) -> Path:
    """Ultralytics puts them in `labels`, beside its pictures."""
    return path.path / "labels" if (path.path / "labels").is_dir() else path.path


def text_files(path: Evidence) -> dict[str, str]:
    """Each file, by its name without the ending."""
    if not path.is_folder:
        return {path.path.stem: str(path.path)} if is_label_name(path.path.name) else {}
    names = walking.files_under(home := home_of(path), is_label_name)
    return {table_name(locating.without_ending(name)): locating.inside(home, name) for name in names}


def first_lines(files: Iterable[str]) -> list[str]:
    """Of the first few files that hold anything."""
    lines = (next(lines_of(file), None) for file in files)
    return [" ".join(cells) for _, cells in islice(filter(None, lines), 8)]


def parsed(
    files: Mapping[str, str], parse: Parse, numbers: Iterable[str] = (*boxes.NUMBERS, "confidence")
) -> tuple[pl.DataFrame, Place]:
    paths = list(files.values())

    def rows() -> Iterator[tuple[object, ...]]:
        for at, (name, file) in enumerate(files.items()):
            for line, cells in lines_of(file):
                try:
                    yield at, line, *parse(name, cells)
                except ValueError as error:
                    raise HowhardError(f"{file}, line {line}: {error}.") from error

    columns = {"file": pl.Int64, "line": pl.Int64, "key": pl.String, "label": pl.String}
    frame = pl.DataFrame(list(rows()), columns | dict.fromkeys(numbers, pl.Float64), orient="row")
    return frame, lambda row: f"{paths[frame['file'][row]]}, line {frame['line'][row]}"
