"""Read any annotated dataset."""

from pathlib import Path

from howhard.core.errors import HowhardError, some_of
from howhard.core.files import StrPath
from howhard.data.datasets.annotations.coco import read_coco
from howhard.data.datasets.annotations.labels import read_class_folders, read_label_table
from howhard.data.datasets.annotations.layouts import FILE_FORMATS, find_layout, root_layout
from howhard.data.datasets.annotations.voc import read_voc
from howhard.data.datasets.annotations.yolo import read_yolo
from howhard.data.datasets.dataset import Dataset


def read_dataset(path: StrPath | Dataset, *, images: StrPath | None = None, subset: str | None = None) -> Dataset:
    """Read Pascal VOC, COCO, YOLO, a folder for each class, or a table of `image,label`.

    `images` is the folder of images, where the annotations do not lead to it; without any images, the
    annotations are still read. `subset` keeps one of the dataset's own divisions, such as `val`.
    """
    if isinstance(path, Dataset):
        return path
    source, folder = Path(path), None if images is None else Path(images)
    if not source.exists():
        raise HowhardError(f"{source} does not exist.")
    if folder and not folder.is_dir():
        raise HowhardError(f"{folder} is not a folder of images.")
    dataset = _read(source, folder, subset)
    if not len(dataset):
        raise HowhardError(f"{source} lists no images{f' in {subset!r}' if subset else ''}.")
    if folder and dataset.images["path"].is_null().all():
        names = some_of(dataset.images["image"].head(2))
        raise HowhardError(f"{folder} holds none of the images of {source}, which are named like {names}.")
    return dataset


def is_annotated_dataset(path: StrPath) -> bool:
    """Whether this is an annotation file, or the very root of a VOC, COCO or YOLO set. No labels are read."""
    try:
        source = Path(path)
        if source.is_file():
            return source.suffix.lower() in FILE_FORMATS
        return root_layout(source) is not None
    except (OSError, ValueError, HowhardError):
        return False


def _read(source: Path, images: Path | None, subset: str | None) -> Dataset:
    layout = find_layout(source)
    match layout.format:
        case "voc":
            return read_voc(source, layout.parts, images, subset)
        case "coco":
            return read_coco(source, layout.parts, images, subset)
        case "yolo":
            return read_yolo(source, layout.parts[0], images, subset)
        case "table":
            return read_label_table(source, images, subset)
    return read_class_folders(source, subset)
