"""Turn whatever a user passes as images into a stream of references."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from howhard.core.errors import HowhardError, UsageError, some_of
from howhard.core.files import StrPath, is_image_name
from howhard.data.datasets.dataset import Dataset
from howhard.data.images.decoder import Pixels
from howhard.data.sources.annotated import walk_dataset
from howhard.data.sources.names import archive_of, is_image_or_archive_name, origin_of, without_login
from howhard.data.sources.paths import Archive, Input, expand_path
from howhard.data.sources.paths import ref_from_id as ref_from_id
from howhard.data.sources.refs import ImageRef, MemoryRef

Source = StrPath | Pixels | ImageRef | Dataset
Sources = Source | Iterable[Source]


def find_images(sources: Sources, skipped: Counter[str] | None = None) -> Iterator[ImageRef]:
    """References in the order given. Files that are not candidates are counted in `skipped`."""
    skipped = Counter() if skipped is None else skipped
    found = False
    for ref in open_archives(find_inputs(sources, skipped), skipped):
        found = True
        yield ref
    if not found and (skipped or _paths_in(sources)):
        raise no_images_error(sources, skipped)


def find_inputs(sources: Sources, skipped: Counter[str]) -> Iterator[Input]:
    """Like `find_images`, but archives are left unopened."""
    if (paths := _paths_in(sources)) and all(map(_is_absent_folder, paths)):
        raise HowhardError(f"There is no such file or folder: {some_of(paths)}.")
    for position, source in enumerate(_each(sources)):
        if isinstance(source, ImageRef):
            yield source
        elif isinstance(source, str | os.PathLike):
            yield from expand_path(os.fspath(source), skipped)
        elif isinstance(source, Dataset):
            yield from walk_dataset(source)
        else:
            yield MemoryRef(f"memory:{position}", _pixels(source))


def open_archives(inputs: Iterable[Input], skipped: Counter[str]) -> Iterator[ImageRef]:
    for item in inputs:
        yield from item.images(skipped) if isinstance(item, Archive) else [item]


def count_images(sources: Sources) -> int | None:
    """How many images there are, if a look at local folders can tell without using anything up."""
    paths = _paths_in(sources)
    if not paths or any(origin_of(path) or not (is_image_name(path) or os.path.isdir(path)) for path in paths):  # noqa: PTH112
        return None
    count = 0
    for item in find_inputs(paths, Counter()):
        if isinstance(item, Archive):
            return None
        count += 1
    return count


def no_images_error(sources: Sources, skipped: Counter[str]) -> HowhardError:
    named = ", ".join(map(without_login, _paths_in(sources)[:3])) or "the inputs"
    seen = ", ".join(f"{kind} ({count:,})" for kind, count in skipped.most_common(12)) or "no files"
    return HowhardError(f"No images in {named}. Found: {seen}.")


def _is_absent_folder(path: str) -> bool:
    """A missing image is a failed row, but a mistyped folder must not replace a good table with that one row."""
    return not (os.path.lexists(path) or origin_of(path) or is_image_or_archive_name(path) or archive_of(path))


def _paths_in(sources: Sources) -> list[str]:
    """Empty unless all are paths, and looking does not use them up."""
    items = sources if isinstance(sources, list | tuple) else [sources]
    paths = [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]
    return paths if len(paths) == len(items) else []


def _each(sources: Sources) -> Iterable[object]:
    if hasattr(sources, "__array__") and getattr(sources, "ndim", 1) > 1:
        array = np.asarray(sources)
        return array if array.ndim == 4 else [array]
    if isinstance(sources, str | bytes | bytearray | memoryview) or not isinstance(sources, Iterable):
        return [sources]
    return sources


def _pixels(source: object) -> Pixels:
    if isinstance(source, Image.Image):
        return source
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if hasattr(source, "__array__"):
        # A copy, because a camera or video loop may refill its buffer before a worker reads it.
        return np.array(np.asarray(source))
    raise UsageError(f"An image must be a path, bytes, a PIL image or an array, not {type(source).__name__}.")
