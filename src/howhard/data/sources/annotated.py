"""The images that an annotated dataset lists."""

from collections.abc import Iterator

from howhard.core.errors import HowhardError, some_of
from howhard.core.text import decoding
from howhard.data.datasets.dataset import Dataset
from howhard.data.sources.names import as_id
from howhard.data.sources.refs import FailedRef, FileRef, ImageRef
from howhard.data.sources.search import Search


def is_annotation_file(path: str) -> bool:
    from howhard.data.datasets.reader import is_annotated_dataset

    return is_annotated_dataset(path)


def walk_annotations(path: str, search: Search) -> Iterator[ImageRef]:
    from howhard.data.datasets.reader import read_dataset

    try:
        with decoding(search.encoding) as notes:
            dataset = read_dataset(path)
    except HowhardError as error:
        # A shell's `*` sweeps up any JSON file, and one bad file never stops a run.
        yield FailedRef(as_id(path), "bad_annotations", str(error))
    else:
        search.add({}, {note: note for note in notes})
        yield from walk_dataset(dataset)


def walk_dataset(dataset: Dataset) -> Iterator[ImageRef]:
    """Each image is named by its file, as it would be in a folder."""
    if len(dataset) and dataset.images["path"].is_null().all():
        names = some_of(map(as_id, dataset.images["image"].head(2)))
        reason = f"None of its images was found; they are named like {names}. Score their folder instead."
        yield FailedRef(as_id(str(dataset.source)), "missing", reason)
        return
    for image, path in dataset.images.select("image", "path").iter_rows():
        reason = f"{dataset.source.name} lists this image, but its file was not found."
        yield FileRef.at(path) if path else FailedRef(as_id(image), "missing", reason)
