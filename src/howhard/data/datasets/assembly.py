"""What every reader does last: complete the columns, check the boxes, and say what was repaired."""

import math
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TypeVar

import polars as pl

from howhard.core.errors import HowhardError, ImageError, some_of
from howhard.data.datasets.dataset import CORNERS
from howhard.data.images.decoder import upright_size
from howhard.data.tables.spelling import one_spelling_each

MAX_OVERHANG = 0.25
"""How far a true box may pass the image's edge, as a share of the image's side, and still be clipped."""

_MAX_PREDICTED_OVERHANG = 1.0
# Six printed decimals put many a box that touches the edge a hair past it.
_ROUNDING = 1e-5
_FLAG_WORDS = {
    "true": True,
    "yes": True,
    "false": False,
    "no": False,
    "": None,
    "none": None,
    "unspecified": None,
}

Key = TypeVar("Key")
Place = Callable[[int], str]
"""Names the file and line of the object in a given row, for an error."""


def completed(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Exactly the columns of `schema`; those that `frame` lacks are null."""
    absent = (pl.repeat(None, pl.len()).alias(name) for name in schema if name not in frame.columns)
    return frame.with_columns(absent).select(schema.names()).cast(schema)


def counted(names: Collection[object], what: str) -> list[str]:
    """A note with a count and examples, or none."""
    return [f"{what} ({len(names):,}): {some_of(names)}."] if len(names) else []


def finite_number(text: str) -> float:
    """A comma is a decimal mark, as tools write it in some locales."""
    with suppress(ValueError):
        if math.isfinite(number := float(text.replace(",", "."))):
            return number
    raise ValueError(f"expected a number, not {text.strip()[:40]!r}")


def flag_from(text: str) -> bool | None:
    """Sets converted from other formats grade their flags, as 0.3 or 2. Any grade above 0 is true."""
    word = text.strip().lower()
    return _FLAG_WORDS[word] if word in _FLAG_WORDS else finite_number(text) > 0


def with_merged_labels(objects: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """For formats in which a label is typed anew for each object, and so may be typed in several ways."""
    labels, notes = one_spelling_each(objects["label"])
    return objects.with_columns(labels), notes


def told_apart(names: dict[Key, str]) -> dict[Key, str]:
    """Two classes with one name stay two classes: each gets its id added."""
    uses = Counter(names.values())
    return {key: name if uses[name] == 1 else f"{name} ({key})" for key, name in names.items()}


def size_of(path: str | None) -> tuple[int, int] | tuple[None, None]:
    if path:
        with suppress(ImageError):
            return upright_size(path)
    return None, None


def with_sizes(images: pl.DataFrame) -> pl.DataFrame:
    """Where an annotation gives no width and height, or 0 × 0, take them from the image."""
    sizes = [
        (width, height) if (width or 0) > 0 and (height or 0) > 0 else size_of(path)
        for path, width, height in images.select("path", "width", "height").iter_rows()
    ]
    return images.with_columns(pl.DataFrame(sizes, {"width": pl.Float64, "height": pl.Float64}, orient="row"))


def as_fractions(objects: pl.DataFrame, images: pl.DataFrame) -> pl.DataFrame:
    """Corners in pixels, as fractions of their image; null where its size is unknown."""
    sized = objects.join(images.select("image", "width", "height"), on="image", how="left", maintain_order="left")
    return sized.with_columns(pl.col("left", "right") / pl.col("width"), pl.col("top", "bottom") / pl.col("height"))


def unsized_note(images: pl.DataFrame) -> list[str]:
    unsized = images.filter(pl.col("width").is_null())["image"]
    return counted(unsized, "Images of unknown size, whose objects have labels but no boxes; see --images")


def checked_boxes(objects: pl.DataFrame, place: Place) -> tuple[pl.DataFrame, list[str]]:
    """True boxes, with their corners in order and clipped to the image."""
    is_flipped = (pl.col("left") > pl.col("right")) | (pl.col("top") > pl.col("bottom"))
    flipped = objects.filter(is_flipped)["image"]
    objects = objects.with_columns(
        left=pl.min_horizontal("left", "right"),
        top=pl.min_horizontal("top", "bottom"),
        right=pl.max_horizontal("left", "right"),
        bottom=pl.max_horizontal("top", "bottom"),
    )
    _refuse(objects, _overhangs(MAX_OVERHANG) | _misses_image(), place)
    clipped = objects.filter(_overhangs(_ROUNDING))["image"]
    notes = counted(flipped, "Boxes with swapped corners, which were put in order")
    notes += counted(clipped, "Boxes that passed the image's edge and were clipped")
    return objects.with_columns(pl.col(CORNERS).clip(0, 1)), notes


def check_predicted_boxes(objects: pl.DataFrame, place: Place) -> None:
    """Predictions stay as the model gave them, unless they are plainly in the wrong unit."""
    _refuse(objects, _overhangs(_MAX_PREDICTED_OVERHANG), place)


def _overhangs(margin: float) -> pl.Expr:
    return pl.any_horizontal(~pl.col(CORNERS).is_between(-margin, 1 + margin))


def _misses_image(margin: float = 0.02) -> pl.Expr:
    return (pl.max_horizontal("left", "top") > 1 + margin) | (pl.min_horizontal("right", "bottom") < -margin)


def _refuse(objects: pl.DataFrame, wrong: pl.Expr, place: Place) -> None:
    rows = objects.select(wrong).to_series().arg_true()
    if len(rows):
        left, top, right, bottom = objects.select(CORNERS).row(rows[0])
        others = f" So are {len(rows) - 1:,} more." if len(rows) > 1 else ""
        raise HowhardError(
            f"{place(rows[0])}: the box is far outside the image: it spans {left:.3g} to {right:.3g} of the "
            f"width and {top:.3g} to {bottom:.3g} of the height.{others} Check the units and the image size."
        )
