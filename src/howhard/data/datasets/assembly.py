"""What the readers of annotations and of predictions share: numbers, columns, checks of boxes, and notes."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import TypeVar

import polars as pl

from howhard.core.errors import HowhardError, ImageError, some_of
from howhard.core.file_names import file_path
from howhard.data.datasets.dataset import CORNERS
from howhard.data.images.decoder import header

MAX_OVERHANG = 0.25
"""How far a true box may pass the image's edge, as a share of the image's side, and still be clipped."""

IS_INVERTED = (pl.col("left") > pl.col("right")) | (pl.col("top") > pl.col("bottom"))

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


def told_apart(names: dict[Key, str]) -> dict[Key, str]:
    """Two classes with one name stay two classes: each gets its id added."""
    uses = Counter(names.values())
    return {key: name if uses[name] == 1 else f"{name} ({key})" for key, name in names.items()}


def file_headers(paths: Iterable[str | None]) -> pl.DataFrame:
    """Each file's upright `file_width` and `file_height`, and its `orientation`; null where it cannot be read."""

    def row(path: str | None) -> tuple[int | None, ...]:
        with suppress(ImageError):
            if path:
                size, orientation = header(file_path(path))
                return *size, orientation
        return None, None, None

    columns = {"file_width": pl.Float64, "file_height": pl.Float64, "orientation": pl.Int8}
    return pl.DataFrame(list(map(row, paths)), columns, orient="row")


def with_sizes(images: pl.DataFrame) -> pl.DataFrame:
    """For a set of labels, whose files were never opened: each unknown width and height, from the image."""
    files = file_headers(images.select(pl.when(pl.col("width").is_null()).then("path")).to_series())
    return images.with_columns(pl.coalesce(side, files[f"file_{side}"]) for side in ("width", "height"))


def checked_boxes(objects: pl.DataFrame, place: Place, max_overhang: float) -> tuple[pl.DataFrame, list[str]]:
    """True boxes, with their corners in order and clipped to the image. `objects` has each one's `row`."""
    flipped = objects.filter(IS_INVERTED)["image"]
    objects = objects.with_columns(
        left=pl.min_horizontal("left", "right"),
        top=pl.min_horizontal("top", "bottom"),
        right=pl.max_horizontal("left", "right"),
        bottom=pl.max_horizontal("top", "bottom"),
    )
    _refuse(objects, overhangs(max_overhang) | _misses_image(), place)
    clipped = objects.filter(overhangs(_ROUNDING))["image"]
    notes = counted(flipped, "Boxes with swapped corners, which were put in order")
    notes += counted(clipped, "Boxes that passed the image's edge and were clipped")
    return objects.with_columns(pl.col(CORNERS).clip(0, 1)), notes


def check_predicted_boxes(objects: pl.DataFrame, place: Place) -> None:
    """Predictions stay as the model gave them, unless they are plainly in the wrong unit."""
    _refuse(objects, overhangs(_MAX_PREDICTED_OVERHANG), place)


def overhangs(margin: float) -> pl.Expr:
    return pl.any_horizontal(~pl.col(CORNERS).is_between(-margin, 1 + margin))


def _misses_image(margin: float = 0.02) -> pl.Expr:
    return (pl.max_horizontal("left", "top") > 1 + margin) | (pl.min_horizontal("right", "bottom") < -margin)


def _refuse(objects: pl.DataFrame, wrong: pl.Expr, place: Place) -> None:
    rows = objects.select(wrong).to_series().arg_true()
    if len(rows):
        row, left, top, right, bottom = objects.select("row", *CORNERS).row(rows[0])
        others = f" So are {len(rows) - 1:,} more." if len(rows) > 1 else ""
        raise HowhardError(
            f"{place(row)}: the box is far outside the image: it spans {left:.3g} to {right:.3g} of the "
            f"width and {top:.3g} to {bottom:.3g} of the height.{others} Check the units and the image size."
        )
