"""Turn whatever a user passes as images into a stream of references."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from howhard.errors import HowhardError, UsageError
from howhard.files import StrPath, is_system_litter
from howhard.images.decoder import Pixels
from howhard.sources.folders import walk_folder
from howhard.sources.refs import FileRef, ImageRef, MemoryRef

Source = StrPath | Pixels | ImageRef
Sources = Source | Iterable[Source]


def find_images(sources: Sources, skipped: Counter[str] | None = None) -> Iterator[ImageRef]:
    """References in the order given. Files that are not candidates are counted in `skipped`."""
    skipped = Counter() if skipped is None else skipped
    is_path = isinstance(sources, str | os.PathLike)
    found = False
    for position, source in enumerate(_each(sources)):
        for ref in _expand(source, position, skipped):
            found = True
            yield ref
    if not found and (is_path or skipped):
        seen = ", ".join(f"{kind} ({count:,})" for kind, count in skipped.most_common(12)) or "no files"
        raise HowhardError(f"No images in {_described(sources)}. Found: {seen}.")


def count_images(sources: Sources) -> int | None:
    """How many images there are, if a look at local folders can tell without using anything up."""
    paths = [sources] if isinstance(sources, str | os.PathLike) else sources
    if not isinstance(paths, list | tuple) or not all(isinstance(path, str | os.PathLike) for path in paths):
        return None
    return sum(1 for _ in find_images(paths))


def ref_from_id(image: str) -> ImageRef:
    """Reopen an image that a score table names, for a thumbnail or a copy."""
    return FileRef.at(image)


def _each(sources: Sources) -> Iterable[object]:
    if hasattr(sources, "__array__") and getattr(sources, "ndim", 1) > 1:
        array = np.asarray(sources)
        return array if array.ndim == 4 else [array]
    if isinstance(sources, str | bytes | bytearray | memoryview) or not isinstance(sources, Iterable):
        return [sources]
    return sources


def _expand(source: object, position: int, skipped: Counter[str]) -> Iterator[ImageRef]:
    if isinstance(source, ImageRef):
        yield source
    elif isinstance(source, str | os.PathLike):
        yield from _expand_path(os.fspath(source), skipped)
    else:
        yield MemoryRef(f"memory:{position}", _pixels(source))


def _expand_path(path: str, skipped: Counter[str]) -> Iterator[ImageRef]:
    if os.path.isdir(path):  # noqa: PTH112 - False, not an error, for any name that cannot be a folder.
        yield from walk_folder(path, skipped)
    elif is_system_litter(Path(path).name):
        skipped["system file"] += 1
    else:
        yield FileRef.at(path)


def _pixels(source: object) -> Pixels:
    if isinstance(source, Image.Image):
        return source
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if hasattr(source, "__array__"):
        # A copy, because a camera or video loop may refill its buffer before a worker reads it.
        return np.array(np.asarray(source))
    raise UsageError(f"An image must be a path, bytes, a PIL image or an array, not {type(source).__name__}.")


def _described(sources: Sources) -> str:
    if isinstance(sources, list | tuple):
        return ", ".join(map(str, sources[:3]))
    return str(sources) if isinstance(sources, str | os.PathLike) else "the inputs"
