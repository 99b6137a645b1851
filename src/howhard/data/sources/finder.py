"""Turn whatever a user passes as images into a stream of references."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sized
from itertools import chain

import numpy as np

from howhard.core.errors import HowhardError, some_of
from howhard.core.file_names import file_path, is_image_name
from howhard.core.files import StrPath
from howhard.data.datasets.dataset import Dataset
from howhard.data.images.decoder import Pixels
from howhard.data.sources.annotated import walk_dataset
from howhard.data.sources.containers.kinds import Container, container_of
from howhard.data.sources.locations import Input, expand, is_candidate
from howhard.data.sources.locations import ref_from_id as ref_from_id
from howhard.data.sources.memory import is_binary_file, memory_ref
from howhard.data.sources.names import as_id, origin_of
from howhard.data.sources.refs import ImageRef
from howhard.data.sources.search import Search

Source = StrPath | Pixels | ImageRef | Dataset
Sources = Source | Iterable[Source]
Opener = Callable[[Container, Search], Iterable[ImageRef]]


def find_images(sources: Sources, skipped: Counter[str] | None = None) -> Iterator[ImageRef]:
    """References in the order given. Files that are not candidates are counted in `skipped`."""
    return search_images(sources, Search() if skipped is None else Search(skipped=skipped))


def search_images(sources: Sources, search: Search, opener: Opener = Container.images) -> Iterator[ImageRef]:
    found = False
    for ref in opened(find_inputs(sources, search), search, opener):
        found = True
        yield ref
    if not found and (search.skipped or paths_in(sources)):
        raise no_images_error(sources, search)


def find_inputs(sources: Sources, search: Search) -> Iterator[Input]:
    """Like `search_images`, but containers are left unopened."""
    if (paths := paths_in(sources)) and all(map(_is_absent_folder, paths)):
        raise HowhardError(f"There is no such file or folder: {some_of(map(as_id, paths))}.")
    return chain.from_iterable(inputs_by_source(sources, search))


def inputs_by_source(sources: Sources, search: Search) -> Iterator[Iterable[Input]]:
    items = _each(sources)
    is_lent = not isinstance(items, list | tuple | np.ndarray)
    for position, source in enumerate(items):
        if isinstance(source, ImageRef):
            yield [source]
        elif isinstance(source, str | os.PathLike):
            yield expand(os.fspath(source), search)
        elif isinstance(source, Dataset):
            yield walk_dataset(source)
        else:
            yield [memory_ref(f"memory:{position}", source, is_lent=is_lent)]


def opened(inputs: Iterable[Input], search: Search, opener: Opener = Container.images) -> Iterator[ImageRef]:
    for item in inputs:
        if isinstance(item, Container):
            yield from opener(item, search)
        else:
            yield item


def may_be_live(sources: Sources) -> bool:
    """Whether the next item comes from the caller's own code, which may take any time over it."""
    return not isinstance(_each(sources), Sized)


def count_images(sources: Sources, search: Search | None = None) -> int | None:
    """How many images there are, if a look at local folders can tell without using anything up."""
    paths = paths_in(sources)
    if not paths or any(origin_of(path) or not (is_image_name(path) or os.path.isdir(path)) for path in paths):  # noqa: PTH112
        return None
    count = 0
    for item in find_inputs(paths, search.afresh() if search else Search()):
        if isinstance(item, Container):
            return None
        count += 1
    return count


def paths_in(sources: Sources) -> list[str]:
    """Empty unless all are paths, and looking does not use them up."""
    items = sources if isinstance(sources, list | tuple) else [sources]
    paths = [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]
    return paths if len(paths) == len(items) else []


def no_images_error(sources: Sources, search: Search) -> HowhardError:
    named = ", ".join(map(as_id, paths_in(sources)[:3])) or "the inputs"
    seen = ", ".join(f"{kind} ({count:,})" for kind, count in search.skipped.most_common(12)) or "no files"
    return HowhardError(f"No images in {named}. Found: {seen}.")


def _is_absent_folder(path: str) -> bool:
    """A missing image is a failed row, but there is no telling how many images a mistyped folder stands for."""
    return not (is_candidate(path) or origin_of(path) or os.path.lexists(file_path(path)) or container_of(path))


def _each(sources: Sources) -> Iterable[object]:
    if hasattr(sources, "__array__") and getattr(sources, "ndim", 1) > 1:
        array = np.asarray(sources)
        return array if array.ndim == 4 else [array]
    is_one = isinstance(sources, str | bytes | bytearray | memoryview) or is_binary_file(sources)
    return sources if isinstance(sources, Iterable) and not is_one else [sources]
