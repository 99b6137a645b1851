"""Find the images under a folder."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from howhard.files import is_image_name, is_system_litter
from howhard.sources.names import kind_of_file, mask_folders
from howhard.sources.refs import FailedRef, FileRef, ImageRef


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
            with os.scandir(current) as entries:
                listing = sorted((entry.name, _kind(entry)) for entry in entries)
        except OSError as error:
            yield FailedRef(FileRef.at(current).id, "unreadable", f"The folder cannot be read: {error.strerror}.")
            continue
        subfolders = []
        masks = mask_folders([name for name, kind in listing if kind == "folder" or name.endswith(".yaml")])
        for name, kind in listing:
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


def _kind(entry: os.DirEntry[str]) -> str:
    if entry.is_symlink() and not os.path.exists(entry.path):  # noqa: PTH110 - False for a loop too.
        return "dangling link"
    return "folder" if entry.is_dir() else "file" if entry.is_file() else "special file"
