"""Find the image files that annotations name."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from howhard.core.file_names import file_path, table_name
from howhard.data.tables.join import match_names
from howhard.data.walking import files_under

_KIND_OF_FILE = re.compile(r"(?<![^/\\])(annotations?|labels?|xmls?|jsons?|(jpeg)?images?|imgs?)[/\\]", re.IGNORECASE)


def inside(folder: Path, name: str) -> str:
    """As `str(folder / name)`, which is too slow to call for each of a million files, and spelled as tables hold it."""
    return table_name(os.path.normpath(os.path.join(folder, name.replace("\\", "/"))))  # noqa: PTH118


def without_ending(name: str) -> str:
    return os.path.splitext(name)[0]  # noqa: PTH122


def base_name(name: str) -> str:
    return name.replace("\\", "/").rstrip("/").rpartition("/")[2]


def is_file(path: str) -> bool:
    return os.path.isfile(file_path(path))  # noqa: PTH113 - False for an impossible name.


def images_under(folder: Path) -> list[str]:
    return [inside(folder, name) for name in files_under(folder)]


def pair_images(names: Sequence[str], paths: Sequence[str]) -> list[str | None]:
    """For each name, the one path that means the same image. The user has said where the images are."""
    at = match_names(_without_kinds(names), _without_kinds(paths), by_stem=True)
    return [paths[own] if own >= 0 else None for own in at.tolist()]


def _without_kinds(names: Sequence[str]) -> Sequence[str]:
    """So that `train/xmls/a` is nearer to `train/images/a.jpg` than to `val/images/a.jpg`."""
    shorter = [_KIND_OF_FILE.sub("", name) for name in names]
    return shorter if len(set(shorter)) == len(set(names)) else names


def locate_images(names: Sequence[str], folders: Sequence[Path], given: Path | None) -> list[str | None]:
    """Each name's file: in the folder that holds most of a sample of them, or anywhere under `given`."""
    sample = names[:: max(1, len(names) // 50)]
    best = max(folders, key=lambda folder: sum(is_file(inside(folder, name)) for name in sample))
    paths = [path if is_file(path := inside(best, name)) else None for name in names]
    if given and None in paths:
        searched = pair_images(names, images_under(given))
        return [path or other for path, other in zip(paths, searched, strict=True)]
    return paths
