"""Part of a Pascal VOC set: the same XML files and masks, and its lists cut to match."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from howhard.core.text import read_text
from howhard.data import walking
from howhard.data.datasets import locating
from howhard.data.datasets.export.placing import Placer, copy_file, write_lines


def write_voc(images: pl.DataFrame, splits: Mapping[str, pl.DataFrame], folder: Path, placer: Placer) -> None:
    """With `splits`, their lists take the place of the original ones."""
    roots: dict[Path, set[str]] = defaultdict(set)
    for record, path, annotation in images.select("record", "path", "annotation").iter_rows():
        copy_file(annotation, folder / "Annotations" / f"{record}.xml")
        if path:
            placer.place_image(path, folder / "JPEGImages" / f"{record}{Path(path).suffix}")
        roots[Path(annotation).absolute().parents[record.count("/")]].add(record)
    lists: dict[str, list[str]] = defaultdict(list)
    masked: set[str] = set()
    for home, records in roots.items():
        # Beside a flat folder of XML files lie other things, which are no part of the dataset.
        root = home.parent if home.name.lower() == "annotations" else home
        masked |= _copy_masks(root, records, folder)
        for name in [] if splits else walking.files_under(root / "ImageSets", walking.ending(".txt")):
            lines = read_text(root / "ImageSets" / name).splitlines()
            lists[name] += [line for line in lines if re.sub(r"(\s+-?\d+)+$", "", line.strip()) in records]
    for name, part in splits.items():
        lists[f"Main/{name}.txt"] = part["record"].sort().to_list()
        if masked:
            lists[f"Segmentation/{name}.txt"] = sorted(masked.intersection(part["record"]))
    for name, lines in (lists or {"Main/trainval.txt": images["record"].sort().to_list()}).items():
        write_lines(folder / "ImageSets" / name, lines)


def _copy_masks(root: Path, records: set[str], folder: Path) -> set[str]:
    masked = set()
    for masks in (f for f in walking.folders_in(root) if f.name.startswith("Segmentation")):
        for name in walking.files_under(masks):
            if (record := locating.without_ending(name)) in records:
                copy_file(masks / name, folder / masks.name / name)
                masked.add(record)
    if (colours := root / "labelmap.txt").is_file() and not (folder / colours.name).exists():
        copy_file(colours, folder / colours.name)
    return masked
