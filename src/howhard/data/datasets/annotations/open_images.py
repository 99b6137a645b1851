"""Open Images: a table of boxes, or of labels that people confirmed or denied, with classes known by machine ids."""

import csv
from dataclasses import replace
from pathlib import Path

import polars as pl

from howhard.core.text import read_text
from howhard.data import walking
from howhard.data.datasets import assembly, boxes, locating
from howhard.data.datasets.annotations import tabular
from howhard.data.datasets.annotations.draft import Draft, Parts, Request, file_format, image_folders
from howhard.data.datasets.dataset import PAIR_SCHEMA
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.orientation import Habit
from howhard.data.tables.cells import column_key

_FLAGS = {"truncated": "IsTruncated", "occluded": "IsOccluded", "crowd": "IsGroupOf"}


def _claims(file: Evidence) -> bool:
    is_by_id = file.table is not None and column_key(file.table.headers["image"]) == "imageid"
    return is_by_id and bool(file.column("LabelName") and file.column("Source", "Confidence", "IsGroupOf"))


def _read(file: Evidence, request: Request) -> Draft:
    table = tabular.table_of(file)
    ids, names = table.text(file.column("LabelName") or ""), class_descriptions(file.path)
    names = assembly.told_apart({key: names.get(key, key) for key in ids.unique().sort()})
    rows = pl.DataFrame([tabular.image_names(table), ids.replace(names).alias("label"), table.lines.alias("line")])
    images = rows.select("image").unique(maintain_order=True)
    folders = image_folders(file.path, request.images)
    paths = locating.locate_images((images["image"] + ".jpg").to_list(), folders, request.images)
    # -1 is a flag that was not recorded.
    flags = {flag: table.numbers(name) for flag, header in _FLAGS.items() if (name := file.column(header))}
    rows = rows.with_columns(**{flag: pl.when(own >= 0).then(own > 0) for flag, own in flags.items()})
    absent = None
    if columns := boxes.box_columns(file):
        rows = rows.hstack(columns.numbers(table)).with_columns(boxes.corners(boxes.XYXY))
    elif confidence := file.column("Confidence"):
        is_present = table.numbers(confidence).fill_null(1) >= 0.5
        rows, absent = rows.filter(is_present), rows.filter(~is_present).select(PAIR_SCHEMA.names())
    unnamed = [name for name in names.values() if name.startswith("/m/")]
    return Draft(
        images.with_columns(record="image", path=pl.Series(paths, dtype=pl.String)),
        rows,
        lambda row: f"{file.path}, line {rows['line'][row]}",
        {name: number for number, name in enumerate(names.values())},
        assembly.counted(unnamed, "Classes known only by id; put class-descriptions.csv beside the table to name them"),
        in_pixels=columns is None or boxes.are_pixels(rows),
        habit=Habit("stored"),
        absent=absent,
    )


def class_descriptions(file: Path) -> dict[str, str]:
    """Each machine id's name, from the lists that lie where Open Images and FiftyOne put them."""

    def wanted(name: str) -> bool:
        return name.endswith(".csv") and ("class-descriptions" in name or name == "classes.csv")

    above = Path(locating.inside(file.parent, ".."))
    lists = [own for folder in (file.parent, above / "metadata", above) for own in walking.files_in(folder, wanted)]
    return {row[0]: row[1] for own in lists for row in csv.reader(read_text(own).splitlines()) if len(row) > 1}


def _find(path: Evidence) -> Parts:
    """A folder has several kinds of table for the same images. Those of boxes say most."""
    files = path.claimed(_claims)
    return [file for file in files if boxes.box_columns(file)] or files


FORMAT = replace(file_format("open-images", "Open Images CSV", _claims, _read), find=_find)
