"""Find a dataset's files, and pair annotations with images."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from howhard.core.errors import HowhardError
from howhard.core.files import explained, is_image_name, is_system_litter
from howhard.data.tables.join import match_names


def ending(*endings: str) -> Callable[[str], bool]:
    return lambda name: name.lower().endswith(endings)


def entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    """What a folder holds, in no order and without system litter; nothing if it is no folder."""
    if folder.is_dir():
        with explained("read", folder), os.scandir(folder) as listing:
            yield from (entry for entry in listing if not is_system_litter(entry.name))


def files_in(folder: Path, wanted: Callable[[str], bool]) -> list[Path]:
    return sorted(Path(entry.path) for entry in entries(folder) if wanted(entry.name) and entry.is_file())


def folders_in(folder: Path) -> list[Path]:
    return sorted(Path(e.path) for e in entries(folder) if not e.name.startswith(".") and os.path.isdir(e))  # noqa: PTH112


def files_under(folder: Path, wanted: Callable[[str], bool], _above: tuple[Path, ...] = ()) -> list[str]:
    """Paths at any depth, relative to `folder`, in name order. Links are followed and loops stopped."""
    if (real := Path(os.path.realpath(folder))) in _above:
        return []
    found = []
    for entry in entries(folder):
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112 - False for a loop.
            found += [f"{entry.name}/{name}" for name in files_under(Path(entry), wanted, (*_above, real))]
        elif wanted(entry.name):
            found.append(entry.name)
    return sorted(found)


def inside(folder: Path, name: str) -> str:
    """As `str(folder / name)`, which is too slow to call for each of a million files."""
    return os.path.normpath(os.path.join(folder, name.replace("\\", "/")))  # noqa: PTH118


def without_ending(name: str) -> str:
    return os.path.splitext(name)[0]  # noqa: PTH122


def is_file(path: str) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - False, not an error, for a name that no file could have.


def images_under(folder: Path) -> list[str]:
    return [inside(folder, name) for name in files_under(folder, is_image_name)]


def pair_images(names: Sequence[str], paths: Sequence[str]) -> list[str | None]:
    """For each name, the one path that means the same image."""
    return [paths[at] if at >= 0 else None for at in match_names(names, paths).tolist()]


def locate_images(names: Sequence[str], folders: Sequence[Path], given: Path | None) -> list[str | None]:
    """Each name's file: in the folder that holds most of a sample of them, or anywhere under `given`."""
    sample = names[:: max(1, len(names) // 50)]
    best = max(folders, key=lambda folder: sum(is_file(inside(folder, name)) for name in sample))
    paths = [path if is_file(path := inside(best, name)) else None for name in names]
    if given and None in paths:
        searched = pair_images(names, images_under(given))
        return [path or other for path, other in zip(paths, searched, strict=True)]
    return paths


def unknown_subset(subset: str, source: Path, known: Sequence[str]) -> HowhardError:
    choices = f"Choose from: {', '.join(known[:12])}." if known else "It has no subsets."
    return HowhardError(f"{source} has no subset {subset!r}. {choices}")
