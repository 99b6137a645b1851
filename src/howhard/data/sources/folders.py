"""Find the images under a folder."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from howhard.core.files import is_image_name, is_system_litter
from howhard.data.sources.names import kind_of_file, mask_folders
from howhard.data.sources.refs import FailedRef, FileRef, ImageRef


def walk_folder(
    folder: str, skipped: Counter[str], wanted: Callable[[str], bool] = is_image_name
) -> Iterator[ImageRef]:
    """Images in name order, named as `find` prints them. Other files are counted in `skipped`, by ending."""
    pending: list[tuple[str, frozenset[Path]]] = [(folder, frozenset())]
    while pending:
        current, ancestors = pending.pop()
        real = Path(current).resolve()
        if real in ancestors:
            skipped["link loop"] += 1
            continue
        try:
            names, not_files = _listing(current)
        except OSError as error:
            yield FailedRef(FileRef.at(current).id, "unreadable", f"The folder cannot be read: {error.strerror}.")
            continue
        subfolders = []
        masks = mask_folders([*not_files, *(name for name in names if name.endswith(".yaml"))])
        for name in names:
            kind = not_files.get(name, "file")
            path = os.path.join(current, name)  # noqa: PTH118 - Path would drop a leading "./".
            if is_system_litter(name):
                skipped["system file"] += 1
            elif kind == "folder" and name in masks:
                skipped.update("segmentation mask" for _ in walk_folder(path, skipped))
            elif kind == "folder":
                subfolders.append((path, ancestors | {real}))
            elif kind != "special file" and wanted(name):
                yield FileRef.at(path)
            else:
                skipped[kind_of_file(name) if kind == "file" else kind] += 1
        pending.extend(reversed(subfolders))


def _listing(folder: str) -> tuple[list[str], dict[str, str]]:
    """Sorted names, and the kinds of the few that are not files, since a folder may hold millions."""
    names, not_files = [], {}
    with os.scandir(folder) as entries:
        for entry in entries:
            names.append(entry.name)
            if (kind := _kind(entry)) != "file":
                not_files[entry.name] = kind
    names.sort()
    return names, not_files


def _kind(entry: os.DirEntry[str]) -> str:
    if entry.is_symlink() and not os.path.exists(entry.path):  # noqa: PTH110 - False for a loop too.
        return "dangling link"
    return "folder" if entry.is_dir() else "file" if entry.is_file() else "special file"
