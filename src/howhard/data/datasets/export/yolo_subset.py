"""Part of a YOLO set: lists of the original images, whose labels its trainers find beside them."""

import os
from collections.abc import Mapping
from pathlib import Path

import polars as pl
import yaml

from howhard.core.errors import HowhardError
from howhard.data.datasets.annotations.yolo import label_files_for, subset_members
from howhard.data.datasets.annotations.yolo_config import read_config
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.export.placing import Placer, write_lines, write_new


class YoloSubsets:
    def __init__(self, dataset: Dataset, configuration: Path) -> None:
        if dataset.images["path"].is_null().all():
            raise HowhardError(f"A YOLO subset lists image files, and {dataset.source} has none.")
        for path, labels in dataset.images.select("path", "annotation").drop_nulls().iter_rows():
            if os.path.abspath(labels) not in map(os.path.abspath, label_files_for(path)):  # noqa: PTH100
                raise HowhardError(
                    f"A trainer would not find {labels} from {path}. Put `images` and `labels` side by side."
                )
        self._dataset, self._config = dataset, read_config(configuration)
        self._members = subset_members(self._config)

    def write(self, images: pl.DataFrame, splits: Mapping[str, pl.DataFrame], folder: Path, placer: Placer) -> None:
        """Without `splits`, each image stays in its own subset, so that no `val` image is ever trained on."""
        placer.missing += images.filter(pl.col("path").is_null())["image"].to_list()
        if splits:
            lists = {name: part["path"].drop_nulls().to_list() for name, part in splits.items()}
        else:
            lists = {
                name: [path for image, path in images.select("image", "path").iter_rows() if path and image in own]
                for name, own in self._members.items()
            }
            # A trainer needs a `val`. If none of it was selected, it is kept whole.
            lists["val"] = lists.get("val") or [path for path in self._members.get("val", {}).values() if path]
        lists = {name: paths for name, paths in lists.items() if paths}
        for name, paths in lists.items():
            # resolve() would follow a linked image away from its labels.
            write_lines(folder / f"{name}.txt", [os.path.abspath(path) for path in paths])  # noqa: PTH100
        settings: dict[str, object] = {name: f"{name}.txt" for name in lists}
        if list(lists) == ["train"]:
            settings["val"] = "train.txt"
        named = dict(zip(self._dataset.class_ids, self._dataset.classes, strict=True))
        settings["names"] = {number: named.get(number, str(number)) for number in range(max(named, default=0) + 1)}
        settings |= self._config.pose
        write_new(folder / "data.yaml", yaml.safe_dump(settings, sort_keys=False, allow_unicode=True).encode())
