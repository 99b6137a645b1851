"""Part of a COCO set. Records are copied as text, so masks, keypoints and unknown fields are intact."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
import polars as pl
from msgspec import Raw

from howhard.core.errors import HowhardError, some_of
from howhard.data.datasets.annotations.coco import Id
from howhard.data.datasets.annotations.draft import subset_name
from howhard.data.datasets.evidence import Evidence
from howhard.data.datasets.export.placing import Placer, stays_inside, write_new


class _Keys(msgspec.Struct, gc=False):
    id: Id | None = None
    image_id: Id | None = None
    file_name: str = ""


@dataclass(frozen=True)
class _File:
    rest: dict[str, Raw]
    images: dict[str, Raw]
    annotations: dict[str, list[Raw]]
    """By image id."""


_KEYS = msgspec.json.Decoder(_Keys, strict=False)


class CocoSubsets:
    """Reads each original file once, however many subsets are cut from it."""

    def __init__(self) -> None:
        self._files: dict[str, _File] = {}

    def write(self, images: pl.DataFrame, splits: Mapping[str, pl.DataFrame], folder: Path, placer: Placer) -> None:
        """One file for each of `splits`, or else for each of the original's."""
        if not splits:
            names = {file: subset_name(Path(file)) for file in images["annotation"].unique()}
            named = images.with_columns(subset=pl.col("annotation").replace(names))
            splits = {str(name): part for (name,), part in named.group_by("subset", maintain_order=True)}
        for name, part in splits.items():
            document = self._document(part)
            write_new(folder / "annotations" / f"instances_{name}.json", msgspec.json.encode(document))
            for file, record, path in part.drop_nulls("path").select("annotation", "record", "path").iter_rows():
                file_name = _KEYS.decode(self._files[file].images[record]).file_name or Path(path).name
                if stays_inside(file_name):
                    placer.place_image(path, folder / "images" / name / file_name.replace("\\", "/"))
                elif not Path(file_name).is_absolute():
                    placer.missing.append(f"{file_name} (its name leads out of the folder)")

    def _document(self, images: pl.DataFrame) -> dict[str, object]:
        sources = images["annotation"].unique(maintain_order=True).to_list()
        files = [self._read(source) for source in sources]
        keys = images.select("annotation", "record").rows()
        annotations = [raw for file, record in keys for raw in self._files[file].annotations.get(record, ())]
        if len(files) > 1:
            ids = [key for raw in annotations if (key := _KEYS.decode(raw).id) is not None]
            categories = [msgspec.json.decode(file.rest.get("categories", b"[]")) for file in files]
            clash = images["record"].is_duplicated().any() or len(set(ids)) < len(ids)
            if clash or any(own != categories[0] for own in categories):
                raise HowhardError(
                    f"{some_of(sources)} reuse ids or differ in their categories, so their records cannot "
                    "share a file unchanged. Give one of them, or choose one with `subset=`."
                )
        records = [self._files[file].images[record] for file, record in keys]
        return {**files[0].rest, "images": records, "annotations": annotations}

    def _read(self, source: str) -> _File:
        if source not in self._files:
            rest = Evidence(Path(source)).json(dict[str, Raw], "COCO")
            images, annotations = (
                msgspec.json.decode(rest.pop(name, b"[]"), type=list[Raw]) for name in ("images", "annotations")
            )
            by_image = defaultdict(list)
            for raw in annotations:
                by_image[str(_KEYS.decode(raw).image_id)].append(raw)
            self._files[source] = _File(rest, {str(_KEYS.decode(raw).id): raw for raw in images}, by_image)
        return self._files[source]
