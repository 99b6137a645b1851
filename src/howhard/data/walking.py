"""The one way to look inside a folder, so that every command agrees on which files are the user's."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from howhard.core.errors import HowhardError
from howhard.core.file_names import is_image_name
from howhard.core.files import StrPath, explained

Wanted = Callable[[str], bool]
"""Says from a file's name whether it is being looked for."""

# Thumbnails, recycle bins and snapshots of macOS, Windows, Synology and QNAP. Others start with a dot.
_SYSTEM_NAMES = frozenset(
    {"__macosx", "$recycle.bin", "recycler", "system volume information", "lost+found"}
    | {"@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot"}
)


@dataclass(frozen=True)
class UnreadableFolder:
    path: str
    reason: str


def is_hidden(name: str) -> bool:
    """What a file manager would not show. Our own unfinished `.….partial` output is among it."""
    return (name.startswith(".") and name not in (".", "..")) or name.lower() in _SYSTEM_NAMES


def is_in_hiding(path: str) -> bool:
    """For a name in an archive or a bucket, where no folder can be left unentered."""
    return any(map(is_hidden, path.replace("\\", "/").split("/")))


def kind_of_file(name: str) -> str:
    """What a skipped file is counted under."""
    return os.path.splitext(name)[1].lower() or "no ending"  # noqa: PTH122 - Path is slow.


def ending(*endings: str) -> Wanted:
    return lambda name: name.lower().endswith(endings)


def entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    """What a folder shows, in no order; nothing if it is no folder."""
    if folder.is_dir():
        with explained("read", folder), os.scandir(folder) as listing:
            yield from (entry for entry in listing if not is_hidden(entry.name))


def files_in(folder: Path, wanted: Wanted) -> list[Path]:
    return sorted(Path(entry) for entry in entries(folder) if wanted(entry.name) and _kind(entry) == "file")


def folders_in(folder: Path) -> list[Path]:
    return sorted(Path(entry) for entry in entries(folder) if _kind(entry) == "folder")


def files_under(folder: Path, wanted: Wanted = is_image_name) -> list[str]:
    """What `walk` finds, sorted, relative to `folder` and with `/` between the parts; nothing if it is no folder."""
    start, found = len(os.path.join(folder, "")), []  # noqa: PTH118
    for path in walk(folder, wanted) if folder.is_dir() else ():
        if isinstance(path, UnreadableFolder):
            raise HowhardError(f"Cannot read {path.path}: {path.reason}.")
        found.append(path[start:].replace(os.sep, "/"))
    return sorted(found)


def walk(
    folder: StrPath, wanted: Wanted = is_image_name, skipped: Counter[str] | None = None
) -> Iterator[str | UnreadableFolder]:
    """Paths at any depth, spelled as `find` prints them: a folder's own files in name order, then its folders'.

    Links are followed and loops stopped. All that is passed over is counted in `skipped`, by its kind. A hidden
    folder counts once and is not entered, since it may hold every snapshot of a disk.
    """
    skipped = Counter() if skipped is None else skipped
    pending: list[tuple[str, frozenset[str]]] = [(os.fspath(folder), frozenset())]
    while pending:
        current, ancestors = pending.pop()
        if (real := os.path.realpath(current)) in ancestors:
            skipped["link loop"] += 1
            continue
        try:
            names, not_files = _listing(current)
        except OSError as error:
            yield UnreadableFolder(current, str(error.strerror))
            continue
        subfolders, prefix = [], os.path.join(current, "")  # noqa: PTH118 - Path would drop a leading "./".
        masks = _mask_folders({*not_files, *(name for name in names if name.endswith(".yaml"))})
        for name in names:
            kind = not_files.get(name, "file")
            if is_hidden(name):
                skipped["hidden folder" if kind == "folder" else "hidden file"] += 1
            elif kind == "folder" and name in masks:
                skipped.update("segmentation mask" for _ in walk(prefix + name, is_image_name, skipped))
            elif kind == "folder":
                subfolders.append((prefix + name, ancestors | {real}))
            elif kind != "special file" and wanted(name):
                yield prefix + name
            else:
                skipped[kind_of_file(name) if kind == "file" else kind] += 1
        pending.extend(reversed(subfolders))


def _listing(folder: str) -> tuple[list[str], dict[str, str]]:
    """Sorted names, and the kinds of the few that are not files, since a folder may hold millions."""
    names, not_files = [], {}
    with os.scandir(folder) as listing:
        for entry in listing:
            names.append(entry.name)
            if (kind := _kind(entry)) != "file":
                not_files[entry.name] = kind
    names.sort()
    return names, not_files


def _kind(entry: os.DirEntry[str]) -> str:
    if entry.is_symlink() and not os.path.exists(entry.path):  # noqa: PTH110 - False for a loop too.
        return "dangling link"
    return "folder" if entry.is_dir() else "file" if entry.is_file() else "special file"


def _mask_folders(names: Collection[str]) -> set[str]:
    """Of what one folder holds, the folders of masks. There are none unless it is laid out as VOC or YOLO."""
    is_yolo = "images" in names and any(name in names for name in ("labels", "data.yaml", "dataset.yaml"))
    if not is_yolo and "JPEGImages" not in names:
        return set()
    return {name for name in names if name.lower().startswith("segmentation") or name.lower() == "masks"}
