"""Part of a YOLO set, as Ultralytics reads it: lists of the original images, or else a tree of its own."""

import os
from collections.abc import Mapping
from pathlib import Path

import polars as pl
import yaml

from howhard.core.errors import HowhardError
from howhard.data.datasets.annotations.yolo import subset_members
from howhard.data.datasets.annotations.yolo_config import read_config
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.export.placing import Placer, copy_file, write_lines, write_new
from howhard.data.datasets.locating import without_ending

# Ultralytics wants every class number from 0, so gaps are filled with placeholders.
_MAX_GAPS = 10_000
_NO_VAL = (
    "data.yaml has no `val`, as there are no validation images apart from those to train on. Add some before "
    "training, or select with `splits=`."
)


class YoloSubsets:
    def __init__(self, dataset: Dataset, configuration: Path) -> None:
        if dataset.images["path"].is_null().all():
            raise HowhardError(f"A YOLO subset lists image files, and {dataset.source} has none.")
        named = dict(zip(dataset.class_ids, dataset.classes, strict=True))
        if (last := max(named, default=0)) > len(named) + _MAX_GAPS:
            raise HowhardError(
                f"{dataset.source} numbers its {len(named):,} classes up to {last:,}. Ultralytics needs them "
                "numbered from 0 with no gaps: renumber them, or write the images alone with `images_only=True`."
            )
        self._names = {number: named.get(number, str(number)) for number in range(last + 1)}
        self._config = read_config(configuration)
        self._members = subset_members(self._config)

    def write(self, images: pl.DataFrame, splits: Mapping[str, pl.DataFrame], folder: Path, placer: Placer) -> None:
        placer.missing += images.filter(pl.col("path").is_null())["image"].to_list()
        lists = {name: _files(part) for name, part in splits.items()} or self._in_own_subsets(images)
        lists = {name: files for name, files in lists.items() if files}
        is_found = all(_labels_of(image) == labels for own in lists.values() for image, labels in own.items() if labels)
        for name, files in lists.items():
            lines = list(files) if is_found and not placer.copy else _place(files, name, folder, placer)
            write_lines(folder / f"{name}.txt", lines)
        # Ultralytics wants the key `train` even to validate.
        settings = {"train": None} | {name: f"{name}.txt" for name in lists} | {"names": self._names}
        text = yaml.safe_dump(settings | self._config.pose, sort_keys=False, allow_unicode=True)
        write_new(folder / "data.yaml", text.encode())
        if "val" not in lists and _NO_VAL not in placer.notes:
            placer.notes.append(_NO_VAL)

    def _in_own_subsets(self, images: pl.DataFrame) -> dict[str, dict[str, str | None]]:
        """Each image stays in its subset, so that no `val` image is ever trained on."""
        chosen = {name: images.filter(pl.col("image").is_in(list(own))) for name, own in self._members.items()}
        lists = {name: _files(part) for name, part in chosen.items()}
        whole = _absolute([files for files in self._members.get("val", {}).values() if files[0]])
        # A trainer needs a `val`. If none of it was selected, it is kept whole. Some sets use `train` for it too.
        trained = lists.get("train", {})
        apart = ({image: own[image] for image in own if image not in trained} for own in (lists.get("val", {}), whole))
        return lists | {"val": next(filter(None, apart), {})}


def _files(images: pl.DataFrame) -> dict[str, str | None]:
    return _absolute(images.drop_nulls("path").select("path", "annotation").rows())


def _absolute(files: list[tuple[str | None, ...]]) -> dict[str, str | None]:
    """Each image's label file. resolve() would follow a linked image away from its labels."""
    return {os.path.abspath(image or ""): labels and os.path.abspath(labels) for image, labels in files}  # noqa: PTH100


def _labels_of(image: str) -> str:
    """The one place where Ultralytics looks: the same path, with its last `images` folder called `labels`."""
    above, found, below = image.rpartition(f"{os.sep}images{os.sep}")
    return without_ending(f"{above}{os.sep}labels{os.sep}{below}" if found else image) + ".txt"


def _place(files: Mapping[str, str | None], subset: str, folder: Path, placer: Placer) -> list[str]:
    """Put the images under `images/` and their labels under `labels/`, and return the lines of their list."""
    shared = os.path.commonpath([Path(image).parent for image in files])
    lines = []
    for image, labels in files.items():
        name = Path(
            subset, *(f"{part}_" if part == "images" else part for part in Path(image).relative_to(shared).parts)
        )
        placer.place_image(image, folder / "images" / name)
        if (folder / "images" / name).exists():
            lines.append(f"./images/{name.as_posix()}")
            if labels and not (target := folder / "labels" / name.with_suffix(".txt")).exists():
                copy_file(labels, target)
    return lines
