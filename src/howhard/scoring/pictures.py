"""The picture and the heat map that go with a row of a score table."""

import os
import threading
from functools import cached_property
from pathlib import Path

import polars as pl
from PIL import Image

from howhard.core.errors import HowhardError, UsageError
from howhard.core.file_names import HEATMAP_SUFFIX, file_path, table_name
from howhard.core.files import StrPath
from howhard.data.images.decoder import Pixels
from howhard.data.sources.finder import ref_from_id
from howhard.data.sources.names import MEMBER_MARK, origin_of
from howhard.data.sources.refs import ImageRef, MemoryRef
from howhard.data.tables.join import match_names
from howhard.data.tables.scores import ScoreTable
from howhard.data.walking import walk
from howhard.document.explorer.block import Row
from howhard.document.pictures import small_picture
from howhard.models.folder import load_model
from howhard.models.model import Model
from howhard.scoring.heatmaps import KEY_COLOURS, glow

_GLOW_SIDE = 72
_NAMES_SAMPLED = 40
# As a share of the score's interval. Another processor or precision moves a score by far less.
_LARGEST_DRIFT = 0.25


class TablePictures:
    """Files are found in `images` if it is given. Heat maps are `model`'s, or else those of the table's own model."""

    heat_colours = KEY_COLOURS

    def __init__(self, table: ScoreTable, images: StrPath | None = None, model: Model | None = None) -> None:
        if images is not None and not Path(images).is_dir():
            raise UsageError(f"{images} is not a folder.")
        self._table, self._images, self._model = table, images, model
        self._searching = threading.Lock()

    @property
    def heat_caption(self) -> str:
        whose = f"The view of model {self._model.id}" if self._model else "The model's view"
        return f"{whose}, not where people looked. Colours compare regions of this image only."

    def find(self, row: Row) -> ImageRef:
        image = row["image"] or ""
        if image in self._table.previews:
            return MemoryRef(image, self._table.previews[image])
        if row["score"] is None and row.get("status") not in (None, "ok"):
            raise HowhardError(row.get("note") or "The image could not be scored.")
        if image.startswith("memory:"):
            raise HowhardError("It was passed from memory, and no copy of it was kept.")
        if row.get("path"):
            return ref_from_id(row["path"])
        path = _within(self._home, image)
        if self._images is None or _is_there(path):
            return ref_from_id(path)
        with self._searching:
            if found := self._files_by_name.get(image):
                return ref_from_id(found)
        raise HowhardError(f"{self._images} holds no such image.")

    def heat(self, row: Row, pixels: Pixels, size: tuple[int, int]) -> Image.Image:
        if model := self._model or _quick_model(row.get("model")):
            prediction = model.predict(pixels, heat=True)
            is_own = row.get("model") == model.id and row["score"] is not None
            drift = abs(prediction.score - row["score"]) if is_own and row["image"] not in self._table.previews else 0
            if drift > _LARGEST_DRIFT * (prediction.high - prediction.low):
                raise HowhardError(f"None, because the file now scores {prediction.score:.2f}. It may have changed.")
            assert prediction.heat is not None
            width, height = (max(1, round(_GLOW_SIDE * side / max(size))) for side in size)
            return glow(prediction.heat, (width, height))
        if (saved := row.get("heatmap")) and saved.endswith(HEATMAP_SUFFIX):
            return small_picture(ref_from_id(_within(self._home, saved)), max(size)).resize(size)
        if not row.get("model"):
            raise HowhardError("None, because the table names no model.")
        raise HowhardError(f"None was saved. To draw {row['model']}'s, score with `heatmaps=`, or view with `model=`.")

    @cached_property
    def _home(self) -> str:
        """Names are relative to where scoring ran, which is mostly here, or else at or above the table."""
        if self._images is not None:
            return os.fspath(self._images)
        homes = ["", *map(str, self._table.file.absolute().parents[:2] if self._table.file else ())]
        names = self._table.lazy().select("image").drop_nulls().head(_NAMES_SAMPLED).collect().to_series()
        return max(homes, key=lambda home: sum(_is_there(_within(home, name)) for name in names))

    @cached_property
    def _files_by_name(self) -> dict[str, str]:
        assert self._images is not None
        files = [table_name(found) for found in walk(self._images) if isinstance(found, str)]
        names = self._table.frame["image"].drop_nulls()
        positions = match_names(names, pl.Series(files, dtype=pl.String), by_stem=self._table.by_stem)
        return {name: files[at] for name, at in zip(names, positions.tolist(), strict=True) if at >= 0}


def _quick_model(name: str | None) -> Model | None:
    """Any other takes long for each image, and may have to be downloaded."""
    return fast if name and name.startswith("fast@") and (fast := load_model("fast")).id == name else None


def _within(folder: str, image: str) -> str:
    return image if origin_of(image) else os.path.join(folder, image)  # noqa: PTH118 - the name stays as written


def _is_local(image: str) -> bool:
    """No other name is looked at: on Windows, that alone would contact its host."""
    return not origin_of(image) and len(os.path.splitdrive(image)[0]) <= len("C:")


def _is_there(image: str) -> bool:
    return _is_local(image) and any(map(os.path.isfile, map(file_path, (image, image.partition(MEMBER_MARK)[0]))))
